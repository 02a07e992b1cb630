"""Points whose distances match a matrix: classical scaling, refined by SMACOF."""

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform

from pairgauge.arrays import Floats

_FEWEST_STEPS, _MOST_STEPS = 10, 300
_WORK = 300_000_000
_SETTLED = 1e-5
_SPARE_DIRECTIONS = 20
_POWER_STEPS = 6


def embed(matrix: Floats, dimensions: int) -> Floats:
    points = _classical(matrix, dimensions)
    for _ in range(int(np.clip(_WORK // matrix.size, _FEWEST_STEPS, _MOST_STEPS))):
        pull = cdist(points, points)
        np.divide(matrix, pull, out=pull, where=pull > 0)
        before = points
        points = (pull.sum(axis=1, keepdims=True) * points - pull @ points) / len(points)
        if np.abs(points - before).max() < _SETTLED:
            break
    return upright(points)


def upright(points: Floats) -> Floats:
    """Centred, and turned so that the first axis has the widest spread."""
    points = points - points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False).Vh.T
    farthest = points[np.abs(points).argmax(axis=0), np.arange(points.shape[1])]
    return np.asarray(points * np.where(farthest < 0, -1, 1), dtype=np.float64)


def stress(matrix: Floats, points: Floats) -> float:
    """The root-sum-square misfit as a share of the distances: zero for a perfect map."""
    wanted = squareform(matrix, checks=False)
    size = np.linalg.norm(wanted)
    return float(np.linalg.norm(pdist(points) - wanted) / size) if size else 0.0


def _classical(matrix: Floats, dimensions: int) -> Floats:
    """By subspace iteration, which takes n² steps where a full decomposition takes n³."""
    products = matrix**2
    products *= -0.5
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    shape = len(matrix), min(len(matrix), dimensions + _SPARE_DIRECTIONS)
    basis = np.random.default_rng(0).standard_normal(shape)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(products @ basis).Q
    values, vectors = np.linalg.eigh(basis.T @ products @ basis)
    widest = slice(-1, -dimensions - 1, -1)
    return np.asarray(basis @ vectors[:, widest] * np.sqrt(values[widest].clip(0)), np.float64)
