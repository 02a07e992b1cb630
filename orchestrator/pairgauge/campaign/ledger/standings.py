"""The ledger's tables about how raters did."""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from pairgauge.campaign.ledger.tables import campaign_id, metadata, required, serial_id

# Answers to screening questions.
checks = Table(
    "checks",
    metadata,
    serial_id(),
    campaign_id(),
    Column("submission_id", ForeignKey("submissions.id"), nullable=False),
    Column("rater_id", ForeignKey("raters.id"), nullable=False),
    required("kind", Text),
    required("a", Integer),
    required("b", Integer),
    required("rating", Double),
    required("passed", Boolean),
    Index("checks_by_rater", "campaign_id", "rater_id"),
)

# Everyone who was ever barred. By worker, because a sibling may know someone who never came here.
standings = Table(
    "standings",
    metadata,
    serial_id(),
    campaign_id(),
    required("worker", Text),
    required("barred", Boolean),
    UniqueConstraint("campaign_id", "worker", name="one_standing_per_worker"),
)
