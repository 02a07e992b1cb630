"""Ratings as people give them, and as the arrays that the mathematics works on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints, pair_count
from pairgauge.errors import InputError
from pairgauge.settings import High, check_choice


@dataclass(frozen=True)
class Range:
    """A rating that lies anywhere from `low` to `high`."""

    low: float
    high: float


@dataclass(frozen=True)
class Histogram:
    """A rating given as weights on equal slices of the scale, from its minimum to its maximum."""

    weights: Sequence[float]


Rating = float | Range | Histogram


@dataclass(frozen=True)
class Scale:
    min: float
    max: float
    high: High = "different"

    def __post_init__(self) -> None:
        if not (math.isfinite(self.max - self.min) and self.min < self.max):
            raise InputError(
                f"The scale runs from {self.min:g} to {self.max:g}; min must be below max."
            )
        check_choice("high", self.high, get_args(High))

    def centre(self, rating: Rating) -> float:
        """One number on the scale that stands for the rating. Refuses a rating off the scale."""
        if isinstance(rating, Range):
            if self.centre(rating.low) > self.centre(rating.high):
                raise InputError(f"The range {rating.low:g} to {rating.high:g} runs backwards.")
            return (rating.low + rating.high) / 2
        if isinstance(rating, Histogram):
            weights = np.asarray(rating.weights, dtype=float)
            if not (np.all(weights >= 0) and 0 < weights.sum() < math.inf):
                raise InputError(
                    "A histogram needs finite weights, none negative and some positive."
                )
            share = np.average(bucket_centres(len(weights)), weights=weights)
            return self.min + float(share) * (self.max - self.min)
        if not self.min <= rating <= self.max:
            raise InputError(
                f"The rating {rating:g} is off the scale {self.min:g} to {self.max:g}."
            )
        return rating

    def excludes(self, ratings: Floats) -> Bools:
        """Which ratings are off the scale. A gap, given as NaN, is not."""
        return (ratings < self.min) | (ratings > self.max)

    def distances(self, ratings: Floats) -> Floats:
        """Map ratings to [0, 1], where 1 is most different."""
        from_nearest = ratings - self.min if self.high == "different" else self.max - ratings
        return from_nearest / (self.max - self.min)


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
