"""The first pairs of a study, before its answers can say which would teach most."""

import numpy as np

from pairgauge.arrays import Ints, pair_items, pair_numbers
from pairgauge.estimators.latent.basis import Basis, nearest
from pairgauge.settings import NEIGHBOURS, Over

# Random pairs are nearly all far apart, which says little about the features. These shares are not.
NEAR_SHARE, NEIGHBOURS_SHARE = 0.5, 0.8
# In a smaller study, random pairs show the structure as soon as pivots do.
FEWEST_ITEMS_FOR_PIVOTS = 160
PIVOTS, OPENING_ANSWERS = 8, 4
# A wrong map can fit the pivots' pairs alone. The other pairs show that.
PIVOT_SHARE = 0.7


def near_in_features(basis: Basis, over: Over, count: int, rng: np.random.Generator) -> Ints:
    """Part of `count` first questions: each item in turn with one that the features put near it."""
    assert basis.features is not None
    known = np.flatnonzero(basis.features.known)
    count = int(count * (NEIGHBOURS_SHARE if over == "neighbours" else NEAR_SHARE))
    most = count // len(known) + 1
    ranks = np.unique(np.geomspace(1, len(known) - 1, 4 * most).astype(int) - 1)
    if over == "neighbours":
        ranks = np.arange(min(len(known) - 1, max(2 * most, 3 * NEIGHBOURS // 2)))
    partners = rng.permuted(nearest(basis.components[known], ranks), axis=1)
    order = rng.permutation(len(known))
    pairs = pair_numbers(len(basis.components), known[order, None], known[partners[order]]).T
    return pairs.ravel()[np.sort(np.unique(pairs, return_index=True)[1])][:count]


def with_pivots(n_items: int, count: int, asked: Ints, rng: np.random.Generator) -> Ints:
    """Part of `count` questions, early in a large study: each item with one of a few *pivots*.

    A few random pairs an item show no structure, because each item has different partners.
    Distances from the same pivots are rough coordinates at once.
    """
    asked = np.unique(asked)
    count = min(count, OPENING_ANSWERS * n_items - len(asked))
    if n_items <= FEWEST_ITEMS_FOR_PIVOTS or count <= 0:
        return np.empty(0, np.int64)
    count = int(PIVOT_SHARE * count + rng.random())
    shares = np.bincount(np.append(*pair_items(n_items, asked)), minlength=n_items)
    order = np.argsort(shares + rng.random(n_items))
    pivots, others = order[-PIVOTS:], order[:-PIVOTS]
    among = pair_numbers(n_items, *pivots[np.array(np.triu_indices(PIVOTS, 1))])
    spokes = rng.permuted(pair_numbers(n_items, others[:, None], pivots), axis=1)
    is_new = ~np.isin(spokes, asked)
    turn = shares[others, None] + is_new.cumsum(axis=1)
    spokes = spokes[is_new][np.argsort(turn[is_new], kind="stable")]
    after_first_turn = np.clip(n_items - len(asked), 0, len(spokes))
    return np.insert(spokes, after_first_turn, among[~np.isin(among, asked)])[:count]
