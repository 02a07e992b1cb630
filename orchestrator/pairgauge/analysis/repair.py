"""Moving distances as little as is practical until every triangle inequality holds."""

import numpy as np
from numba import njit

from pairgauge.arrays import Floats

MAX_ITEMS = 3_000
_MOST_SWEEPS = 100
_SLACK = 1e-7
_ROUNDING = 1e-12


def repair(matrix: Floats) -> Floats:
    """A metric on [0, 1]. A matrix that is one already comes back unchanged."""
    metric = np.array(matrix, dtype=np.float64, order="C")
    for _ in range(_MOST_SWEEPS):
        if _sweep(metric, _SLACK, 1 / 3) == 0:
            break
    # Adding the worst excess to every side closes all triangles, and a cap of 1 opens none.
    if excess := _sweep(metric, _ROUNDING, 0.0):
        metric = np.minimum(metric + excess, 1.0)
        np.fill_diagonal(metric, 0.0)
    return metric


@njit(cache=True, nogil=True)
def _sweep(matrix: Floats, slack: float, share: float) -> float:
    """Move each side of each broken triangle by `share` of its excess. Returns the worst excess."""
    worst = 0.0
    for a in range(len(matrix)):
        for b in range(a):
            from_a, from_b = matrix[a], matrix[b]
            # Counted first, in a loop that vectorises, because most sides break no triangle.
            longest, broken = from_a[b] - slack, 0
            for c in range(len(matrix)):
                broken += from_a[c] + from_b[c] < longest
            if not broken:
                continue
            for c in range(len(matrix)):
                excess = from_a[b] - from_a[c] - from_b[c]
                if excess > slack:
                    worst = max(worst, excess)
                    from_a[b] = from_b[a] = from_a[b] - share * excess
                    from_a[c] = matrix[c, a] = from_a[c] + share * excess
                    from_b[c] = matrix[c, b] = from_b[c] + share * excess
    return worst
