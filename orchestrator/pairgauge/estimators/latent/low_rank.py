"""Averaging with a low-rank matrix completion, for small studies with few answers.

There the posterior is mostly prior, and an average of two unlike guesses beats either.
"""

import numpy as np
from scipy.spatial.distance import squareform

from pairgauge.arrays import Floats
from pairgauge.estimators.latent.observations import Observations

# With more items, so few answers cover too little of the matrix to complete it.
MOST_ITEMS = 64
FADES_OVER_ANSWERS_PER_ITEM = (4, 8)
# The fixed penalty suits strong structure, which shows as widely spread answers.
EARNED_OVER_SPREAD = (0.24, 0.36)
MOST_WEIGHT = 0.7
PENALTY, ITERATIONS = 0.9, 40


def blend_with_completion(
    seen: Observations, sincerity: Floats, mean: Floats, variance: Floats
) -> Floats:
    """`mean`, moved towards the completion by the share of the variance that is unexplained."""
    fade = np.interp(len(seen) / seen.n_items, FADES_OVER_ANSWERS_PER_ITEM, (1, 0))
    if seen.exact or seen.n_items > MOST_ITEMS or not fade:
        return mean
    unexplained = variance.mean() / (variance.mean() + mean.var() + 1e-12)
    merit = np.interp(seen.value.std(), EARNED_OVER_SPREAD, (0, 1))
    weight = float(fade * merit * min(unexplained, MOST_WEIGHT))
    return mean + weight * (_complete(seen, sincerity[seen.rater], mean) - mean)


def _complete(seen: Observations, trust: Floats, mean: Floats) -> Floats:
    """Soft-impute: fill the gaps, shrink the eigenvalues, and repeat."""
    level, pairs = mean.mean(), seen.pairs[seen.slot]
    counts = np.bincount(pairs, trust, len(mean))
    given = squareform(np.bincount(pairs, trust * seen.value, len(mean)) / (counts + 1e-9)) - level
    known = squareform(counts.clip(0, 1)) + np.eye(seen.n_items)
    filled = np.zeros_like(given)
    for _ in range(ITERATIONS):
        spectrum, basis = np.linalg.eigh(filled + known * (given - filled))
        filled = basis * (spectrum - spectrum.clip(-PENALTY, PENALTY)) @ basis.T
    return np.asarray(squareform(level + filled, checks=False)).clip(0, 1)
