"""Small problems for the histogram estimators."""

import numpy as np
from scipy.spatial.distance import pdist

from pairgauge import Study


def square_distances(n_items, rng):
    """Distances among random points in a square, the largest being 1."""
    distances = pdist(rng.random((n_items, 2)))
    return distances / distances.max()


def rated(distances, buckets, correctness):
    """The pdf of one answer at each distance."""
    right = np.eye(buckets)[np.minimum((distances * buckets).astype(int), buckets - 1)]
    return correctness * right + (1 - correctness) * (1 - right) / (buckets - 1)


def told(n_items, distances, known, estimator="tri-exp", **settings):
    """A study that has one exact answer for each known pair."""
    study = Study(range(n_items), high="different", estimator=estimator, **settings)
    first, second = np.triu_indices(n_items, 1)
    rows = zip(first[known], second[known], distances[known], strict=True)
    study.tell([("w", a, b, distance) for a, b, distance in rows])
    return study
