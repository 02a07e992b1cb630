"""The tables in which platforms keep their own state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Protocol

from pairgauge.campaign.ledger.schema import (
    INDEXED,
    UNIQUE,
    Cents,
    Serial,
    State,
    StateTable,
    table,
)


@dataclass(frozen=True)
class PageState(State):
    """The rating page's port and secrets. They are empty until first used, and then fixed."""

    port: int = 0
    link: str = ""
    secret: str = ""


page_state = StateTable("page_state", PageState)


@dataclass(frozen=True)
class MTurkState(State):
    """What has been created for a campaign on MTurk or the sandbox."""

    qualification_id: str | None = None
    sandbox_created: bool = False


mturk_state = StateTable("mturk_state", MTurkState)


@dataclass(frozen=True)
class ProlificState(State):
    """A campaign's studies and participant groups on Prolific."""

    studies: Sequence[str] = ()
    """Every study's id, oldest first."""
    current: str | None = None
    """The study that may recruit."""
    held: bool = False
    """The current study was paused by us or by Prolific, and not by its owner."""
    halted: bool = False
    """The campaign was paused or stopped, and the study has not been steered since it resumed."""
    undone: int = 0
    """How many of its finished submissions are known to have given up their place."""
    barred_group: str | None = None
    capped_group: str | None = None
    """The participant group of those who have reached `raters.max_tasks`."""
    capped: Sequence[str] | None = None
    """Who was last put in that group."""
    closed_tasks: Sequence[int] = ()
    """The numbers of tasks that can get no more work, and that the collect step has yet to end."""
    page_seen: float = 0
    """When the rating page last showed that it is served."""
    lease: str | None = None
    """The token of the process that may change the studies, until `leased_until`."""
    leased_until: float = 0


prolific_state = StateTable("prolific_state", ProlificState)


class BonusRow(Serial, Protocol):
    """Prolific pays a repeated bonus again, so each is entered the moment before it is sent.

    A row with no submission has the sum of all attempts in the study that `token` names.
    """

    token: Annotated[str, UNIQUE]
    submission: Annotated[str, INDEXED]
    amount: Cents
    sent_at: float


bonuses = table("bonuses", BonusRow)
