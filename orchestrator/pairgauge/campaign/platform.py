"""What a campaign needs from a place that puts tasks before people and pays them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.config.platform import PlatformOptions
from pairgauge.campaign.ledger.tables import PaymentKind
from pairgauge.errors import PairgaugeError
from pairgauge.items import Item
from pairgauge.questions.base import Key
from pairgauge.scale import Rating

if TYPE_CHECKING:
    from pairgauge.arrays import Floats

SIMULATED_PREFIX = "ASIMULATED"
"""Begins the worker id of every simulated rater."""

Keys = Sequence[Key]


class PlatformError(PairgaugeError):
    """A call failed and may or may not have taken effect. The step tries again."""


class DeclinedError(PlatformError):
    """The call certainly had no effect, and may work next time: throttling, say."""


class WaitError(DeclinedError):
    """The call had no effect and must wait for something, such as funds, however long it takes."""


class RefusedError(DeclinedError):
    """The call had no effect and never will as it is. The step is parked at once."""


@dataclass(frozen=True)
class Terms:
    """A platform's quote for a campaign. Amounts are cents."""

    real_money: bool
    fee: Callable[[PaymentKind, int, int], int]
    """The fee on one payment: from its kind, its amount and the number of places in its task."""
    top_up: int = 0
    """Held back for each finished task, until the end, in case the platform demands more pay."""
    currency: str = "$"
    simulated: bool = False
    """The raters are not people, which every result must say."""
    most_raters: int | None = None
    """How many people can take part, where that is known."""
    notes: Sequence[str] = ()
    """What `check` should tell the user."""


@dataclass(frozen=True)
class Task:
    """One page of questions, which `places` different people may each answer once."""

    number: int
    token: str
    """The same on every attempt."""
    pairs: Keys
    places: int
    external_id: str | None = None
    unsure_since: float | None = None
    """When an earlier attempt to post it began, if that attempt's outcome is unknown."""


@dataclass(frozen=True)
class Posted:
    """A task that the platform has on offer."""

    external_id: str
    pairs: Keys
    """What raters will see. It differs from the task's if the platform already had the token."""


@dataclass(frozen=True)
class Submission:
    """One person's finished task, exactly as it arrived."""

    external_id: str
    worker: str
    raw: str
    seconds: float | None = None
    listed_as: str | None = field(default=None, compare=False, repr=False)
    """The platform's id of the worker, where an alias may stand in its place."""


@dataclass(frozen=True)
class Progress:
    """What has become of a task on the platform."""

    submissions: Sequence[Submission]
    """All of the task's submissions so far."""
    finished: bool
    """No further submission can come, so the money for unfilled places may be released."""
    at_work: int = 0
    """People who have started and not yet submitted."""


@dataclass(frozen=True)
class Trace:
    """How a question was shown and dealt with, as far as the page said."""

    shown: tuple[int, ...]
    """The items, from the left or the top."""
    practice: bool = False
    position: int | None = None
    seconds: float | None = None
    answered_at: float | None = None
    plays: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Reply:
    """One answer within a submission."""

    items: tuple[int, ...]
    """For a choice, in the order that says what was chosen."""
    rating: Rating | None = None
    """On the question's scale. A choice has none."""
    seconds: float | None = None
    trace: Trace | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Skip:
    """A question that the rater passed over."""

    items: tuple[int, ...]
    failed: tuple[int, ...] = ()
    """The items whose media did not load."""
    trace: Trace | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Remarks:
    """What a submission holds beside its questions."""

    survey: Mapping[str, str] = field(default_factory=dict)
    """By the name of the question, as typed."""
    comment: str = ""
    sound_check_tries: int | None = None
    wording: str | None = None
    """The digest of the consent text that was agreed to, if the form itself asked."""
    agreed_at: float | None = None


Parsed = Sequence[Reply | Skip | Remarks]


@dataclass(frozen=True)
class Payment:
    """Money to send to a worker for one submission."""

    token: str
    """The same on every attempt, and at most 64 characters."""
    kind: PaymentKind
    amount: int
    worker: str
    submission_id: str
    reason: str
    unsure_since: float | None = None
    """When an earlier attempt began, if that attempt's outcome is unknown."""


