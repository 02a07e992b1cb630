"""A flat map that keeps neighbours together, at the cost of long distances: exact t-SNE."""

import numpy as np

from pairgauge.analysis.coordinates import upright
from pairgauge.arrays import Floats, Singles

MAX_ITEMS = 3_000
_PERPLEXITY = 30
_BISECTIONS = 25
_STEPS, _EARLY_STEPS = 250, 50
_EXAGGERATION = 4
_MOMENTUM = 0.8
_ROWS_AT_ONCE = 64


def lay_out(matrix: Floats, start: Floats) -> Floats:
    """Refine the flat points `start`."""
    affinity = _affinities(matrix).astype(np.float32)
    points = (start / (start.std() or 1)).astype(np.float32)
    velocity, gain = np.zeros_like(points), np.ones_like(points)
    for step in range(_STEPS):
        pull, push = _forces(points, affinity)
        force = (_EXAGGERATION if step < _EARLY_STEPS else 1) * pull - push
        gain = np.where(force * velocity > 0, gain + 0.2, gain * 0.8).clip(0.01)
        velocity = _MOMENTUM * velocity + len(points) / _EXAGGERATION * gain * force
        points += velocity
    return upright(points.astype(np.float64))


def _forces(points: Singles, affinity: Singles) -> tuple[Singles, Singles]:
    """Attraction and repulsion, a few rows at a time so that the work stays in the cache."""
    ones, squares = np.ones((len(points), 1), np.float32), (points**2).sum(axis=1, keepdims=True)
    left, right = np.hstack([-2 * points, 1 + squares, ones]), np.hstack([points, ones, squares])
    pull, push = np.empty_like(right), np.empty_like(right)
    total = -float(len(points))  # An item's closeness to itself does not count.
    for start in range(0, len(points), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        closeness = 1 / (left[rows] @ right.T)
        total += float(closeness.sum())
        pull[rows] = (affinity[rows] * closeness) @ right
        push[rows] = (closeness * closeness) @ right
    return pull[:, :2] - pull[:, 2:3] * points, (push[:, :2] - push[:, 2:3] * points) / total


def _affinities(matrix: Floats) -> Floats:
    """Each item shares its attention among about `perplexity` neighbours."""
    n_items = len(matrix)
    perplexity = min(_PERPLEXITY, max(n_items / 4, 1.5))
    squares = matrix**2 + np.diag(np.full(n_items, np.inf))
    near = np.argsort(squares, axis=1)[:, : min(n_items - 1, int(3 * perplexity))]
    squares = np.take_along_axis(squares, near, axis=1)
    squares -= squares[:, :1].copy()
    log_sharpness = np.zeros((n_items, 1))
    for stride in 8 / 2 ** np.arange(_BISECTIONS):
        logits = -np.exp(log_sharpness) * squares
        total = np.exp(logits).sum(axis=1, keepdims=True)
        shares = np.exp(logits) / total
        entropy = np.log(total) - (shares * logits).sum(axis=1, keepdims=True)
        log_sharpness += np.where(entropy > np.log(perplexity), stride, -stride)
    affinity = np.zeros_like(matrix)
    np.put_along_axis(affinity, near, shares, axis=1)
    return (affinity + affinity.T) / (2 * n_items)
