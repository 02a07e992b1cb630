"""Asking some pairs again. Only repeats tell what is unknown of the pairs from the raters' noise.

A pair with m answers gives m(m - 1) / 2 products of two residuals, whose mean is the real squared
error. The smaller that error is beside the noise, the more products it takes to measure.
"""

import numpy as np

from pairgauge.arrays import Floats, Ints

# Every study repeats this many answers, and this share of all.
FEWEST, SHARE = 10, 0.02
# In a larger study a pair seldom comes up twice of itself, so it repeats more at the start.
LARGE_OVER_ITEMS, LARGE_SHARE, LARGE_MOST = (120, 360), 0.12, 900
# The most of one batch that goes to repeats.
MOST_OF_BATCH = 0.15
# A repeated pair gets one more answer for each so many answers that an item has.
ANSWERS_PER_DEPTH, MOST_DEPTH = 5, 8


def plan_repeats(
    n_items: int, count: int, answers: int, repeated: int, rng: np.random.Generator
) -> Ints:
    """How many more answers to ask of each of some pairs, as part of `count` new questions.

    Of the `answers` so far, `repeated` were not the first to their pair.
    """
    total, largeness = answers + count, np.interp(n_items, LARGE_OVER_ITEMS, (0, 1))
    if not answers and (not largeness or count < FEWEST):
        return np.empty(0, np.int64)
    wanted = FEWEST + SHARE * total + largeness * min(LARGE_SHARE * total, LARGE_MOST)
    now = int(np.clip(wanted - repeated, 0, MOST_OF_BATCH * count + rng.random()))
    depth = int(np.clip(total / n_items / ANSWERS_PER_DEPTH, 1, MOST_DEPTH))
    return np.bincount(np.arange(now) // depth)


def with_repeats(
    fresh: Ints, depths: Ints, pairs: Ints, weights: Floats | None, rng: np.random.Generator
) -> Ints:
    """`fresh`, with repeats of some of `pairs` scattered, so that different raters get them."""
    if not len(depths):
        return fresh
    chosen = rng.choice(pairs, len(depths), p=None if weights is None else weights / weights.sum())
    places = rng.integers(len(fresh) // 4, len(fresh) + 1, depths.sum())
    return np.insert(fresh, places, np.repeat(chosen, depths))
