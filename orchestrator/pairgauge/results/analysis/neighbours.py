"""The k nearest neighbours, with Monte Carlo probabilities."""

import numpy as np

from pairgauge.arrays import Floats, Ints, Singles, largest

_MIN_DRAWS, _MAX_DRAWS = 200, 2_000
_MAX_OPERATIONS = 500_000_000
_EXTRA_CANDIDATES = 30


def nearest(matrix: Floats, sd: Floats, items: Ints, k: int) -> tuple[Ints, Floats]:
    """For each of `items`, its `k` nearest, and the probability that each belongs among them.

    The probability is a share of seeded draws, each distance normal and independent of the rest.
    """
    n_items = len(matrix)
    draws = int(np.clip(_MAX_OPERATIONS // (len(items) * n_items), _MIN_DRAWS, _MAX_DRAWS))
    noise = np.random.default_rng(0).standard_normal((n_items, draws), dtype=np.float32)
    lowest_noise = noise.min(axis=1)
    found = np.empty((len(items), k), dtype=np.int64)
    probability = np.empty((len(items), k))
    for row, item in enumerate(items):
        distances = np.where(np.arange(n_items) == item, np.inf, matrix[item])
        mean, spread = distances.astype(np.float32), sd[item].astype(np.float32)
        near = largest(-distances, min(k + _EXTRA_CANDIDATES, n_items - 1))
        drawn = noise[near] * spread[near, None] + mean[near, None]
        # Sample the other items only if some draw could put them among the k nearest.
        is_candidate = lowest_noise * spread + mean <= _kth_smallest(drawn, k).max()
        is_candidate[near] = False
        others = noise[is_candidate] * spread[is_candidate, None] + mean[is_candidate, None]
        drawn = np.concatenate([drawn, others])
        kth = _kth_smallest(drawn, k)
        # Items tied at the k-th distance share the remaining places equally.
        inside, tied = drawn < kth, drawn == kth
        share = (k - inside.sum(axis=0, dtype=np.int16)) / tied.sum(axis=0, dtype=np.int16)
        found[row] = near[:k]
        probability[row] = (inside[:k] + tied[:k] * share).mean(axis=1)
    return found, probability


def _kth_smallest(drawn: Singles, k: int) -> Singles:
    by_draw = drawn.T.copy()
    by_draw.partition(k - 1)
    return by_draw[:, k - 1].copy()
