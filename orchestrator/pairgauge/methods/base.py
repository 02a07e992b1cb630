"""What an estimator and its question selection offer to a study."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import EVERY_PAIR, Floats, Ints, NamedArrays
from pairgauge.settings import Settings


class Fit(ABC):
    """What is believed after some answers. Arrays run over all pairs, in condensed order."""

    mean: Floats
    variance: Floats

    pdfs: Floats | None = None
    """Pairs by buckets, from a histogram estimator."""
    clusters: Ints | None = None
    """Each item's entity, from entity resolution."""
    settled: bool = False
    """No further answer is wanted."""
    notes: Sequence[str] = ()
    """Anything that the user should know about this fit."""

    @abstractmethod
    def interval(self, level: float, pairs: Ints | slice = EVERY_PAIR) -> tuple[Floats, Floats]:
        """Bounds that hold the distance of each of `pairs` with probability `level`."""

    @abstractmethod
    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        """The expected answer, and the variance that it has on top of the pair's own.

        A rater whose number this fit has not seen is a newcomer.
        """

    @abstractmethod
    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        """Exactly `count` pairs, most useful first, each of which will get `copies` answers.

        `pending` lists a pair once for each answer that is still expected.
        """

    @abstractmethod
    def rater_table(self) -> NamedArrays:
        """Columns that describe each rater; `weight` is always among them."""

    def state(self) -> NamedArrays:
        """Plain arrays from which `Method.restore` rebuilds this fit exactly."""
        return {}


class Method(ABC):
    """Construction refuses, with an InputError, settings or sizes that the method cannot serve."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        """`previous`, if any, is this method's fit to the first part of `answers`."""

    def restore(self, answers: Answers, state: NamedArrays, rng: np.random.Generator) -> Fit:
        """The fit that had `state`. `rng` starts where it started for that fit."""
        return self.fit(answers, None, rng)
