"""Metric repair, by cyclic projection onto the violated triangle inequalities."""

import numpy as np

from pairgauge.arrays import Bools, Floats
from pairgauge.compiled import compiled

MAX_ITEMS = 3_000
_MAX_SWEEPS = 100
_TOLERANCE = 1e-7
_ROUNDING = 1e-12


def repair(matrix: Floats) -> Floats:
    """A metric on [0, 1]. A matrix that is one already comes back unchanged."""
    metric = np.array(matrix, dtype=np.float64, order="C")
    moved = everything = np.ones(len(metric), np.bool_)
    for _ in range(_MAX_SWEEPS):
        _, moved = _sweep(metric, moved, _TOLERANCE, 1 / 3)
        if not moved.any():
            break
    # Adding the largest violation to every distance removes them all. Capping at 1 adds none.
    if excess := _sweep(metric, everything, _ROUNDING, 0.0)[0]:
        metric = np.minimum(metric + excess, 1.0)
        np.fill_diagonal(metric, 0.0)
    return metric


@compiled()
def _sweep(matrix: Floats, stale: Bools, tolerance: float, share: float) -> tuple[float, Bools]:
    """Move each side of each violated triangle by `share` of the violation.

    A pair is checked only if one of its items is `stale` or has moved in this sweep.
    Returns the largest violation, and which items' distances moved.
    """
    worst, moved = 0.0, np.zeros(len(matrix), np.bool_)
    for a in range(len(matrix)):
        for b in range(a):
            if not (stale[a] or stale[b] or moved[a] or moved[b]):
                continue
            from_a, from_b = matrix[a], matrix[b]
            # Counted first, in a loop that vectorises, because most pairs violate nothing.
            longest, violations = from_a[b] - tolerance, 0
            for c in range(len(matrix)):
                violations += from_a[c] + from_b[c] < longest
            if not violations:
                continue
            for c in range(len(matrix)):
                excess = from_a[b] - from_a[c] - from_b[c]
                if excess > tolerance:
                    worst = max(worst, excess)
                    moved[a] = moved[b] = moved[c] = True
                    from_a[b] = from_b[a] = from_a[b] - share * excess
                    from_a[c] = matrix[c, a] = from_a[c] + share * excess
                    from_b[c] = matrix[c, b] = from_b[c] + share * excess
    return worst, moved
