"""What a kind of question offers to a study, a campaign, the page and a simulated crowd."""

from abc import ABC, abstractmethod
from collections.abc import Container
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pairgauge.scale import DISTANCE, Rating, Scale
from pairgauge.settings import High

if TYPE_CHECKING:
    from numpy.random import Generator

    from pairgauge.arrays import Floats, Ints


@dataclass(frozen=True)
class QuestionKind(ABC):
    """An answer is the question's items with a rating or, for a choice, the items in an order."""

    scale: Scale = DISTANCE
    """The scale of the ratings. A kind that has none leaves this as it is."""

    item_columns: ClassVar[tuple[str, ...]]
    """The names of an answer's two or three items, in the order that `Study.tell` takes."""
    rated: ClassVar[bool] = False
    """Whether a rating follows the items."""
    default_estimator: ClassVar[str]

    @classmethod
    def on(cls, ends: tuple[float, float] | None, high: High | None) -> Self:
        """The kind for a study that was given this `scale` and `high`."""
        return cls()

    @property
    def size(self) -> int:
        """How many items a question has."""
        return len(self.item_columns)

    def columns(self, available: Container[str] = ()) -> list[str]:
        """The columns of a row for `Study.tell`, in a table that has the `available` ones."""
        return ["worker", *self.item_columns, *["rating"] * self.rated]

    def rating(self, told: Any) -> Rating:
        """What a study was told, if not a float, a range or a histogram, as a rating."""
        return float(told)

    @abstractmethod
    def numbers(self, n_items: int, items: "Ints") -> "Ints":
        """For each row of positions, the number by which a `Fit` knows its question.

        A row may be in any order that a screen or an answer gives.
        """

    @abstractmethod
    def keys(self, n_items: int, numbers: "Ints") -> "Ints":
        """For each number, a row with the key of its question."""

    @abstractmethod
    def least_asked(self, n_items: int, count: int, asked: "Ints", rng: "Generator") -> "Ints":
        """The numbers of `count` random questions, preferring those that are not in `asked`."""

    @abstractmethod
    def observe(self, n_items: int, items: "Ints", ratings: "Floats") -> tuple["Ints", "Floats"]:
        """For each answer, a pair that it bears on and the distance on [0, 1] that it suggests.

        `items` has a row for each answer. `ratings` means nothing unless the kind is `rated`.
        """
