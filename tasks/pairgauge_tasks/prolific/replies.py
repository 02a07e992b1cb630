"""The parts of Prolific's replies that we use. Amounts are pence or cents."""

import time
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, ConfigDict, Field

LIVE = ("RESERVED", "ACTIVE")
COMPLETE = ("AWAITING REVIEW", "PROCESSING", "APPROVED", "PARTIALLY APPROVED")
HOLDING = LIVE + COMPLETE
"""In any other state, a submission's place is open to somebody else."""
SETTLED = ("APPROVED", "PARTIALLY APPROVED", "REJECTED", "RETURNED", "SCREENED OUT", "TIMED-OUT")
"""States that a submission seldom or never leaves."""
UNEARNED = ("RETURNED", "REJECTED")
OVERDUE = "OVERDUE"
"""Our own status for a live submission whose time is up. Prolific may never time it out."""

Entry = TypeVar("Entry", bound=BaseModel)
Moment = Annotated[datetime, AfterValidator(lambda at: at.replace(tzinfo=at.tzinfo or UTC))]


class Identified(BaseModel):
    """Any reply with an id."""

    id: str


class Page(BaseModel, Generic[Entry]):
    """One page of a list."""

    results: list[Entry]
    next_link: str | None = Field(None, validation_alias=AliasPath("_links", "next", "href"))


class Failure(BaseModel):
    """Some calls wrap their error in `error`, and others do not."""

    detail: Any = Field(validation_alias=AliasChoices(AliasPath("error", "detail"), "detail"))
    title: Any = Field("Error", validation_alias=AliasChoices(AliasPath("error", "title"), "title"))


class Project(BaseModel):
    """A project, and the workspace that it is in."""

    workspace: str


class Balance(BaseModel):
    """A workspace's funds."""

    currency_code: str
    available_balance: Decimal


class Quote(BaseModel):
    """What a study would cost."""

    total_cost: Decimal


class Cost(BaseModel):
    """Of a study. The fees and the tax are those on its rewards."""

    rewards: Decimal = Field(validation_alias=AliasPath("rewards", "rewards", "amount"))
    fees: Decimal = Field(Decimal(0), validation_alias=AliasPath("rewards", "fees", "amount"))
    tax: Decimal = Field(Decimal(0), validation_alias=AliasPath("rewards", "tax", "amount"))
    bonuses: Decimal | None = Field(
        None, validation_alias=AliasPath("bonuses", "rewards", "amount")
    )


class Counts(BaseModel):
    """How many submissions a study has, in all and in each state."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, int | None]

    total: int = Field(validation_alias="TOTAL")

    def of(self, status: str) -> int:
        return self.__pydantic_extra__.get(status) or 0


class BonusOrder(Identified):
    """A bulk bonus payment that has been set up."""

    total_amount: Decimal


class ListedStudy(Identified):
    """A study as a list gives it."""

    internal_name: str | None = None
    status: str | None = None

    @property
    def draft(self) -> bool:
        return self.status == "UNPUBLISHED"


class Study(ListedStudy):
    """A study in full."""

    status: str
    places: int = Field(validation_alias="total_available_places")
    per_person: int | None = Field(
        None, validation_alias=AliasPath("submissions_config", "max_submissions_per_participant")
    )

    @property
    def offering(self) -> bool:
        return self.status in ("ACTIVE", "PUBLISHING", "SCHEDULED")

    @property
    def ended(self) -> bool:
        """It is full or was stopped. The status does not say which."""
        return self.status in ("AWAITING REVIEW", "COMPLETED")


class Approval(BaseModel):
    """A submission's status after a request to approve it."""

    status: str


class Submission(Identified):
    """One person's turn at a study. A list leaves out the study and the bonuses."""

    participant: str = Field(validation_alias=AliasChoices("participant", "participant_id"))
    status: str
    started_at: Moment | None = None
    completed_at: Moment | None = None
    study_id: str = ""
    bonus_payments: list[Decimal] | None = None

    @property
    def age(self) -> float:
        """Seconds since it began."""
        return time.time() - self.started_at.timestamp() if self.started_at else 0

    @property
    def seconds_taken(self) -> float | None:
        if self.started_at and self.completed_at:
            return (self.completed_at - self.started_at).total_seconds()
        return None

    @property
    def bonuses(self) -> list[int]:
        return [round(cents) for cents in self.bonus_payments or ()]

    @property
    def undone(self) -> bool:
        """It was finished, and then gave up its place."""
        return self.status == "REJECTED" or (self.status == "RETURNED" and bool(self.completed_at))
