"""Simulated items and raters for the default estimator's tests."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from pairgauge import Study


def plane(n_items, seed=0):
    """Distances among random points of a square, as a matrix with largest entry 0.9."""
    apart = pdist(np.random.default_rng(seed).random((n_items, 2)))
    return squareform(0.9 * apart / apart.max())


def random_pairs(n_items, count, rng):
    first, second = np.triu_indices(n_items, 1)
    chosen = np.resize(rng.permutation(len(first)), count)
    return list(zip(first[chosen].tolist(), second[chosen].tolist(), strict=True))


def rate(truth, pairs, rng, noise=0.1, raters=10):
    return [
        (int(rng.integers(raters)), a, b, float(np.clip(rng.normal(truth[a, b], noise), 0, 1)))
        for a, b in pairs
    ]


def told(n_items, rows, estimator=None, **options):
    study = Study(range(n_items), high="different", estimator=estimator, **options)
    study.tell(rows)
    return study


def rmse(matrix, truth):
    return float(np.sqrt(np.mean(squareform(matrix - truth, checks=False) ** 2)))
