"""What every estimator's result offers: moments, intervals, predictions and next questions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from pairgauge.arrays import EVERY_PAIR, Floats, Ints, NamedArrays, Singles

SAMPLES = 16


class Predicting(Protocol):
    """Gives distances for items that nobody rated, from rows of encoded features."""

    def predict(self, vectors_a: Singles, vectors_b: Singles) -> tuple[Floats, Floats]: ...

    def nearest(self, vectors: Singles, k: int) -> tuple[Ints, Floats, Floats]: ...

    def arrays(self) -> NamedArrays: ...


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
    r_hat: float | None = None
    """From an estimator that samples: how far its chains disagree, 1 being not at all."""
    converged: bool = True
    """Whether the fit can be relied on to meet a target."""
    margin: float = 1.0
    """How many times the mean variance the real mean squared error may well be."""
    feature_share: float | None = None
    """How much of the distances' variance the items' features explain. None if they are unused."""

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

    def variance_of(self, pairs: Ints) -> Floats:
        """`variance[pairs]`, which some fits can give without computing it for all pairs."""
        return self.variance[pairs]

    def sample(self, pairs: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The means of `pairs`, and `SAMPLES` by pairs of distances that they could really have."""
        mean, sd = self.mean[pairs], np.sqrt(self.variance[pairs])
        return mean, rng.normal(mean, sd, (SAMPLES, len(pairs))).clip(0, 1)

    def predictor(self) -> Predicting | None:
        """What gives distances for new items from their feature vectors, if this fit can."""
        return None

    def crowd_variance(self) -> Floats | Singles:
        """The part of `variance` that only more raters can remove; empty if there is none."""
        return np.empty(0)

    def left_out(self) -> Floats | None:
        """For each answer, its pair's distance without that rater's answers to it.

        None if the other raters' answers to that pair are all that the fit has to go on.
        """
        return None

    def state(self) -> NamedArrays:
        """Plain arrays from which `Estimator.restore` rebuilds this fit exactly."""
        return {}
