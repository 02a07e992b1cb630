"""The features of a list of items."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints, Singles
from pairgauge.errors import InputError
from pairgauge.features import Metric
from pairgauge.features.encoding import Encoding

_VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Features:
    """A row for each item: its vector, or its distances to the others."""

    item_ids: Sequence[Any]
    values: Singles
    """Encoded vectors, or a symmetric matrix of distances. 0 for items that lack features."""
    known: Bools
    """Which items have features."""
    encoding: Encoding | None
    """What made the vectors, and makes them for further items. None for a matrix."""
    source: str
    notes: Sequence[str] = ()
    """What was left out or assumed."""

    @property
    def is_matrix(self) -> bool:
        return self.encoding is None

    @property
    def description(self) -> str:
        """A phrase for a report, such as `shop.csv (2 numbers and 1 category for 90 items)`."""
        content = self.encoding.description if self.encoding else "a matrix of distances"
        share = "" if self.known.all() else f"{self.known.sum():,} of "
        return f"{self.source} ({content} for {share}{len(self.known):,} items)"

    def distances(self, first: Ints, second: Ints, metric: Metric = "euclidean") -> Floats:
        """Between the items at these positions, pair by pair. NaN if either lacks features.

        A matrix has its own distances, whatever the `metric`.
        """
        if self.encoding is None:
            apart = self.values[first, second].astype(float)
        elif metric == "cosine":
            apart = _euclidean(self._directions(self.encoding), first, second) ** 2 / 2
        else:
            apart = _euclidean(self.values, first, second)
        return np.where(self.known[first] & self.known[second], apart, np.nan)

    def _directions(self, encoding: Encoding) -> Floats:
        uncentred = self.values + encoding.offset
        lengths = np.linalg.norm(uncentred, axis=1, keepdims=True)
        # Undoing the centring leaves a rounding error of about 1e-7 where the vector was 0.
        if (zero := np.flatnonzero(self.known & (lengths[:, 0] < 1e-6))).size:
            raise InputError(
                f"{self.source}: the vector of {self.item_ids[zero[0]]!r} is all zeros, so it has "
                "no cosine distance. Use the Euclidean metric."
            )
        return np.asarray(uncentred / np.maximum(lengths, 1e-6))

    def __repr__(self) -> str:
        return f"<Features from {self.description}>"


def _euclidean(vectors: Singles | Floats, first: Ints, second: Ints) -> Floats:
    apart, step = np.empty(len(first)), max(1, _VALUES_AT_ONCE // vectors.shape[1])
    for start in range(0, len(first), step):
        part = slice(start, start + step)
        apart[part] = np.linalg.norm(vectors[first[part]] - vectors[second[part]], axis=1)
    return apart
