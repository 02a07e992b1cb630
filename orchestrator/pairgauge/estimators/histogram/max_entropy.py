"""LS-MaxEnt-CG and MaxEnt-IPS, the solvers for the joint distribution of all pairs.

At either optimum, the log of a cell's weight is a sum of one score for each known pair's bucket.
So both optimise those few scores (the dual variables), not millions of weights.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from scipy.optimize import brentq

from pairgauge.arrays import Bools, Floats
from pairgauge.estimators.histogram.cells import Cells
from pairgauge.estimators.histogram.triangles import pair_table

TOLERANCE = 1e-8
_MAX_ITERATIONS = 20_000
_MAX_SWEEPS = 1_000
_ANDERSON_MEMORY = 8
# Answers that scaling has matched this closely by its last sweep count as consistent.
_FEASIBLE = 1e-4


@dataclass(frozen=True)
class LeastSquares:
    """LS-MaxEnt-CG: minimises weight * |AW - b|² + (1 - weight) * Σ w log w."""

    cells: Cells
    weight: float

    def estimate(self, pdfs: Floats, known: Bools) -> Floats:
        ridge = (1 - self.weight) / (2 * self.weight)

        def dual_gradient(scores: Floats) -> Floats:
            residual = self.cells.marginals(scores)[0] - pdfs
            return np.where(known[:, None], residual + ridge * scores, 0)

        scores = _fletcher_reeves(dual_gradient, np.zeros_like(pdfs), ridge)
        return np.where(known[:, None], pdfs, self.cells.marginals(scores)[0])

    def cost(self, n_known: int) -> float:
        return float(self.cells.cost * 40 / np.sqrt(1 - self.weight))


@dataclass(frozen=True)
class IterativeScaling:
    """MaxEnt-IPS: the maximum-entropy distribution whose marginals are the known pdfs."""

    least_squares: LeastSquares

    def match(self, pdfs: Floats, known: Bools) -> Floats | None:
        """Every pair's pdf, or None if the known ones conflict."""
        return _scale(self.least_squares.cells, pdfs, known)

    def estimate(self, pdfs: Floats, known: Bools) -> Floats:
        """For the look-ahead, whose anticipated answers may conflict when the real ones do not."""
        matched = self.match(pdfs, known)
        return self.least_squares.estimate(pdfs, known) if matched is None else matched

    def cost(self, n_known: int) -> float:
        return self.least_squares.cost(n_known) + self.least_squares.cells.cost * 15 * n_known


def conflicting_items(n_items: int, relaxation: float, pdfs: Floats, known: Bools) -> Sequence[int]:
    """A minimal set of items whose known pdfs conflict: a triangle, if there is one."""
    pair_at = pair_table(n_items)
    cells = cache(lambda size: Cells(size, pdfs.shape[1], relaxation))

    def conflict(items: Sequence[int]) -> bool:
        pairs = [pair_at[a, b] for a, b in combinations(items, 2)]
        return _scale(cells(len(items)), pdfs[pairs], known[pairs]) is None

    items = list(range(n_items))
    for triangle in combinations(items, 3):
        if conflict(triangle):
            return triangle
    for item in range(n_items):
        others = [other for other in items if other != item]
        if len(others) > 3 and conflict(others):
            items = others
    return items


def _fletcher_reeves(gradient: Callable[[Floats], Floats], point: Floats, ridge: float) -> Floats:
    """Conjugate gradients, on a function that is strongly convex with modulus `ridge`."""

    def slope_at(step: float) -> float:
        return float(np.vdot(gradient(point + step * direction), direction)) if step else slope

    descent = direction = -gradient(point)
    for _ in range(_MAX_ITERATIONS):
        if np.abs(descent).max() < TOLERANCE:
            break
        slope = -float(np.vdot(descent, direction))
        past_minimum = -2 * slope / (ridge * np.vdot(direction, direction))
        point = point + brentq(slope_at, 0, past_minimum, xtol=1e-300, rtol=1e-3) * direction
        previous, descent = descent, -gradient(point)
        squared_norm = np.vdot(descent, descent)
        direction = descent + squared_norm / np.vdot(previous, previous) * direction
        # Powell's restart, for when the directions have stopped being conjugate.
        if abs(np.vdot(descent, previous)) > 0.2 * squared_norm:
            direction = descent
    return point


def _scale(cells: Cells, pdfs: Floats, known: Bools) -> Floats | None:
    """Iterative proportional scaling. None if no distribution has the known pdfs."""
    scaled = known[:, None] & (pdfs > TOLERANCE)
    ruled_out = np.where(known[:, None] & ~scaled, -np.inf, 0)
    target = np.where(scaled, pdfs, 0)

    def evaluate(scores: Floats) -> tuple[Floats, float]:
        """The marginals, and an upper bound on the entropy of any distribution that matches."""
        marginals, log_total = cells.marginals(scores + ruled_out)
        return marginals, log_total - float(np.vdot(scores, target))

    scores = np.zeros_like(pdfs)
    sweeps: deque[tuple[Floats, Floats]] = deque(maxlen=_ANDERSON_MEMORY)
    marginals, bound = evaluate(scores)
    for _ in range(_MAX_SWEEPS):
        if np.abs(marginals - pdfs)[known].max(initial=0) < 10 * TOLERANCE:
            break
        before, scores = scores, scores.copy()
        for pair in np.flatnonzero(known):
            wanted, present = target[pair, scaled[pair]], marginals[pair, scaled[pair]]
            # Entropy is never negative, so a negative bound proves that nothing matches.
            if bound < -_FEASIBLE or not present.all():
                return None
            scores[pair, scaled[pair]] += np.log(wanted) - np.log(present)
            marginals, bound = evaluate(scores)
        # Convergence is slow near infeasibility, so extrapolate while that lowers the bound.
        sweeps.append((before, scores))
        for step in _anderson_step(np.array(sweeps)), (scores - sweeps[0][0]) / len(sweeps):
            while bound > -_FEASIBLE and (ahead := evaluate(scores + step))[1] < bound - 1e-14:
                scores, step, (marginals, bound) = scores + step, 2 * step, ahead
    if np.abs(marginals - pdfs)[known].max(initial=0) > _FEASIBLE:
        return None
    return np.where(known[:, None], pdfs, marginals)


def _anderson_step(sweeps: Floats) -> Floats:
    """Anderson acceleration's step, from the scores before and after each recent sweep."""
    starts, ends = sweeps.reshape(len(sweeps), 2, -1).swapaxes(0, 1)
    residuals = ends - starts
    mixture = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=1e-8)[0]
    return np.asarray(-mixture @ np.diff(ends, axis=0)).reshape(sweeps.shape[2:])
