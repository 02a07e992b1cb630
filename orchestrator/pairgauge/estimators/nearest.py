"""How well each item's nearest neighbours are known."""

import numpy as np

from pairgauge.arrays import Floats, Ints, pair_numbers
from pairgauge.fit import Fit
from pairgauge.settings import NEIGHBOURS

MOST_PAIRS, FEWEST_ITEMS = 250_000, 80


def nearest_variance(fit: Fit, n_items: int) -> float:
    """The expected squared error of the distances from an item to those that are truly nearest.

    It is large while they have not been found. A large study is judged by a sample of its items.
    """
    rng = np.random.default_rng(0)
    mean, samples = fit.sample(_sampled_rows(n_items, rng), rng)
    return float(np.mean(_at_nearest(samples - mean, samples, n_items) ** 2))


def nearest_crowd_variance(fit: Fit, n_items: int) -> float:
    """The part of `nearest_variance` that is due to which raters came."""
    rng = np.random.default_rng(0)
    _, samples = fit.sample(pairs := _sampled_rows(n_items, rng), rng)
    in_each = np.tile(np.asarray(fit.marginals(pairs).crowd, float), len(samples))
    return float(np.mean(_at_nearest(in_each, samples, n_items)))


def _sampled_rows(n_items: int, rng: np.random.Generator) -> Ints:
    """Every pair of each of some items, item after item."""
    items = rng.permutation(n_items)[: max(FEWEST_ITEMS, MOST_PAIRS // n_items)].repeat(n_items - 1)
    others = (items + np.resize(np.arange(1, n_items), len(items))) % n_items
    return pair_numbers(n_items, items, others)


def _at_nearest(values: Floats, samples: Floats, n_items: int) -> Floats:
    """The values of the pairs that each sample has as an item's nearest."""
    k = min(NEIGHBOURS, n_items - 1)
    nearest = np.argpartition(samples.reshape(-1, n_items - 1), k - 1, axis=1)[:, :k]
    return np.take_along_axis(values.reshape(-1, n_items - 1), nearest, axis=1)
