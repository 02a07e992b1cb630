"""Which pairs are near: by the draws, or before any answer by the features."""

import numpy as np

from pairgauge.arrays import Floats, Ints, pair_numbers
from pairgauge.estimators.latent.basis import Basis, nearest
from pairgauge.estimators.latent.posterior import Posterior
from pairgauge.settings import NEIGHBOURS

# As many draws are searched as this many pairs allow, within these limits.
SEARCHED_PAIRS, FEWEST_DRAWS, MOST_DRAWS = 2e8, 4, 32
# A pair that is surely near is still worth this much, for the sake of its distance.
SURE_WORTH = 0.1


def stakes(posterior: Posterior, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The pairs that may be among an item's nearest, in order, and how much each matters.

    A pair matters most if it is among them in some draws and not in others.
    """
    n_items, points = posterior.seen.n_items, posterior.run.draws.points
    draws = int(np.clip(SEARCHED_PAIRS / n_items**2, FEWEST_DRAWS, min(MOST_DRAWS, len(points))))
    items, k = np.arange(n_items)[:, None], min(NEIGHBOURS, n_items // 2)
    found = [
        pair_numbers(n_items, items, nearest(one, np.arange(k)))
        for one in rng.choice(points, draws, replace=False)
    ]
    pairs, times = np.unique(found, return_counts=True)
    share = times / (2 * draws)
    return pairs, share * (1 - share + SURE_WORTH)


def first_pairs(basis: Basis, count: int, rng: np.random.Generator) -> Ints:
    """Before any answer: each item in turn with another that the features put near it."""
    assert basis.features is not None
    known = np.flatnonzero(basis.features.known)
    most = count // len(known) + 1
    ranks = np.unique(np.geomspace(1, len(known) - 1, 4 * most).astype(int) - 1)
    partners = rng.permuted(nearest(basis.components[known], ranks), axis=1)
    order = rng.permutation(len(known))
    pairs = pair_numbers(len(basis.components), known[order, None], known[partners[order]]).T
    return pairs.ravel()[np.sort(np.unique(pairs, return_index=True)[1])][:count]
