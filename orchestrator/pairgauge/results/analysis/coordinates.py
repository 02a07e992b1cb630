"""Metric multidimensional scaling (MDS): classical MDS, refined by SMACOF.

docs/benchmarks/maps.md compares this with scikit-learn's.
"""

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform

from pairgauge.arrays import Floats, Ints

_MIN_ITERATIONS, _MAX_ITERATIONS = 10, 300
_MAX_OPERATIONS = 300_000_000
_SPACING_RANK = 3
_TOLERANCE = 1e-5
_OVERSAMPLING = 20
_POWER_ITERATIONS = 6


def embed(matrix: Floats, dimensions: int) -> Floats:
    """A row of coordinates for each item, found by minimising the stress."""
    points = classical_mds(matrix, dimensions)
    for _ in range(iteration_limit(matrix)):
        ratios = cdist(points, points)
        np.divide(matrix, ratios, out=ratios, where=ratios > 0)
        previous = points
        # The Guttman transform.
        points = (ratios.sum(axis=1, keepdims=True) * points - ratios @ points) / len(points)
        if np.abs(points - previous).max() < _TOLERANCE:
            break
    return principal_axes(points)


def place(profiles: Floats, placed: Ints, points: Floats) -> Floats:
    """Coordinates for all items, given the `points` of those that are `placed`.

    `profiles` are the items' distances from some landmarks. Each item goes beside the placed one
    whose profile is most like its own. Minimising each one's stress would pile them into false
    clusters, since they would not repel each other.
    """
    known = profiles[placed]
    alike = ((known**2).sum(axis=1) / 2 - profiles @ known.T).argmin(axis=1)
    spacing = np.partition(cdist(points, points), _SPACING_RANK)[:, _SPACING_RANK, None]
    scatter = np.random.default_rng(0).uniform(-1, 1, (len(profiles), points.shape[1]))
    every = points[alike] + spacing[alike] * scatter
    every[placed] = points
    return np.asarray(every)


def iteration_limit(matrix: Floats) -> int:
    """Fewer SMACOF iterations for a larger matrix, to bound the time."""
    return int(np.clip(_MAX_OPERATIONS // matrix.size, _MIN_ITERATIONS, _MAX_ITERATIONS))


def principal_axes(points: Floats) -> Floats:
    """Centre the points and rotate them to their principal axes, with a fixed choice of signs."""
    points = points - points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False).Vh.T
    farthest = points[np.abs(points).argmax(axis=0), np.arange(points.shape[1])]
    return np.asarray(points * np.where(farthest < 0, -1, 1), dtype=np.float64)


def stress(matrix: Floats, points: Floats) -> float:
    """Normalised stress: the norm of the residuals over the norm of the distances."""
    condensed = squareform(matrix, checks=False)
    size = np.linalg.norm(condensed)
    return float(np.linalg.norm(pdist(points) - condensed) / size) if size else 0.0


def classical_mds(matrix: Floats, dimensions: int) -> Floats:
    """By randomised subspace iteration, which is O(n²) where a full decomposition is O(n³)."""
    gram = matrix**2
    gram *= -0.5
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    shape = len(matrix), min(len(matrix), dimensions + _OVERSAMPLING)
    basis = np.random.default_rng(0).standard_normal(shape)
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(gram @ basis).Q
    values, vectors = np.linalg.eigh(basis.T @ gram @ basis)
    leading = slice(-1, -dimensions - 1, -1)
    return np.asarray(basis @ vectors[:, leading] * np.sqrt(values[leading].clip(0)), np.float64)
