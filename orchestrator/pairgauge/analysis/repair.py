"""Moving distances as little as is practical until every triangle inequality holds."""

import numpy as np

from pairgauge.arrays import Bools, Floats
from pairgauge.compiled import compiled

MAX_ITEMS = 3_000
_MOST_SWEEPS = 100
_SLACK = 1e-7
_ROUNDING = 1e-12


def repair(matrix: Floats) -> Floats:
    """A metric on [0, 1]. A matrix that is one already comes back unchanged."""
    metric = np.array(matrix, dtype=np.float64, order="C")
    moved = everything = np.ones(len(metric), np.bool_)
    for _ in range(_MOST_SWEEPS):
        _, moved = _sweep(metric, moved, _SLACK, 1 / 3)
        if not moved.any():
            break
    # Adding the worst excess to every side closes all triangles, and a cap of 1 opens none.
    if excess := _sweep(metric, everything, _ROUNDING, 0.0)[0]:
        metric = np.minimum(metric + excess, 1.0)
        np.fill_diagonal(metric, 0.0)
    return metric


@compiled()
def _sweep(matrix: Floats, stale: Bools, slack: float, share: float) -> tuple[float, Bools]:
    """Move each side of each broken triangle by `share` of its excess.

    A side is looked at only if an end of it is `stale` or has moved in this sweep.
    Returns the worst excess, and which items' distances moved.
    """
    worst, moved = 0.0, np.zeros(len(matrix), np.bool_)
    for a in range(len(matrix)):
        for b in range(a):
            if not (stale[a] or stale[b] or moved[a] or moved[b]):
                continue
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
                    moved[a] = moved[b] = moved[c] = True
                    from_a[b] = from_b[a] = from_a[b] - share * excess
                    from_a[c] = matrix[c, a] = from_a[c] + share * excess
                    from_b[c] = matrix[c, b] = from_b[c] + share * excess
    return worst, moved