@dataclass(frozen=True)
class Paid:
    """The cents that a platform has sent for one submission, without fees."""

    reward: int = 0
    """By approval, with any adjustment of the reward."""
    bonus: int = 0
    exact: bool = True
    """False if there may be an adjustment that the books do not show."""

    @property
    def total(self) -> int:
        return self.reward + self.bonus


@dataclass(frozen=True)
class Listing:
    """A task as the platform's own books have it."""

    task: Task
    progress: Progress
    on_offer: bool
    paid: Mapping[tuple[str, str], Paid]
    """By submission id and worker."""


class Platform(ABC):
    """Every call is safe to repeat, and is made outside any ledger transaction."""

    Options: ClassVar[type[PlatformOptions]] = PlatformOptions
    """The keys of its section in the campaign file."""
    on_demand: ClassVar[bool] = False
    """Tasks are opened as raters arrive, so the planner only keeps the question queue filled."""
    concurrency: int = 1
    """How many calls may run at once, on threads."""
    poll_seconds: float = 10
    """The longest wait between two looks at an open task."""
    shortest_poll: float = 0.05

    def __init__(self, campaign: Campaign) -> None:
        """Calls nobody."""
        self.campaign = campaign

    @cached_property
    def terms(self) -> Terms:
        """The quote for this campaign."""
        return self.quote(self.campaign.config, self.campaign.items)

    @classmethod
    def places_per_task(cls, config: Config) -> int:
        """How many people may do one task."""
        return 1 if cls.on_demand else config.raters_per_pair

    @classmethod
    @abstractmethod
    def quote(cls, config: Config, items: Sequence[Item]) -> Terms:
        """Calls nobody. Raises InputError for a campaign that could not run here."""

    @classmethod
    def review(cls, config: Config, items: Sequence[Item]) -> Sequence[str]:
        """Checks and notes that need the user's own files, which workers do not have."""
        return ()

    @abstractmethod
    def post(self, task: Task) -> Posted:
        """Offer the task, or find it if an earlier attempt did."""

    @abstractmethod
    def collect(self, task: Task) -> Progress:
        """The task's finished work, and how it stands."""

    @abstractmethod
    def parse(self, raw: str) -> Parsed:
        """All that a submission holds. Raises ValueError if it cannot be read."""

    @abstractmethod
    def pay(self, payment: Payment) -> Literal["paid", "owed"]:
        """`paid` once the platform confirms it; `owed` if the user must settle it."""

    @abstractmethod
    def close(self, task: Task) -> None:
        """Stop offering the task, because of a pause or a stop. People at work may finish."""

    @abstractmethod
    def books(self) -> Sequence[Listing]:
        """Everything that the platform holds for this campaign, for the audit."""

    @abstractmethod
    def set_barred(self, worker: str, barred: bool) -> None:
        """Withhold further tasks from a rater, or offer them again, with no mark against them."""

    def prepare(self) -> int | None:
        """Get ready and prove that the platform answers. Gives the account's balance, if any.

        Called where the campaign is started or resumed, before anything is posted.
        """
        return None

    def unfinished(self) -> Sequence[Listing]:
        """The tasks in the books that may yet get work. `paid` need not be filled in."""
        return [listing for listing in self.books() if not listing.progress.finished]

    def books_given(self, approved: Mapping[str, Sequence[Submission]]) -> Sequence[Listing]:
        """As `books`, but it may take on trust that this work, by task's id, has been approved.

        An approval is final, so such work need not be read again. Its `raw` is empty.
        """
        return self.books()

    def exhausted(self) -> bool:
        """Whether nobody is left who may answer, asked when no task is in flight."""
        return False

    def truth(self) -> "Floats | None":
        """The square of distances that simulated raters answer from, NaN in gaps.

        It is for scoring the results, and never for planning.
        """
        return None

    def top_up(self) -> int:
        """What each finished task must be paid on top, asked once all work is in."""
        return 0

    def forget(self) -> None:
        """Remove the erased people from the files that this platform keeps in the folder."""
        return

    def take_in_late_work(self) -> None:
        """Reserve the pay for work that came after its task ended, before any new task is."""
        return

    def conclude(self) -> None:
        """Tidy up once everybody is paid. The campaign may yet be given more to do."""
        return


PlatformType = Callable[[str], type[Platform]]
"""Finds a platform by its kind, or raises InputError."""
