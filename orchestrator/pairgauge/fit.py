"""What every estimator's result offers: moments, intervals, predictions and next questions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import NormalDist
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import EVERY_PAIR, Floats, Ints, NamedArrays, Singles, pair_numbers

SAMPLES = 16


class Predicting(Protocol):
    """Gives distances for items that nobody rated, from rows of encoded features."""

    def predict(self, vectors_a: Singles, vectors_b: Singles) -> tuple[Floats, Floats]: ...

    def nearest(self, vectors: Singles, k: int) -> tuple[Ints, Floats, Floats]: ...

    def arrays(self) -> NamedArrays: ...


class Marginals(NamedTuple):
    """What is believed of each of some pairs by itself."""

    mean: Floats
    variance: Floats
    crowd: Floats | Singles
    """The part of `variance` that only more raters can remove."""


class Model(ABC):
    """A fit in few enough numbers to store, when a table of all its pairs would be too large."""

    name: ClassVar[str]
    """What a stored file calls this sort of model."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: NamedArrays) -> Self:
        """The model that gave `arrays`, in this release or an earlier one."""

    @abstractmethod
    def arrays(self) -> NamedArrays: ...

    @property
    @abstractmethod
    def n_items(self) -> int: ...

    @abstractmethod
    def moments(self, pairs: Ints) -> tuple[Floats, Floats]:
        """The mean and the variance of each pair's distance."""

    def interval(self, level: float, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """The bounds of distances with these moments."""
        return normal_interval(level, mean, sd)

    def ranking(self, items: Ints) -> Floats | Singles:
        """`items` by all items: scores in nearly the order of the means, and quicker to get."""
        pairs = pair_numbers(self.n_items, items[:, None], np.arange(self.n_items))
        return self.moments(pairs.ravel().clip(0))[0].reshape(pairs.shape)


def normal_interval(level: float, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    reach = NormalDist().inv_cdf(0.5 + level / 2) * sd
    return (mean - reach).clip(0, 1), (mean + reach).clip(0, 1)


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
    varies_smoothly: bool = False
    """Whether a sample of the unasked pairs tells their mean variance."""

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

    def marginals(self, pairs: Ints) -> Marginals:
        """Some fits give these without computing `mean` and `variance` for all pairs."""
        return Marginals(self.mean[pairs], self.variance[pairs], np.zeros(len(pairs)))

    def repeats(self, count: int, rng: np.random.Generator) -> Ints:
        """Up to `count` answered questions whose repeating would lower `margin`."""
        return np.empty(0, np.int64)

    def probability(self, rows: Ints, raters: Ints | None = None) -> Floats:
        """For choices, the chance of each of these answers, from these raters or a new one."""
        raise NotImplementedError

    def misses(self, answers: Answers, unseen: slice) -> tuple[Floats, Floats, Floats]:
        """For answers that it has not seen: the squared error, its own variance, and the noise."""
        pairs = answers.pair[unseen]
        predicted, noise = self.predict(pairs, answers.rater[unseen])
        return (answers.value[unseen] - predicted) ** 2, self.variance_of(pairs), noise

    def variance_of(self, pairs: Ints) -> Floats:
        return self.marginals(pairs).variance

    def total_variance(self) -> float | None:
        """The sum over all pairs, if this fit has it without a pass over them."""
        return None

    def model(self) -> Model | None:
        """What a large study's results keep in place of the full tables, if this fit has it."""
        return None

    def sample(self, pairs: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The means of `pairs`, and `SAMPLES` by pairs of distances that they could really have."""
        mean, variance, _ = self.marginals(pairs)
        return mean, rng.normal(mean, np.sqrt(variance), (SAMPLES, len(pairs))).clip(0, 1)

    def predictor(self) -> Predicting | None:
        """What gives distances for new items from their feature vectors, if this fit can."""
        return None

    def left_out(self) -> Floats | None:
        """For each answer, its pair's distance without that rater's answers to it.

        None if the other raters' answers to that pair are all that the fit has to go on.
        """
        return None

    def state(self) -> NamedArrays:
        """Plain arrays from which `Estimator.restore` rebuilds this fit exactly."""
        return {}
