"""The table of raters' visits to our own rating page."""

from enum import StrEnum
from typing import Annotated, Protocol

from sqlalchemy import Index

from pairgauge.campaign.ledger.schema import INDEXED, UNIQUE, Serial, refers, table


class VisitState(StrEnum):
    """Where a visit is in its life."""

    OPEN = "open"
    """Its answers would be accepted, and its task's reservation covers them."""
    SUBMITTED = "submitted"
    LAPSED = "lapsed"
    """Given up. It holds no place any more."""


class VisitRow(Serial, Protocol):
    """One person's hold on one place in a task."""

    task_id: Annotated[int, refers("tasks"), INDEXED]
    token: Annotated[str, UNIQUE]
    """The secret in the address of the visit's page."""
    person: str
    worker: str
    """The person, with any name that they gave to be paid under."""
    external_id: str
    study: str | None
    address: str | None
    """A keyed hash of the network address, kept only while the visit is open."""
    state: str
    started_at: float | None
    expires_at: float | None
    """Unset while Prolific keeps the time."""
    submitted_at: float | None
    raw: bytes | None
    parameters: dict[str, str] | None
    """Those of the link's parameters that the campaign records."""


visits = table(
    "visits",
    VisitRow,
    Index("visits_by_person", "campaign_id", "person", "state"),
    Index("visits_by_state", "campaign_id", "state"),
    Index("visits_by_address", "campaign_id", "address"),
)
WAITING = (visits.c.state == VisitState.LAPSED) & visits.c.raw.is_not(None)
"""Picks the visits whose late answers wait for room in the budget."""
