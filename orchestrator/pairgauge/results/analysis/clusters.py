"""Average-linkage clustering."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from pairgauge.arrays import Floats, Ints

_MAX_CLUSTERS = 40
_MOST_ORDERED = 400
_NEARLY_BEST = 0.85
_LEAST_GAP = 0.05


def tree(matrix: Floats) -> Floats:
    """A SciPy linkage matrix. Up to 400 leaves are ordered so that neighbours are alike."""
    # Rounded as in the result files, so that ties break alike for an estimate and for its files.
    condensed = squareform(matrix, checks=False).round(6)
    linkage = hierarchy.linkage(condensed, "average")
    if len(matrix) <= _MOST_ORDERED:
        linkage = hierarchy.optimal_leaf_ordering(linkage, condensed)
    return np.asarray(linkage, np.float64)


def cut(linkage: Floats, count: int) -> Ints:
    """Exactly `count` clusters, numbered from 1 in the order of their first items."""
    by_step = linkage.copy()
    by_step[:, 2] = np.arange(1, len(linkage) + 1)  # `fcluster` cannot separate tied heights.
    labels = hierarchy.fcluster(by_step, len(linkage) + 1 - count, "distance")
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[inverse] + 1, dtype=np.int64)


def count_within(linkage: Floats, distance: float) -> int:
    """How many clusters are left once those within `distance` of each other have merged."""
    return 1 + int((linkage[:, 2] > distance).sum())


def natural_count(matrix: Floats, linkage: Floats) -> int:
    """The number of clusters with the best silhouette, or 1 if none is positive.

    The silhouette is biased towards two clusters, so a later peak that is nearly as high wins.
    """
    counts = np.arange(2, min(max(len(matrix) // 2, 2), _MAX_CLUSTERS) + 1)
    scores = np.array([silhouette(matrix, cut(linkage, int(count))) for count in counts])
    if scores.max() <= 0:
        return 1
    rising = np.where(np.diff(scores, prepend=np.inf) > 0, scores, 0)
    return int(counts[rising.argmax()]) if rising.max() >= _NEARLY_BEST * scores.max() else 2


def stand_out(matrix: Floats, labels: Ints, error: float) -> bool:
    """Whether clusters are farther from each other than within, by more than the `error`."""
    members = labels[:, None] == np.unique(labels)
    sizes, inside = members.sum(axis=0), (matrix @ members)[members].sum()
    if len(sizes) == 1:
        return False
    between = (matrix.sum() - inside) / (len(matrix) ** 2 - sizes @ sizes)
    within = inside / (sizes @ (sizes - 1))
    return bool(between - within > max(error, _LEAST_GAP * between))


def silhouette(matrix: Floats, labels: Ints) -> float:
    """The mean silhouette coefficient. Faster than scikit-learn's: see using-distances.md."""
    members = labels[:, None] == np.unique(labels)
    sizes, totals = members.sum(axis=0), matrix @ members
    others = (members @ sizes) - 1
    within = totals[members] / np.maximum(others, 1)
    between = np.where(members, np.inf, totals / sizes).min(axis=1)
    scores = (between - within) / np.maximum(np.maximum(between, within), np.finfo(float).tiny)
    return float(np.where(others > 0, scores, 0).mean())
