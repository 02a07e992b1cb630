"""Reading some of a study's distances: from whole squares, or from a model if those are large."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import squareform

from pairgauge.arrays import Floats, Ints, Singles, in_pieces, pair_count, pair_items, pair_numbers
from pairgauge.fit import Model

MOST_SQUARED = 3_000


def is_large(n_items: int) -> bool:
    """Whether a square of this many items is made only on request."""
    return n_items > MOST_SQUARED


class Lookup(ABC):
    """Items go by position."""

    @property
    @abstractmethod
    def n_items(self) -> int: ...

    @property
    @abstractmethod
    def whole(self) -> "Squares": ...

    @abstractmethod
    def between(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        """The distances and their sds, in the shape that `a` and `b` broadcast to."""

    @abstractmethod
    def among(self, items: Ints) -> "Squares":
        """The rows and columns of some ascending positions."""

    @abstractmethod
    def ranking(self, items: Ints) -> Floats | Singles:
        """As `Model.ranking`, in a new array."""


@dataclass(frozen=True, eq=False)
class Squares(Lookup):
    """Every distance and its sd."""

    matrix: Floats
    sd: Floats

    @property
    def n_items(self) -> int:
        return len(self.matrix)

    @property
    def whole(self) -> "Squares":
        return self

    def between(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        return self.matrix[a, b], self.sd[a, b]

    def among(self, items: Ints) -> "Squares":
        return self if len(items) == self.n_items else Squares(*self.between(items[:, None], items))

    def ranking(self, items: Ints) -> Floats:
        return self.matrix[items]


@dataclass(frozen=True, eq=False)
class Modelled(Lookup):
    """Evaluates only the pairs that are wanted."""

    model: Model

    @property
    def n_items(self) -> int:
        return self.model.n_items

    @cached_property
    def whole(self) -> Squares:
        return self.among(np.arange(self.n_items))

    def between(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        differ = a != b
        mean, variance = np.zeros((2, *differ.shape))
        pairs = pair_numbers(self.n_items, a, b)[differ]
        mean[differ], variance[differ] = self.model.moments(pairs)
        return mean, np.sqrt(variance)

    def among(self, items: Ints) -> Squares:
        mean, sd = (np.empty(pair_count(len(items))) for _ in range(2))
        for pairs in in_pieces(len(mean)):
            first, second = pair_items(len(items), pairs)
            mean[pairs], sd[pairs] = self.between(items[first], items[second])
        return Squares(squareform(mean), squareform(sd))

    def ranking(self, items: Ints) -> Floats | Singles:
        return self.model.ranking(items)
