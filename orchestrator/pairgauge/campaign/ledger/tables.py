"""The ledger's tables, each with the type of its rows.

Money is cents, times are epoch seconds, and items are positions.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any, Literal, Protocol

from sqlalchemy import CheckConstraint, Index, Text, UniqueConstraint, false

from pairgauge.campaign.ledger.schema import (
    BIG,
    INDEXED,
    KEY,
    UNIQUE,
    Cents,
    Keyed,
    Serial,
    refers,
    table,
)

PaymentKind = Literal["reward", "bonus", "top-up"]


class CampaignState(StrEnum):
    """Where a campaign is in its life."""

    NEW = "new"
    """Recorded, but out of the workers' reach until its platform has answered."""
    RUNNING = "running"
    PAUSED = "paused"
    STOPPING = "stopping"
    FINISHED = "finished"


class TaskState(StrEnum):
    """Where a task is in its life."""

    PLANNED = "planned"
    OPEN = "open"
    DONE = "done"
    UNFILLED = "unfilled"
    """Expired, abandoned or withdrawn with no submission."""


IN_FLIGHT = (TaskState.PLANNED, TaskState.OPEN)


class PaymentState(StrEnum):
    """Where a payment is in its life."""

    HELD = "held"
    """A reserve for a top-up that may never be due."""
    UNFUNDED = "unfunded"
    """For work that no reservation covered. It is paid once the budget has room."""
    DUE = "due"
    PAID = "paid"
    OWED = "owed"
    """Counted as spent, and for the user to hand over."""


UNSENT = (PaymentState.DUE, PaymentState.UNFUNDED)


class CampaignRow(Protocol):
    """A campaign's state and running totals."""

    id: Annotated[int, KEY]
    name: Annotated[str, UNIQUE]
    key: str
    config: dict[str, Any]
    """Left out by `Campaign.row`."""
    folder: str
    subfolder: str | None
    """Where its files are within `folder`, if that has another campaign's."""
    revision: int = 0
    """Raised by every change to the settings or the items, so that other processes reload them."""
    state: str
    stopped_because: str | None
    budget: Annotated[int | None, BIG]
    spent: Cents = 0
    reserved: Cents = 0
    overdraft: Annotated[Cents, {"server_default": "0"}]
    """How far beyond the budget the platform's own books have put the campaign."""
    places: int = 0
    """Filled, or still reserved."""
    answers: int = 0
    created_at: float
    currency: str | None
    simulated: Annotated[bool, {"server_default": false()}]
    ratings_digest: str | None
    """The SHA-256 of the ratings file that it started from."""
    runner: str | None
    """How it was last started: `embedded` or `celery`."""
    join_url: str | None
    selecting: Annotated[bool, {"server_default": false()}]
    """`raters.select`, as it was when the platform was last told of a bar."""
    books_check: str | None
    """The token of an outstanding request to reconcile the ledger with the platform."""
    only_pay_changed: Annotated[bool, {"server_default": false()}]
    """Since the campaign last finished, and its results were written."""


campaigns = table(
    "campaigns",
    CampaignRow,
    CheckConstraint("reserved >= 0 AND spent + reserved <= budget + overdraft", "within_budget"),
)


class ChangeRow(Serial, Protocol):
    """An entry in the campaign's history."""

    at: float
    what: str


changes = table("changes", ChangeRow)


class ItemRow(Keyed, Protocol):
    """The fields of an `Item`."""

    position: Annotated[int, KEY]
    item: dict[str, Any]


items = table("items", ItemRow)


class MediaRow(Keyed, Protocol):
    """A local media file, named by the content's SHA-256 and the file's suffix."""

    name: Annotated[str, KEY]
    content: bytes


media = table("media", MediaRow)


class FeaturesRow(Keyed, Protocol):
    """The features of all the items."""

    description: str
    arrays: bytes
    """`Features.arrays`, in NumPy's npz format."""


features = table("features", FeaturesRow)


ITEM_COLUMNS = ("a", "b", "c")
"""Where `questions` and `answers` keep the items. `c` is null if there are only two."""


class QuestionRow(Serial, Protocol):
    """A question that is planned, and not yet in a task."""

    a: int
    b: int
    c: int | None


questions = table("questions", QuestionRow, Index("questions_in_order", "campaign_id", "id"))


class TaskRow(Serial, Protocol):
    """A page of questions, with the money that is reserved for it."""

    number: int
    pairs: Sequence[Sequence[int]]
    places: int
    unfilled: int
    """The places for which money is still reserved."""
    at_work: int = 0
    """People who have started and not yet submitted, as the platform last said."""
    place_cost: Cents
    state: str
    external_id: str | None
    unsure_since: float | None
    created_at: float


