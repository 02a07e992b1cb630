"""The ledger's tables. Money is cents, times are epoch seconds, and items are positions."""

from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)


class CampaignState(StrEnum):
    NEW = "new"
    """Recorded, but out of the workers' reach until its platform has answered."""
    RUNNING = "running"
    PAUSED = "paused"
    STOPPING = "stopping"
    FINISHED = "finished"


class TaskState(StrEnum):
    PLANNED = "planned"
    OPEN = "open"
    DONE = "done"
    UNFILLED = "unfilled"
    """Expired, abandoned or withdrawn with no submission."""


IN_FLIGHT = (TaskState.PLANNED, TaskState.OPEN)


class PaymentState(StrEnum):
    HELD = "held"
    """A reserve for a top-up that may never be due."""
    UNFUNDED = "unfunded"
    """For work that no reservation covered. It is paid once the budget has room."""
    DUE = "due"
    PAID = "paid"
    OWED = "owed"
    """Counted as spent, and for the user to hand over."""


metadata = MetaData()


def campaign_id(primary_key: bool = False) -> Column[int]:
    return Column(
        "campaign_id", ForeignKey("campaigns.id"), nullable=False, primary_key=primary_key
    )


def serial_id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


campaigns = Table(
    "campaigns",
    metadata,
    serial_id(),
    Column("name", Text, nullable=False, unique=True),
    required("key", Text),
    required("config", JSON),
    required("folder", Text),
    # Raised by every change to the settings or the items, so that other processes reload them.
    required("revision", Integer, 0),
    required("state", Text),
    Column("stopped_because", Text),
    Column("budget", BigInteger),
    required("spent", BigInteger, 0),
    required("reserved", BigInteger, 0),
    # Filled, or still reserved.
    required("places", Integer, 0),
    required("answers", Integer, 0),
    required("created_at", Double),
    # How far beyond the budget the platform's own books have put the campaign.
    Column("overdraft", BigInteger, nullable=False, server_default="0"),
    CheckConstraint(
        "reserved >= 0 AND spent + reserved <= budget + overdraft", name="within_budget"
    ),
)

changes = Table(
    "changes",
    metadata,
    serial_id(),
    campaign_id(),
    required("at", Double),
    required("what", Text),
)

items = Table(
    "items",
    metadata,
    campaign_id(primary_key=True),
    Column("position", Integer, primary_key=True),
    required("item", JSON),
)

media = Table(
    "media",
    metadata,
    campaign_id(primary_key=True),
    # The content's SHA-256 and the file's suffix.
    Column("name", Text, primary_key=True),
    required("content", LargeBinary),
)

memos = Table(
    "memos",
    metadata,
    campaign_id(primary_key=True),
    Column("name", Text, primary_key=True),
    required("value", JSON),
)

questions = Table(
    "questions",
    metadata,
    serial_id(),
    campaign_id(),
    required("a", Integer),
    required("b", Integer),
    Index("questions_in_order", "campaign_id", "id"),
)

tasks = Table(
    "tasks",
    metadata,
    serial_id(),
    campaign_id(),
    required("number", Integer),
    required("pairs", JSON),
    required("places", Integer),
    # The places for which money is still reserved.
    required("unfilled", Integer),
    # People who have started and not yet submitted, as the platform last said.
    required("at_work", Integer, 0),
    required("place_cost", BigInteger),
    required("state", Text),
    Column("external_id", Text),
    Column("unsure_since", Double),
    required("created_at", Double),
    UniqueConstraint("campaign_id", "number", name="one_task_per_number"),
    Index("tasks_by_state", "campaign_id", "state"),
)

raters = Table(
    "raters",
    metadata,
    serial_id(),
    campaign_id(),
    required("worker", Text),
    required("pseudonym", Text),
    # Came with the user's own ratings, not from the platform.
    required("imported", Boolean, False),
    required("excluded", Boolean, False),
    UniqueConstraint("campaign_id", "worker", "imported", name="one_rater_per_worker"),
)

