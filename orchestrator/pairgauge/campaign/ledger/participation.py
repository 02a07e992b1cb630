"""The ledger's tables about how each person took part: consent, survey and every trial."""

from typing import Annotated, Literal, Protocol

from sqlalchemy import Text, UniqueConstraint, exists

from pairgauge.campaign.ledger.schema import INDEXED, KEY, Keyed, Serial, refers, table
from pairgauge.campaign.ledger.tables import raters

Role = Literal["ordinary", "gold", "identical", "repeat", "practice"]
ResponseKind = Literal["choice", "number", "text", "comment", "sound_check"]
ALIAS_PREFIX = "erased-"


class WordingRow(Keyed, Protocol):
    """A consent text that the campaign has had, with the sentence beside its checkbox."""

    digest: Annotated[str, KEY]
    text: str


wordings = table("wordings", WordingRow)


class ConsentRow(Serial, Protocol):
    """The first time that a person agreed to a wording. By worker: they may never submit."""

    worker: str
    wording: str
    """The digest."""
    agreed_at: float


consents = table(
    "consents",
    ConsentRow,
    UniqueConstraint("campaign_id", "worker", "wording", name="one_consent_per_wording"),
)


class ResponseRow(Serial, Protocol):
    """An answer to the survey, a comment, or how many tries the sound check took."""

    submission_id: Annotated[int, refers("submissions"), INDEXED]
    kind: Annotated[ResponseKind, {"type_": Text}]
    name: str
    """Of the survey's question. Otherwise the same as `kind`."""
    value: str


responses = table("responses", ResponseRow)


class TrialRow(Serial, Protocol):
    """One screen of a submission, whether or not it gave an answer that counts."""

    submission_id: Annotated[int, refers("submissions"), INDEXED]
    position: int | None
    """From 1, in the order shown. Null where the page did not say."""
    role: Annotated[Role | None, {"type_": Text, "nullable": True}]
    """Null for a skip, outside practice."""
    a: int
    b: int
    c: int | None
    """The items in the order shown: `a` on the left, or above."""
    choice: list[int] | None
    """For a choice, the items in the order that says what was chosen."""
    rating: float | None
    low: float | None
    high: float | None
    skipped: bool
    counted: bool
    """Whether it is also a row of `answers`."""
    passed: bool | None
    """For a check."""
    seconds: float | None
    answered_at: float | None
    plays: list[int] | None
    """How often each item's clips were started, in the order shown."""


trials = table("trials", TrialRow)


class ErasureRow(Keyed, Protocol):
    """A name by which a platform may yet call an erased person."""

    digest: Annotated[str, KEY]
    """A keyed hash of the name, or the token that a bonus of theirs would have under the alias."""
    alias: str
    """What the ledger has in place of all their names."""


erasures = table("erasures", ErasureRow)
IS_ERASED = exists().where(
    erasures.c.campaign_id == raters.c.campaign_id, erasures.c.alias == raters.c.worker
)
"""Picks the raters whose rows only hold their place in the books."""
