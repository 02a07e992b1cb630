"""The variances of all pairs as one number, in memory that does not grow with the pairs."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pairgauge.arrays import (
    Floats,
    Ints,
    in_pieces,
    largest,
    pair_count,
    pair_items,
    pair_numbers,
    slots,
)
from pairgauge.fit import Fit

MOST_AVERAGED, SAMPLED = 500_000, 200_000
# `least_certain` looks at every pair of a few items, and at the pairs among some more.
FEW_ITEMS, SOME_ITEMS = 20, 500


class Overall(NamedTuple):
    """The mean or the largest of each of three variances."""

    variance: float
    unasked: float
    """Over the pairs that have no answer, or 0 if there are none."""
    crowd: float


def mean_variances(fit: Fit, n_items: int, asked: Ints) -> Overall:
    """`asked` is ascending. In a large study, a sample stands for the other pairs."""
    size, is_sampled = pair_count(n_items), _is_sampled(fit, n_items, asked)
    if (total := fit.total_variance()) is not None:
        rest, others = max(total - float(fit.variance_of(asked).sum()), 0), size - len(asked)
        return Overall(total / size, rest / others if others else 0.0, 0.0)
    pieces: Iterable[Ints] = in_pieces(size)
    if is_sampled:
        sample = even_sample(n_items)
        pieces = [asked, sample[slots(asked, sample) < 0]]
    sums, unasked = np.zeros((2, 2)), 0
    for pairs in pieces:
        known, is_asked = fit.marginals(pairs), slots(asked, pairs) >= 0
        sums += [np.bincount(is_asked, each, 2) for each in (known.variance, known.crowd)]
        unasked += int(np.count_nonzero(~is_asked))
    sums[:, 0] /= max(unasked, 1)
    variance, crowd = (sums @ [size - len(asked), 1] / size).tolist()
    return Overall(variance, float(sums[0, 0]), crowd)


def largest_variances(fit: Fit, n_items: int, asked: Ints) -> Overall:
    """From every pair at any size, since no sample can rule out a larger one."""
    found = []
    for pairs in in_pieces(pair_count(n_items)):
        known = fit.marginals(pairs)
        unasked = known.variance[slots(asked, pairs) < 0]
        found.append([each.max(initial=0) for each in (known.variance, unasked, known.crowd)])
    return Overall(*np.max(found, axis=0).tolist())


def least_certain(variance_of: Callable[[Ints], Floats], n_items: int, count: int) -> Ints:
    """Pairs of large variance, largest first. Of many, only the least certain items' are tried."""
    if pair_count(n_items) <= MOST_AVERAGED:
        return largest(variance_of(np.arange(pair_count(n_items))), count)
    sample = even_sample(n_items)
    variance, ends = variance_of(sample), np.concatenate(pair_items(n_items, sample))
    items = largest(np.bincount(ends, np.tile(variance, 2)).astype(float), SOME_ITEMS)
    few, everyone = items[:FEW_ITEMS, None], np.arange(n_items)
    theirs = pair_numbers(n_items, few, everyone)[few != everyone]
    among = pair_numbers(n_items, *items[np.array(np.triu_indices(len(items), 1))])
    pairs = np.unique(np.concatenate([sample[largest(variance, count)], theirs, among]))
    return pairs[largest(variance_of(pairs), count)]


def even_sample(n_items: int) -> Ints:
    """Always the same random pairs, among which every item has the same share.

    Variances differ mostly from item to item, and such a sample leaves none of that to chance.
    """
    circle = np.random.default_rng(0).permutation(n_items)
    steps = range(1, min(-(-SAMPLED // n_items), (n_items - 1) // 2) + 1)
    partners = np.transpose([np.roll(circle, step) for step in steps])
    # Item after item, so that a run of the pairs has few items, which is quicker for choices.
    return pair_numbers(n_items, circle[:, None], partners).ravel()


def _is_sampled(fit: Fit, n_items: int, asked: Ints) -> bool:
    return fit.varies_smoothly and pair_count(n_items) > max(MOST_AVERAGED, 2 * len(asked))
