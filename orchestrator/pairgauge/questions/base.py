"""What a kind of question offers to a study, a campaign, the page and a simulated crowd."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pairgauge.questions.widget import Widget
from pairgauge.scale import DISTANCE, Rating, Scale
from pairgauge.settings import High

if TYPE_CHECKING:
    from numpy.random import Generator

    from pairgauge.arrays import Floats, Ints

Key = tuple[int, ...]
"""A question: the positions of its items, in the order that `QuestionKind.key` gives them."""
Answer = tuple[tuple[int, ...], Rating | None]
"""A question's items with a rating or, for a choice, in the order that says what was chosen."""
Perceive = Callable[[int, int], tuple[float, Rating | None] | None]
"""A simulated rater's view of two items: a distance, and any recorded rating to give as it is.

None if the rater has no opinion.
"""


@dataclass(frozen=True)
class QuestionKind(ABC):
    """Everything that differs between kinds. Items are given by position."""

    scale: Scale = DISTANCE
    """The scale of the ratings. A kind that has none leaves this as it is."""

    item_columns: ClassVar[tuple[str, ...]]
    """The names of an answer's two or three items, in the order that `Study.tell` takes."""
    anchors: ClassVar[int] = 0
    """How many of a question's first items have a role of their own. The rest may be shuffled."""
    rated: ClassVar[bool] = False
    """Whether a rating follows the items. Otherwise the answer is a choice."""
    options: ClassVar[tuple[tuple[int, ...], ...]] = ()
    """For a choice, the order of the columns in each possible answer, the given one first."""
    of_records: ClassVar[bool] = False
    """Whether the items are records of entities, which the page shows field by field."""
    noun: ClassVar[str] = "set"
    """What raters are told that the items of one question are."""
    default_estimator: ClassVar[str]
    default_scale: ClassVar[Mapping[str, Any] | None] = None
    """The `question.scale` of a campaign file that has none."""

    @classmethod
    def on(cls, ends: tuple[float, float] | None, high: High | None) -> Self:
        """The kind for a study that was given this `scale` and `high`."""
        return cls()

    @property
    def size(self) -> int:
        """How many items a question has."""
        return len(self.item_columns)

    def key(self, items: Sequence[int]) -> Key:
        """The question with these items, in any order that a screen or an answer gives."""
        return (*items[: self.anchors], *sorted(items[self.anchors :]))

    def count(self, n_items: int) -> int:
        """How many different questions there are."""
        others = math.comb(n_items - self.anchors, self.size - self.anchors)
        return math.perm(n_items, self.anchors) * others

    def at_random(
        self, n_items: int, count: int, avoid: set[Key], draw: random.Random
    ) -> list[Key]:
        """This many different questions outside `avoid`, or all that there are."""
        if self.count(n_items) < 2 * (len(avoid) + count):  # Too few are left to find by chance.
            left = sorted(set(map(self.key, permutations(range(n_items), self.size))) - avoid)
            return draw.sample(left, min(count, len(left)))
        found: set[Key] = set()
        while len(found) < count:
            if (key := self.key(draw.sample(range(n_items), self.size))) not in avoid:
                found.add(key)
        return sorted(found)

    def round_size(self, n_items: int, answers: int) -> float:
        """How many answers a campaign that has `answers` should ask for before it fits again."""
        return max(2 * n_items, 0.2 * answers)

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

    @abstractmethod
    def widget(
        self, step: float | None, labels: tuple[str, str] | None, style: str | None
    ) -> Widget:
        """The controls below the items, given the campaign file's settings for a scale."""

    @abstractmethod
    def read(self, shown: tuple[int, ...], fields: Mapping[str, str]) -> Answer:
        """The answer in one screen's fields. Raises ValueError if there is none.

        The widget's value is the field `rating`, whatever the kind.
        """

    @abstractmethod
    def fields(self, shown: tuple[int, ...], answer: Answer) -> dict[str, str]:
        """The fields that `read` takes for this answer."""

    @abstractmethod
    def simulate(self, key: Key, perceive: Perceive) -> Answer | None:
        """A simulated rater's answer, or None if they skip the question."""
