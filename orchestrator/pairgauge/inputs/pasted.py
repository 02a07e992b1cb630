"""Rows that were pasted again, where no rater's name tells them from true repeats."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pairgauge.arrays import Bools

LONG_RUN = 100
"""Two raters who get the same questions in the same order do not agree on so many in a row."""
_FEWEST_IN_WHOLE = 8


def pasted_again(rows: Sequence[Hashable]) -> Bools:
    """The copies in a table that is one block several times, or else long runs that recur."""
    numbers, keys = np.unique(np.fromiter(map(hash, rows), np.int64), return_inverse=True)
    if not _FEWEST_IN_WHOLE <= len(numbers) < len(keys):
        return np.zeros(len(keys), bool)
    for period in np.flatnonzero(keys == keys[0])[1:].tolist():
        if len(keys) % period == 0 and np.array_equal(keys[period:], keys[:-period]):
            return np.asarray(np.arange(len(keys)) >= period)
    # The like votes that a sorted file lists together are one step of a run.
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    counts = np.diff(starts, append=len(keys))
    if len(starts) <= LONG_RUN:
        return np.zeros(len(keys), bool)
    runs = sliding_window_view(keys[starts] + len(numbers) * counts, LONG_RUN)
    digests = runs @ np.random.default_rng(0).integers(2**62, size=LONG_RUN)
    recurs = np.ones(len(runs), bool)
    recurs[np.unique(digests, return_index=True)[1]] = False
    return np.convolve(recurs, np.ones(LONG_RUN, bool)).repeat(counts)
