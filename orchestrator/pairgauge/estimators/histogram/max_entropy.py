"""LS-MaxEnt-CG and MaxEnt-IPS, the solvers for the joint distribution of all pairs.

At either optimum, the log of a cell's weight is a sum of one score for each known pair's bucket.
So both search among those few scores, not among millions of weights.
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
_MOST_STEPS = 20_000
_MOST_SWEEPS = 1_000
_MEMORY = 8
# Answers that scaling has matched this closely by its last sweep count as consistent.
_NEAR_ENOUGH = 1e-4


@dataclass(frozen=True)
class LeastSquares:
    """LS-MaxEnt-CG: minimises weight * |AW - b|² + (1 - weight) * Σ w log w."""

    cells: Cells
    weight: float

    def estimate(self, pdfs: Floats, known: Bools) -> Floats:
        ridge = (1 - self.weight) / (2 * self.weight)

        def dual_gradient(scores: Floats) -> Floats:
            misfit = self.cells.marginals(scores)[0] - pdfs
            return np.where(known[:, None], misfit + ridge * scores, 0)

        scores = _fletcher_reeves(dual_gradient, np.zeros_like(pdfs), ridge)
        return np.where(known[:, None], pdfs, self.cells.marginals(scores)[0])

    def work(self, n_known: int) -> float:
        return float(self.cells.work * 40 / np.sqrt(1 - self.weight))


@dataclass(frozen=True)
class Scaling:
    """MaxEnt-IPS: the distribution of most entropy whose marginals are the known pdfs."""

    nearest: LeastSquares

    def match(self, pdfs: Floats, known: Bools) -> Floats | None:
        """Every pair's pdf, or None if the known ones conflict."""
        return _scale(self.nearest.cells, pdfs, known)

    def estimate(self, pdfs: Floats, known: Bools) -> Floats:
        """For the look-ahead, whose anticipated answers may conflict when the real ones do not."""
        matched = self.match(pdfs, known)
        return self.nearest.estimate(pdfs, known) if matched is None else matched

    def work(self, n_known: int) -> float:
        return self.nearest.work(n_known) + self.nearest.cells.work * 15 * n_known


def conflicting_items(n_items: int, relaxation: float, pdfs: Floats, known: Bools) -> Sequence[int]:
    """Where conflicting pdfs conflict: a triangle, or else items of which none can be left out."""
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
    """Minimise a function whose curvature is at least `ridge` in every direction."""

    def slope_at(step: float) -> float:
        return float(np.vdot(gradient(point + step * direction), direction)) if step else slope

    downhill = direction = -gradient(point)
    for _ in range(_MOST_STEPS):
        if np.abs(downhill).max() < TOLERANCE:
            break
        slope = -float(np.vdot(downhill, direction))
        past_minimum = -2 * slope / (ridge * np.vdot(direction, direction))
        point = point + brentq(slope_at, 0, past_minimum, xtol=1e-300, rtol=1e-3) * direction
        previous, downhill = downhill, -gradient(point)
        steepness = np.vdot(downhill, downhill)
        direction = downhill + steepness / np.vdot(previous, previous) * direction
        # Powell's restart, for when the directions have stopped being conjugate.
        if abs(np.vdot(downhill, previous)) > 0.2 * steepness:
            direction = downhill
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
    sweeps: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    marginals, bound = evaluate(scores)
    for _ in range(_MOST_SWEEPS):
        if np.abs(marginals - pdfs)[known].max(initial=0) < 10 * TOLERANCE:
            break
        before, scores = scores, scores.copy()
        for pair in np.flatnonzero(known):
            wanted, present = target[pair, scaled[pair]], marginals[pair, scaled[pair]]
            # Entropy is never negative, so a negative bound proves that nothing matches.
            if bound < -_NEAR_ENOUGH or not present.all():
                return None
            scores[pair, scaled[pair]] += np.log(wanted) - np.log(present)
            marginals, bound = evaluate(scores)
        # Plain scaling crawls at the edge of conflict, so leap ahead for as long as that helps.
        sweeps.append((before, scores))
        for leap in _anderson_leap(np.array(sweeps)), (scores - sweeps[0][0]) / len(sweeps):
            while bound > -_NEAR_ENOUGH and (ahead := evaluate(scores + leap))[1] < bound - 1e-14:
                scores, leap, (marginals, bound) = scores + leap, 2 * leap, ahead
    if np.abs(marginals - pdfs)[known].max(initial=0) > _NEAR_ENOUGH:
        return None
    return np.where(known[:, None], pdfs, marginals)


def _anderson_leap(sweeps: Floats) -> Floats:
    """From the last sweep's end to where recent sweeps, each a start and an end, are heading."""
    starts, ends = sweeps.reshape(len(sweeps), 2, -1).swapaxes(0, 1)
    moves = ends - starts
    mixture = np.linalg.lstsq(np.diff(moves, axis=0).T, moves[-1], rcond=1e-8)[0]
    return np.asarray(-mixture @ np.diff(ends, axis=0)).reshape(sweeps.shape[2:])
