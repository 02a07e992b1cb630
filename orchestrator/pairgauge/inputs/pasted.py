"""Rows that were pasted again, where no rater's name tells them from true repeats."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from pairgauge.arrays import Bools, recurring_runs

LONG_RUN = 100
"""Two raters who get the same questions in the same order do not agree on so many in a row."""
_FEWEST_IN_WHOLE = 8
_FEWEST_UNUSUAL = 10


def pasted_again(rows: Sequence[tuple[Hashable, ...]]) -> Bools:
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
    recurs = recurring_runs(keys[starts] + len(numbers) * counts, LONG_RUN)
    if recurs.any():
        # Careful raters do agree for long on yes or no, or where most pairs get the lowest rating.
        usual = dict(Counter(row[-1] for row in rows).most_common(2))
        unusual = [rows[at][-1] not in usual for at in starts.tolist()]
        recurs &= np.convolve(unusual, np.ones(LONG_RUN, int), "valid") >= _FEWEST_UNUSUAL
    return np.convolve(recurs, np.ones(LONG_RUN, bool)).repeat(counts)
