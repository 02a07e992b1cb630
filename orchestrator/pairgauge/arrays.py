"""Array types, the numbering of pairs in SciPy's condensed order, and searches in arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Pair = tuple[int, int]
"""Two positions in the list of items, the lower one first."""
NamedArrays = dict[str, NDArray[Any]]

EVERY_PAIR = slice(None)
PAIRS_AT_ONCE = 500_000


def pair_count(n_items: int) -> int:
    return n_items * (n_items - 1) // 2


def pair_numbers(n_items: int, a: Ints, b: Ints) -> Ints:
    """The number of each pair of item positions, given in either order."""
    first, second = np.minimum(a, b), np.maximum(a, b)
    return np.asarray(first * (2 * n_items - first - 3) // 2 + second - 1, dtype=np.int64)


def pair_items(n_items: int, pairs: Ints) -> tuple[Ints, Ints]:
    """The two item positions of each pair number, the lower one first."""
    rows = np.arange(n_items - 1)
    row_starts = pair_numbers(n_items, rows, rows + 1)
    first = np.searchsorted(row_starts, pairs, side="right") - 1
    return first, pairs - row_starts[first] + first + 1


def largest(values: Floats | Singles, count: int) -> Ints:
    """Where up to `count` of the largest values are, largest first; among equals, the earliest."""
    if not (count := min(count, len(values))):
        return np.empty(0, np.int64)
    least = np.partition(values, -count)[-count]
    kept = np.append(np.flatnonzero(values > least), np.flatnonzero(values == least)[:count])
    return kept[np.argsort(-values[kept], kind="stable")[:count]]


def least_asked(n_items: int, count: int, asked: Ints, rng: np.random.Generator) -> Ints:
    """Random pairs, none twice before all have been asked."""
    n_pairs = pair_count(n_items)
    if n_pairs > max(PAIRS_AT_ONCE, 2 * (count + len(asked))):
        # Most pairs are new, so a few draws find enough of them.
        found, asked = np.empty(0, np.int64), np.sort(asked)
        while len(found) < count:
            drawn = rng.integers(n_pairs, size=count)
            found = np.union1d(found, drawn[slots(asked, drawn) < 0])
        return rng.permutation(found)[:count]
    turns = np.bincount(asked, minlength=n_pairs) + rng.random(n_pairs)
    return np.resize(largest(-turns, count), count)


def in_pieces(size: int) -> Iterator[Ints]:
    """The numbers below `size`, few enough at a time to keep memory small."""
    for start in range(0, size, PAIRS_AT_ONCE):
        yield np.arange(start, min(start + PAIRS_AT_ONCE, size))


def times_among(ascending: Ints, numbers: Ints) -> Ints:
    """How often each of `numbers` is in `ascending`."""
    return np.searchsorted(ascending, numbers, side="right") - np.searchsorted(ascending, numbers)


def recurring_runs(numbers: Ints, length: int) -> Bools:
    """For each run of `length` of the `numbers`, whether an earlier run is the same."""
    runs = sliding_window_view(numbers, length)
    digests = runs @ np.random.default_rng(0).integers(2**62, size=length)
    recurs = np.ones(len(runs), bool)
    recurs[np.unique(digests, return_index=True)[1]] = False
    return recurs


def slots(ascending: Ints, numbers: Ints) -> Ints:
    """The place of each of `numbers` in `ascending`, or -1."""
    if not len(ascending):
        return np.full(np.shape(numbers), -1)
    place = np.searchsorted(ascending, numbers)
    return np.where(ascending.take(place, mode="clip") == numbers, place, -1)
