"""Ratings as people give them, and their scale. Free of NumPy, so that `status` is quick."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from pairgauge.errors import InputError
from pairgauge.settings import High, check_choice

if TYPE_CHECKING:
    from pairgauge.arrays import Bools, Floats

# The comma in "1,000" could be a decimal mark or a separator of thousands.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# What Arabic and East Asian keyboards give. `float` reads their digits.
_PLAIN_SIGNS = str.maketrans("\u066b\uff0e\uff0c\u2212\uff0d", "..,--")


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
    """The lowest and the highest rating, and what the top of the scale means."""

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
            weights = [float(weight) for weight in rating.weights]
            total = sum(weights)
            if not (0 < total < math.inf and min(weights) >= 0):
                raise InputError(
                    "A histogram needs finite weights, none negative and some positive."
                )
            share = sum(weight / total * (at + 0.5) for at, weight in enumerate(weights))
            return self.min + share / len(weights) * (self.max - self.min)
        if not self.min <= rating <= self.max:
            raise InputError(
                f"The rating {rating:g} is off the scale {self.min:g} to {self.max:g}."
            )
        return rating

    def excludes(self, ratings: "Floats") -> "Bools":
        """Which ratings are off the scale. A gap, given as NaN, is not."""
        return (ratings < self.min) | (ratings > self.max)

    def distances(self, ratings: "Floats") -> "Floats":
        """Map ratings to [0, 1], where 1 is most different."""
        from_nearest = ratings - self.min if self.high == "different" else self.max - ratings
        return from_nearest / (self.max - self.min)


DISTANCE = Scale(0, 1, "different")
"""The scale on which a rating is a distance."""


def format_number(number: float) -> str:
    """As a form carries it, with no digit lost."""
    return repr(float(number)).removesuffix(".0")


def parse_number(text: str) -> float:
    """As a rater typed it, with a point or a comma. Raises ValueError for anything else."""
    text = text if text.isascii() else text.translate(_PLAIN_SIGNS)
    if _AMBIGUOUS.fullmatch(text.strip()):
        raise ValueError(f"{text!r} can be read in two ways.")
    if not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(f"{text!r} is not a finite number.")
    return number
