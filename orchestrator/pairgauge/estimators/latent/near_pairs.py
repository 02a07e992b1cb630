"""Which pairs may be among an item's nearest."""

import numpy as np

from pairgauge.arrays import Floats, Ints, pair_numbers
from pairgauge.estimators.latent.basis import nearest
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
