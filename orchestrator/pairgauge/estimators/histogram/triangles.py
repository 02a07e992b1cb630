"""What the histogram estimators share: the triangle inequality on buckets, and their interface."""

from typing import Protocol

import numpy as np

from pairgauge.answers import bucket_centres
from pairgauge.arrays import Bools, Floats, Ints, pair_numbers


class Propagator(Protocol):
    """Estimates the unknown pairs from the known ones."""

    def estimate(self, pdfs: Floats, known: Bools) -> Floats:
        """Every pair's pdf, from the `known` rows of `pdfs`, which stay as they are."""

    def cost(self, n_known: int) -> float:
        """Roughly the seconds that `estimate` takes: a formula, so that choices are repeatable."""


def valid_triangles(buckets: int, relaxation: float) -> Bools:
    """For each three buckets, whether their centres satisfy the relaxed triangle inequality."""
    centres = bucket_centres(buckets)
    sides = np.array(np.meshgrid(centres, centres, centres, indexing="ij"))
    longest = sides.max(axis=0)
    return np.asarray(longest <= relaxation * (sides.sum(axis=0) - longest) + 1e-12)


def pair_table(n_items: int) -> Ints:
    """The pair number of any two items. The diagonal is undefined."""
    items = np.arange(n_items)
    return pair_numbers(n_items, items[:, None], items)
