"""Nearest neighbours, and how likely each is to be one."""

import numpy as np

from pairgauge.arrays import Floats, Ints

_FEWEST_DRAWS, _MOST_DRAWS = 200, 2_000
_WORK = 500_000_000
_REACH = 4


def nearest(matrix: Floats, sd: Floats, items: Ints, k: int) -> tuple[Ints, Floats]:
    """For each of `items`, its `k` nearest, and the probability that each belongs among them.

    The probability is a share of seeded draws, each distance normal and independent of the rest.
    """
    n_items = len(matrix)
    draws = int(np.clip(_WORK // (len(items) * n_items), _FEWEST_DRAWS, _MOST_DRAWS))
    noise = np.random.default_rng(0).standard_normal((draws, n_items), dtype=np.float32)
    found = np.empty((len(items), k), dtype=np.int64)
    probability = np.empty((len(items), k))
    for row, item in enumerate(items):
        order = np.argsort(matrix[item], kind="stable")
        order = order[order != item]
        mean, spread = matrix[item, order], sd[item, order]
        rivals = mean - _REACH * spread <= (mean + _REACH * spread)[:k].max()
        drawn = noise[:, : rivals.sum()] * spread[rivals].astype(np.float32)
        drawn += mean[rivals].astype(np.float32)
        last = np.partition(drawn, k - 1, axis=1)[:, k - 1 : k]
        # Items that tie for the last places share them.
        inside, tied = drawn < last, drawn == last
        share = (k - inside.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)
        found[row] = order[:k]
        probability[row] = (inside[:, :k] + tied[:, :k] * share).mean(axis=0)
    return found, probability
