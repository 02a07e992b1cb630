"""How well each item's nearest neighbours are known."""

import numpy as np

from pairgauge.arrays import pair_numbers
from pairgauge.fit import Fit
from pairgauge.settings import NEIGHBOURS

MOST_PAIRS = 250_000


def nearest_variance(fit: Fit, n_items: int) -> float:
    """The expected squared error of the distances from an item to those that are truly nearest.

    It is large while they have not been found. A large study is judged by a sample of its items.
    """
    rng, k = np.random.default_rng(0), min(NEIGHBOURS, n_items - 1)
    items = rng.permutation(n_items)[: MOST_PAIRS // n_items].repeat(n_items - 1)
    others = (items + np.resize(np.arange(1, n_items), len(items))) % n_items
    mean, samples = fit.sample(pair_numbers(n_items, items, others), rng)
    nearest = np.argpartition(samples.reshape(-1, n_items - 1), k - 1, axis=1)[:, :k]
    errors = (samples - mean).reshape(-1, n_items - 1)
    return float(np.mean(np.take_along_axis(errors, nearest, axis=1) ** 2))
