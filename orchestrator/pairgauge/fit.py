"""What every estimator's result offers: moments, intervals, predictions and next questions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from pairgauge.arrays import EVERY_PAIR, Floats, Ints, NamedArrays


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
        """Exactly `count` questions, most useful first, each of which will get `copies` answers.

        Questions go by their kind's numbers, which for two items are those of the pairs.
        `pending` lists a question once for each answer that is still expected.
        """

    @abstractmethod
    def rater_table(self) -> NamedArrays:
        """Columns that describe each rater; `weight` is always among them."""

    def state(self) -> NamedArrays:
        """Plain arrays from which `Estimator.restore` rebuilds this fit exactly."""
        return {}
