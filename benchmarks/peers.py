"""General methods that fill a distance matrix from ratings of random pairs."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from pairgauge.arrays import Floats, Ints, pair_count

PRIOR_ANSWERS = (0.0, 0.25, 1.0, 4.0)
PENALTIES = (0.05, 0.15, 0.3, 0.6, 1.0, 1.6)
DIMENSIONS = (2, 3, 5, 8)
OFFSET_PRIOR_ANSWERS = 4


def tabulate(n_items: int, pairs: Ints, values: Floats, prior: float = 0) -> tuple[Floats, Floats]:
    """Square tables of pair means, shrunk towards the overall mean, and of answer counts."""
    counts = np.bincount(pairs, minlength=pair_count(n_items)).astype(float)
    excess = np.bincount(pairs, values - values.mean(), len(counts))
    return squareform(values.mean() + excess / (counts + prior).clip(1e-9)), squareform(counts)


def soft_impute(means: Floats, counts: Floats, penalty: float) -> Floats:
    """Fills the gaps from the matrix with its eigenvalues shrunk, sixty times over."""
    level = np.average(means, weights=counts)
    missing = counts + np.eye(len(counts)) == 0
    table = np.where(missing, 0, means - level)
    for _ in range(60):
        spectrum, basis = np.linalg.eigh(table)
        low_rank = basis * (spectrum - spectrum.clip(-penalty, penalty)) @ basis.T
        table[missing] = low_rank[missing]
    return np.asarray(squareform(level + low_rank, checks=False))


def smacof(means: Floats, counts: Floats, dimensions: int) -> Floats:
    """Weighted metric scaling: 150 Guttman transforms, from the classical solution."""
    squares = means**2
    gram = (squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares.mean() - squares) / 2
    spectrum, basis = np.linalg.eigh(gram)
    points = (basis * np.sqrt(abs(spectrum)))[:, -dimensions:]
    solver = np.linalg.pinv(_laplacian(counts), hermitian=True)
    for _ in range(150):
        stretch = means / squareform(pdist(points)).clip(1e-9)
        points = solver @ (_laplacian(counts * stretch) @ points)
    return np.asarray(pdist(points))


def iterative_imputer(n_items: int, pairs: Ints, raters: Ints, values: Floats) -> Iterator[Floats]:
    """scikit-learn's IterativeImputer, which regresses each item's column on the others."""
    for ratings in _versions(raters, values):
        means, counts = tabulate(n_items, pairs, ratings)
        means[counts + np.eye(n_items) == 0] = np.nan
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            filled = IterativeImputer(max_iter=3, skip_complete=True).fit_transform(means)
        yield squareform((filled + filled.T) / 2, checks=False).clip(0, 1)


def general_methods(n_items: int, pairs: Ints, raters: Ints, values: Floats) -> Iterator[Floats]:
    """Pair means, soft-impute and SMACOF, at every setting, in a fixed order."""
    for ratings in _versions(raters, values):
        means, counts = tabulate(n_items, pairs, ratings)
        estimates = [
            *(squareform(tabulate(n_items, pairs, ratings, prior)[0]) for prior in PRIOR_ANSWERS),
            *(soft_impute(means, counts, penalty) for penalty in PENALTIES),
            *(smacof(means, counts, dimensions) for dimensions in DIMENSIONS),
        ]
        yield from (estimate.clip(0, 1) for estimate in estimates)


def _versions(raters: Ints, values: Floats) -> tuple[Floats, Floats]:
    """The answers as given, and with each rater's offset taken off."""
    offsets = np.bincount(raters, values - values.mean()) / (
        np.bincount(raters) + OFFSET_PRIOR_ANSWERS
    )
    return values, values - offsets[raters]


def _laplacian(weights: Floats) -> Floats:
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)
