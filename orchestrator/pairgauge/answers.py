"""Answers as the arrays that the mathematics works on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pairgauge.arrays import Floats, Ints, pair_count


def bucket_centres(buckets: int) -> Floats:
    return (np.arange(buckets) + 0.5) / buckets


@dataclass(frozen=True)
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

    def __len__(self) -> int:
        return len(self.pair)

    @property
    def n_pairs(self) -> int:
        return pair_count(self.n_items)

    @property
    def n_raters(self) -> int:
        return len(self.correctness)

    def counts(self) -> Ints:
        """How many answers each pair has."""
        return np.bincount(self.pair, minlength=self.n_pairs)
