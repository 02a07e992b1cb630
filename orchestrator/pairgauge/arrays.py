"""Array types, and the numbering of pairs in SciPy's condensed order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
NamedArrays = dict[str, NDArray[Any]]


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
