"""t-SNE in two dimensions, with exact gradients.

docs/benchmarks/maps.md compares this with scikit-learn's.
"""

import numpy as np

from pairgauge.arrays import Floats, Singles
from pairgauge.results.analysis.coordinates import principal_axes

MAX_ITEMS = 3_000
_PERPLEXITY = 30
_BISECTIONS = 25
_ITERATIONS, _EARLY_ITERATIONS = 250, 50
_EXAGGERATION = 4
_MOMENTUM = 0.8
_BLOCK_ROWS = 64


def lay_out(matrix: Floats, start: Floats) -> Floats:
    """The t-SNE embedding of a distance matrix, initialised at the 2-D points `start`."""
    affinity = _affinities(matrix).astype(np.float32)
    points = (start / (start.std() or 1)).astype(np.float32)
    velocity, gain = np.zeros_like(points), np.ones_like(points)
    for step in range(_ITERATIONS):
        attraction, repulsion = _forces(points, affinity)
        force = (_EXAGGERATION if step < _EARLY_ITERATIONS else 1) * attraction - repulsion
        gain = np.where(force * velocity > 0, gain + 0.2, gain * 0.8).clip(0.01)
        velocity = _MOMENTUM * velocity + len(points) / _EXAGGERATION * gain * force
        points += velocity
    return principal_axes(points.astype(np.float64))


def _forces(points: Singles, affinity: Singles) -> tuple[Singles, Singles]:
    """Attraction and repulsion, a few rows at a time so that the work stays in the cache."""
    ones, squares = np.ones((len(points), 1), np.float32), (points**2).sum(axis=1, keepdims=True)
    left, right = np.hstack([-2 * points, 1 + squares, ones]), np.hstack([points, ones, squares])
    sums = np.empty((2, *right.shape), np.float32)
    total = -float(len(points))  # Excludes the kernel's diagonal, which is all ones.
    for start in range(0, len(points), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        kernel = 1 / (left[rows] @ right.T)
        total += float(kernel.sum())
        sums[0, rows] = (affinity[rows] * kernel) @ right
        sums[1, rows] = (kernel * kernel) @ right
    attraction, repulsion = sums[..., :2] - sums[..., 2:3] * points
    return attraction, repulsion / total


def _affinities(matrix: Floats) -> Floats:
    """The joint probabilities P. Bisection finds the precision that gives each row's perplexity."""
    n_items = len(matrix)
    perplexity = min(_PERPLEXITY, max(n_items / 4, 1.5))
    squares = matrix**2 + np.diag(np.full(n_items, np.inf))
    neighbours = np.argsort(squares, axis=1)[:, : min(n_items - 1, int(3 * perplexity))]
    squares = np.take_along_axis(squares, neighbours, axis=1)
    squares -= squares[:, :1].copy()
    log_precision = np.zeros((n_items, 1))
    for step in 8 / 2 ** np.arange(_BISECTIONS):
        logits = -np.exp(log_precision) * squares
        total = np.exp(logits).sum(axis=1, keepdims=True)
        conditional = np.exp(logits) / total
        entropy = np.log(total) - (conditional * logits).sum(axis=1, keepdims=True)
        log_precision += np.where(entropy > np.log(perplexity), step, -step)
    affinity = np.zeros_like(matrix)
    np.put_along_axis(affinity, neighbours, conditional, axis=1)
    return (affinity + affinity.T) / (2 * n_items)
