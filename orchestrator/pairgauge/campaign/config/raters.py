"""The `raters` section: who may answer, how they are checked, and who is asked back."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from pairgauge.campaign.config.section import FilePath, Section
from pairgauge.settings import Voting


class Gold(Section):
    """A question with its right answer: a, b and rating; anchor, chosen and other; or odd, a, b."""

    a: str | None = None
    b: str | None = None
    rating: float | None = None
    """On the question's scale."""
    anchor: str | None = None
    chosen: str | None = None
    other: str | None = None
    odd: str | None = None


class Screening(Section):
    """Checks take the place of ordinary questions, so a task is as long and costs the same."""

    gold: tuple[Gold, ...] = Field(default=(), max_length=1000)
    """Questions whose answer you know."""
    gold_per_task: int = Field(default=1, ge=0)
    identical_per_task: int = Field(default=0, ge=0)
    """An item beside itself. In a choice, a third item goes with them."""
    repeats_per_task: int = Field(default=0, ge=0)
    """A question that is on the same page twice."""

    @property
    def golds_per_task(self) -> int:
        return min(self.gold_per_task, len(self.gold))

    @property
    def per_task(self) -> int:
        return self.golds_per_task + self.identical_per_task + self.repeats_per_task


class Sibling(Section):
    """Another campaign with the same raters. Plain text is a folder if it has a slash."""

    name: str | None = None
    """In this ledger, or in the folder of that name beside this campaign's."""
    folder: FilePath | None = None
    share: Literal["rewards", "choices"] = "rewards"
    """How well each rater did there (U_full), or only whom it gave tasks to (U_part)."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        return {"folder" if "/" in data or "\\" in data else "name": data}

    @model_validator(mode="after")
    def _names_a_campaign(self) -> Self:
        if self.name is None and self.folder is None:
            raise ValueError("give the sibling's name or its folder")
        return self

    def __str__(self) -> str:
        return self.name or str(self.folder)


class Raters(Section):
    """Limits on raters, and how they are screened and selected."""

    max_tasks: int = Field(default=10, ge=1)
    """The most tasks that one person may do on our own page."""
    screening: Screening = Screening()
    select: bool = False
    """Learn who rates well, and give further tasks to them."""
    voting: Voting = "weighted"
    """How the raters' answers to a tester make its consensus."""
    siblings: tuple[Sibling, ...] = Field(default=(), max_length=50)
    sibling_groups: Literal["uniform", "non-uniform"] = "non-uniform"
    """Whether all siblings want the same kind of rater, or those that seem not to count less."""

    @model_validator(mode="after")
    def _siblings_serve_selection(self) -> Self:
        if self.siblings and not self.select:
            raise ValueError("siblings only help to select raters. Add select: true")
        return self
