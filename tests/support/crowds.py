"""Simulated raters with a manner or a view of their own, for a plain Study."""

import numpy as np
from scipy.spatial.distance import pdist

from pairgauge import Study
from pairgauge.arrays import pair_items

N_ITEMS = 16


def view(seed):
    distances = pdist(np.random.default_rng(seed).random((N_ITEMS, 2)))
    return distances / distances.max()


def ratings(manners, each=60, noise=0.1, seed=0):
    """A manner is the seed of a view, or "random", "constant" or "reversed". Raters are numbers."""
    rng, rows = np.random.default_rng(seed), []
    for rater, manner in enumerate(manners):
        truth = view(0 if isinstance(manner, str) else manner)
        pairs = rng.choice(len(truth), each, replace=False)
        # Sincere raters differ in how they use the scale.
        values = truth[pairs] ** rng.uniform(0.6, 1.5) + rng.normal(0, noise, each)
        values = {
            "random": rng.random(each),
            "constant": np.full(each, 0.7),
            "reversed": 1 - values,
        }.get(manner, values)
        rows += zip([rater] * each, *pair_items(N_ITEMS, pairs), values.clip(0, 1), strict=True)
    return rows


def study_of(rows, estimator="tri-exp", **options):
    study = Study(range(N_ITEMS), high="different", estimator=estimator, **options)
    study.tell(rows)
    return study
