"""The tables of platforms that use our own rating page."""

from enum import StrEnum

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Index, LargeBinary, Table, Text

from pairgauge.campaign.ledger.tables import campaign_id, metadata, required, serial_id


class VisitState(StrEnum):
    OPEN = "open"
    """Its answers would be accepted, and its task's reservation covers them."""
    SUBMITTED = "submitted"
    LAPSED = "lapsed"
    """Given up. It holds no place any more."""


# One person's hold on one place in a task.
visits = Table(
    "visits",
    metadata,
    serial_id(),
    campaign_id(),
    Column("task_id", ForeignKey("tasks.id"), nullable=False, index=True),
    # The secret in the address of the visit's page.
    Column("token", Text, nullable=False, unique=True),
    required("person", Text),
    # The person, with any name that they gave to be paid under.
    required("worker", Text),
    required("external_id", Text),
    Column("study", Text),
    # A keyed hash of the network address, kept only while the visit is open.
    Column("address", Text),
    required("state", Text),
    Column("started_at", Double),
    # Unset while Prolific keeps the time.
    Column("expires_at", Double),
    Column("submitted_at", Double),
    Column("raw", LargeBinary),
    Index("visits_by_person", "campaign_id", "person", "state"),
    Index("visits_by_address", "campaign_id", "address"),
)

# Prolific pays a repeated bonus again, so each is entered here the moment before it is sent.
bonuses = Table(
    "bonuses",
    metadata,
    serial_id(),
    campaign_id(),
    Column("token", Text, nullable=False, unique=True),
    Column("submission", Text, nullable=False, index=True),
    required("amount", BigInteger),
    required("sent_at", Double),
)
