"""The k nearest neighbours, with Monte Carlo probabilities."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pairgauge.arrays import PAIRS_AT_ONCE, Floats, Ints, Singles, largest
from pairgauge.results.analysis.lookup import Lookup, is_large

_MIN_DRAWS, _MAX_DRAWS = 200, 2_000
_MAX_OPERATIONS = 500_000_000
_EXTRA_CANDIDATES = 30
# Among many items, this many beyond twice `k` are shortlisted, and the rest fall into strata.
_SHORTLIST, _STRATA = 50, 40
_ROWS_AT_ONCE, _SHORTLISTED_AT_ONCE = 500, 1_000_000


class Nearest(NamedTuple):
    """For each of some items, a row of its neighbours, nearest first."""

    found: Ints
    distance: Floats
    sd: Floats
    probability: Floats
    """That it truly belongs among them, if each distance is normal and independent of the rest."""

    def table(self, item_ids: Sequence[Any], items: Ints) -> pd.DataFrame:
        """`items` are the positions of those whose neighbours these are."""
        ids, k = pd.Index(item_ids, tupleize_cols=False), self.found.shape[1]
        return pd.DataFrame(
            {
                "item": ids[items.repeat(k)],
                "rank": np.tile(np.arange(1, k + 1), len(items)),
                "neighbour": ids[self.found.ravel()],
                "distance": self.distance.ravel(),
                "sd": self.sd.ravel(),
                "probability": self.probability.ravel(),
            }
        )


def nearest(lookup: Lookup, items: Ints, among: Ints, k: int) -> Nearest:
    """The `k` nearest to each of `items`, which are some of the ascending positions `among`."""
    if is_large(len(among)) and len(items) * len(among) > PAIRS_AT_ONCE:
        ranks, widths = _strata(len(among) - 1, 2 * k + _SHORTLIST)
        batches = _batches(items, _SHORTLISTED_AT_ONCE // len(ranks))
        rivals = ((some, _ranked(lookup, some, among, ranks)) for some in batches)
    else:
        widths = np.ones(len(among), np.int64)
        rivals = ((some, np.tile(among, (len(some), 1))) for some in _batches(items))
    # A rival that stands for several items gets the smallest `k` of that many draws.
    column = np.arange(len(widths)).repeat(np.minimum(widths, k))
    draws = int(np.clip(_MAX_OPERATIONS // (len(items) * len(column)), _MIN_DRAWS, _MAX_DRAWS))
    noise = np.random.default_rng(0).standard_normal((widths.sum(), draws), dtype=np.float32)
    noise = np.concatenate([np.sort(each, 0)[:k] for each in np.split(noise, widths.cumsum()[:-1])])
    lowest_noise, is_alone, rows = noise.min(axis=1), widths[column] == 1, []
    for some, others in rivals:
        means, sds = lookup.between(some[:, None], others)
        means[some[:, None] == others] = np.inf
        for other, mean, sd in zip(
            others[:, column], means[:, column], sds[:, column], strict=True
        ):
            count = min(k + _EXTRA_CANDIDATES, len(among) - 1)
            near = largest(np.where(is_alone, -mean, -np.inf), count)
            chance = _chances(
                mean.astype(np.float32), sd.astype(np.float32), near, k, noise, lowest_noise
            )
            rows.append((other[near[:k]], mean[near[:k]], sd[near[:k]], chance))
    return Nearest._make(map(np.array, zip(*rows, strict=True)))


def _batches(items: Ints, most: int = _ROWS_AT_ONCE) -> list[Ints]:
    return np.array_split(items, -(-len(items) // most))


def _strata(others: int, listed: int) -> tuple[Ints, Ints]:
    """The ranks to evaluate, and how many items each stands for: more, the farther they are."""
    listed = min(listed, others)
    edges = np.union1d(np.arange(listed), np.geomspace(listed, others, _STRATA).round()).astype(int)
    return (edges[:-1] + edges[1:]) // 2, np.diff(edges)


def _ranked(lookup: Lookup, items: Ints, among: Ints, ranks: Ints) -> Ints:
    """For each of `items`, the others that have these ranks in nearness to it."""
    found = []
    for some in _batches(items):
        scores = lookup.ranking(some)
        scores[np.arange(len(some)), some] = np.inf
        found.append(among[np.argsort(scores.take(among, axis=1), axis=1)[:, ranks]])
    return np.concatenate(found)


def _chances(
    mean: Singles, sd: Singles, near: Ints, k: int, noise: Singles, lowest_noise: Singles
) -> Floats:
    """For the first `k` of `near`, the share of the draws that have it among the `k` nearest."""
    drawn = noise[near] * sd[near, None] + mean[near, None]
    # Sample the other items only if some draw could put them among the k nearest.
    is_candidate = lowest_noise * sd + mean <= _kth_smallest(drawn, k).max()
    is_candidate[near] = False
    others = noise[is_candidate] * sd[is_candidate, None] + mean[is_candidate, None]
    drawn = np.concatenate([drawn, others])
    kth = _kth_smallest(drawn, k)
    # Items tied at the k-th distance share the remaining places equally.
    inside, tied = drawn < kth, drawn == kth
    share = (k - inside.sum(axis=0, dtype=np.int16)) / tied.sum(axis=0, dtype=np.int16)
    return np.asarray((inside[:k] + tied[:k] * share).mean(axis=1))


def _kth_smallest(drawn: Singles, k: int) -> Singles:
    by_draw = drawn.T.copy()
    by_draw.partition(k - 1)
    return by_draw[:, k - 1].copy()
