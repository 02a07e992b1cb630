"""Answers as the arrays that the mathematics works on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pairgauge.arrays import Floats, Ints, pair_count, times_among
from pairgauge.questions.base import QuestionKind
from pairgauge.questions.choice import ChoiceKind

UNNAMED = "unnamed-"
"""Starts the name that stands in for a rater who has none."""


def bucket_centres(buckets: int) -> Floats:
    return (np.arange(buckets) + 0.5) / buckets


@dataclass(frozen=True, eq=False)
class Answers:
    """One entry for each answer, in the order told. Values are distances on [0, 1]."""

    n_items: int
    pair: Ints
    rater: Ints
    value: Floats
    """The value, the middle of the range, or the mean of the histogram."""
    half_width: Floats
    """Half the range; zero for other answers."""
    correctness: Floats
    """For each rater, the probability that their answer falls in the right bucket."""
    histograms: Mapping[int, Floats] = field(default_factory=dict)
    """By answer: probabilities on equal slices of [0, 1], for answers given as a histogram."""
    choices: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """If the answers are choices, a row of item positions for each, in the order told.

    `pair` and `value` then hold only what each choice suggests about one of its pairs.
    """
    offered: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """For choices, answers by options: the pair that each calls most alike, the given one first."""

    @classmethod
    def of(
        cls, kind: QuestionKind, n_items: int, items: Ints, ratings: Floats, rater: Ints, size: int
    ) -> "Answers":
        """Exact answers by `size` raters, all taken to be correct. `items` has a row for each."""
        pairs, values = kind.observe(n_items, items, ratings)
        answers = cls(n_items, pairs, rater, values, np.zeros(len(rater)), np.ones(size))
        if not isinstance(kind, ChoiceKind):
            return answers
        return replace(answers, choices=items, offered=kind.offered(n_items, items))

    def __len__(self) -> int:
        return len(self.pair)

    @property
    def n_pairs(self) -> int:
        return pair_count(self.n_items)

    @property
    def n_raters(self) -> int:
        return len(self.correctness)

    @property
    def are_choices(self) -> bool:
        return self.offered.ndim == 2

    @property
    def options(self) -> int:
        """How many pairs one answer is about."""
        return self.offered.shape[1] if self.are_choices else 1

    def questions(self) -> Ints:
        """For each answer, a number that only answers to the same question share."""
        if not self.are_choices:
            return self.pair
        first, second = np.sort(self.offered)[:, :2].T
        return np.unique(first * self.n_pairs + second, return_inverse=True)[1]

    def counts(self) -> Ints:
        """How many answers rated each pair, or could have called it the most alike."""
        return np.bincount(self._in_order, minlength=self.n_pairs)

    def counts_of(self, pairs: Ints) -> Ints:
        """`counts()[pairs]`, with no array over all pairs."""
        return times_among(self._in_order, pairs)

    def asked(self) -> Ints:
        """The pairs whose count is not 0, in ascending order."""
        return self._in_order[np.diff(self._in_order, prepend=-1) > 0]

    @cached_property
    def _in_order(self) -> Ints:
        return np.sort(self.offered if self.are_choices else self.pair, None)
