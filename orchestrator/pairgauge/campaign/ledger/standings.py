"""The ledger's tables about how raters did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from sqlalchemy import Index, Select, UniqueConstraint, select

from pairgauge.campaign.ledger.schema import KEY, Keyed, Serial, State, StateTable, refers, table


class CheckRow(Serial, Protocol):
    """An answer to a screening question. Its items and rating are as in `answers`."""

    submission_id: Annotated[int, refers("submissions")]
    rater_id: Annotated[int, refers("raters")]
    kind: str
    a: int
    b: int
    c: int | None
    rating: float | None
    passed: bool


checks = table("checks", CheckRow, Index("checks_by_rater", "campaign_id", "rater_id"))


class StandingRow(Serial, Protocol):
    """Someone who was ever barred. By worker, because a sibling may know people who never came."""

    worker: str
    barred: bool


standings = table(
    "standings",
    StandingRow,
    UniqueConstraint("campaign_id", "worker", name="one_standing_per_worker"),
)


def barred_workers(campaign_id: int) -> Select[str]:
    """The query for who is barred. A bar holds only while `raters.select` is on."""
    return select(standings.c.worker).filter_by(campaign_id=campaign_id, barred=True)


@dataclass(frozen=True)
class Testers(State):
    """The pairs that many raters are given, to compare them."""

    tasks: int = 0
    offered: Sequence[Sequence[int]] = ()
    """Each pair's two items, and how many times it was offered."""


testers = StateTable("testers", Testers)


class SiblingScoresRow(Keyed, Protocol):
    """What a sibling campaign knew of its raters when it was last read."""

    share: Annotated[str, KEY]
    sibling: Annotated[str, KEY]
    version: list[Any]
    """The sibling's key, revision and number of answers at that time."""
    workers: dict[str, Any]


sibling_scores = table("sibling_scores", SiblingScoresRow)