tasks = table(
    "tasks",
    TaskRow,
    UniqueConstraint("campaign_id", "number", name="one_task_per_number"),
    Index("tasks_by_state", "campaign_id", "state"),
)


class RaterRow(Serial, Protocol):
    """A person who has answered."""

    worker: str
    pseudonym: str
    imported: bool = False
    """Came with the user's own ratings, not from the platform."""
    excluded: bool = False


raters = table(
    "raters",
    RaterRow,
    UniqueConstraint("campaign_id", "worker", "imported", name="one_rater_per_worker"),
    Index("raters_by_exclusion", "campaign_id", "excluded"),
    Index("raters_by_import", "campaign_id", "imported"),
)


class SubmissionRow(Serial, Protocol):
    """One person's finished task, as it arrived."""

    task_id: Annotated[int, refers("tasks")]
    rater_id: Annotated[int, refers("raters")]
    external_id: str
    raw: bytes
    """Bytes, because PostgreSQL's text cannot hold every character that may arrive."""
    seconds: float | None
    received_at: float
    parsed: bool = False
    problem: str | None


submissions = table(
    "submissions",
    SubmissionRow,
    UniqueConstraint("task_id", "external_id", "rater_id", name="one_row_per_submission"),
    Index("submissions_by_time", "campaign_id", "received_at"),
    Index("submissions_by_rater", "rater_id", "external_id"),
    Index("submissions_by_problem", "campaign_id", "problem"),
)


class AnswerRow(Serial, Protocol):
    """One answer to one question. For a choice, the order of its items is the answer."""

    submission_id: Annotated[int | None, refers("submissions")]
    rater_id: Annotated[int, refers("raters")]
    a: int
    b: int
    c: int | None
    rating: float | None
    """On the question's scale. For a range or a histogram it is the centre. A choice has none."""
    low: float | None
    high: float | None
    histogram: list[float] | None
    seconds: float | None


answers = table("answers", AnswerRow, Index("answers_in_order", "campaign_id", "id"))


class SkipRow(Serial, Protocol):
    """A question that a rater passed over."""

    submission_id: Annotated[int, refers("submissions")]
    failed: list[int]
    """The items whose media did not load."""


skips = table("skips", SkipRow, Index("skips_by_campaign", "campaign_id"))


class WithdrawalRow(Keyed, Protocol):
    """A submission whose author took back their consent. It is kept raw, and yields no answers."""

    external_id: Annotated[str, KEY]


withdrawals = table("withdrawals", WithdrawalRow)


class PaymentRow(Serial, Protocol):
    """Money that is due for a submission, or has been paid."""

    submission_id: Annotated[int, refers("submissions")]
    token: Annotated[str, UNIQUE]
    kind: Annotated[PaymentKind, {"type_": Text}]
    amount: Cents
    fee: Cents
    reason: str
    state: str
    unsure_since: float | None
    settled_at: float | None


payments = table(
    "payments", PaymentRow, Index("payments_by_state", "campaign_id", "state", "amount")
)


class RoundRow(Keyed, Protocol):
    """One fit, and how many tasks were chosen from it."""

    number: Annotated[int, KEY]
    at: float
    answers: int
    last_answer_id: int
    """The last answer that the fit had seen."""
    spent: Cents
    variance: float
    unasked_variance: float
    forecast_error: float | None
    forecast_expected: float | None
    crowd_variance: float | None
    r_hat: float | None
    feature_share: float | None
    tasks: int
    notes: list[str]


rounds = table("rounds", RoundRow, Index("rounds_by_answer", "campaign_id", "last_answer_id"))


class FitRow(Keyed, Protocol):
    """A cache of the latest fit. The answers and the rounds are enough to rebuild it."""

    signature: str
    last_answer_id: int
    snapshot: bytes


fits = table("fits", FitRow)


class StepRow(Serial, Protocol):
    """A unit of queued work."""

    kind: str
    subject: int
    """The task, payment or standing that the step is about, or zero."""
    due_at: float
    sent_until: float = 0
    lease: Annotated[str | None, INDEXED]
    leased_until: float = 0
    woken: bool = False
    """Asked for since it was last claimed."""
    attempts: int = 0
    parked: bool = False
    error: str | None


steps = table(
    "steps",
    StepRow,
    UniqueConstraint("campaign_id", "kind", "subject", name="one_step_per_subject"),
)


class RateLimitRow(Protocol):
    """When a platform account may next be called."""

    account: Annotated[str, KEY]
    free_at: float


rate_limits = table("rate_limits", RateLimitRow)