submissions = Table(
    "submissions",
    metadata,
    serial_id(),
    campaign_id(),
    Column("task_id", ForeignKey("tasks.id"), nullable=False),
    Column("rater_id", ForeignKey("raters.id"), nullable=False),
    required("external_id", Text),
    # Bytes, because PostgreSQL's text cannot hold every character that may arrive.
    required("raw", LargeBinary),
    Column("seconds", Double),
    required("received_at", Double),
    required("parsed", Boolean, False),
    Column("problem", Text),
    UniqueConstraint("task_id", "external_id", "rater_id", name="one_row_per_submission"),
    Index("submissions_by_time", "campaign_id", "received_at"),
    Index("submissions_by_rater", "rater_id", "external_id"),
    Index("submissions_by_problem", "campaign_id", "problem"),
)

answers = Table(
    "answers",
    metadata,
    serial_id(),
    campaign_id(),
    Column("submission_id", ForeignKey("submissions.id")),
    Column("rater_id", ForeignKey("raters.id"), nullable=False),
    required("a", Integer),
    required("b", Integer),
    # On the question's scale. For a range or a histogram it is the centre.
    required("rating", Double),
    Column("low", Double),
    Column("high", Double),
    Column("histogram", JSON(none_as_null=True)),
    Column("seconds", Double),
    Index("answers_in_order", "campaign_id", "id"),
)

skips = Table(
    "skips",
    metadata,
    serial_id(),
    campaign_id(),
    Column("submission_id", ForeignKey("submissions.id"), nullable=False),
    # The items whose media did not load.
    required("failed", JSON),
    Index("skips_by_campaign", "campaign_id"),
)

# Submissions whose authors took back their consent. They are kept raw, and yield no answers.
withdrawals = Table(
    "withdrawals",
    metadata,
    campaign_id(primary_key=True),
    Column("external_id", Text, primary_key=True),
)

payments = Table(
    "payments",
    metadata,
    serial_id(),
    campaign_id(),
    Column("submission_id", ForeignKey("submissions.id"), nullable=False),
    Column("token", Text, nullable=False, unique=True),
    required("kind", Text),
    required("amount", BigInteger),
    required("fee", BigInteger),
    required("reason", Text),
    required("state", Text),
    Column("unsure_since", Double),
    Column("settled_at", Double),
    Index("payments_by_state", "campaign_id", "state", "amount"),
)

rounds = Table(
    "rounds",
    metadata,
    campaign_id(primary_key=True),
    Column("number", Integer, primary_key=True),
    required("at", Double),
    required("answers", Integer),
    required("spent", BigInteger),
    required("variance", Double),
    required("unasked_variance", Double),
    Column("forecast_error", Double),
    Column("forecast_expected", Double),
    required("tasks", Integer),
    required("notes", JSON),
)

# Only a head start for the next fit: the answers alone are enough to rebuild it.
fits = Table(
    "fits",
    metadata,
    campaign_id(primary_key=True),
    required("signature", Text),
    required("last_answer_id", Integer),
    required("snapshot", LargeBinary),
)

steps = Table(
    "steps",
    metadata,
    serial_id(),
    campaign_id(),
    required("kind", Text),
    # The task or payment that the step is about, or zero.
    required("subject", Integer),
    required("due_at", Double),
    required("sent_until", Double, 0),
    Column("lease", Text, index=True),
    required("leased_until", Double, 0),
    # Asked for since it was last claimed.
    required("woken", Boolean, False),
    required("attempts", Integer, 0),
    required("parked", Boolean, False),
    Column("error", Text),
    UniqueConstraint("campaign_id", "kind", "subject", name="one_step_per_subject"),
)

rate_limits = Table(
    "rate_limits",
    metadata,
    Column("account", Text, primary_key=True),
    required("free_at", Double),
)
