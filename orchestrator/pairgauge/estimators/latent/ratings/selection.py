"""Choosing the questions whose answers would lower the variance of all pairs most.

An answer about a pair also teaches about the other pairs of its two items, as far as they vary
together across the posterior draws. Each choice is treated as answered before the next is made.
"""

import numpy as np

from pairgauge.arrays import Floats, Ints, largest, pair_items, pair_numbers, slots
from pairgauge.estimators.even_spread import spread_evenly
from pairgauge.estimators.latent.near_pairs import stakes
from pairgauge.estimators.latent.opening import with_pivots
from pairgauge.estimators.latent.ratings.posterior import RatingPosterior
from pairgauge.estimators.latent.ratings.repeats import plan_repeats, with_repeats
from pairgauge.estimators.overall import least_certain
from pairgauge.settings import Over

# Covariances take memory cubic in the items, so large studies are planned a block at a time.
BLOCK_ITEMS = 160
FEWEST_PER_BLOCK = 40
# Planning further ahead than this many answers a pair only repeats itself.
PLANNED_PER_PAIR = 4
COVARIANCE_KEPT = 0.9
# The model removes raters' effects from an answer, which leaves about this much of its variance.
NOISE_LEFT = 0.5
# What an answer teaches reaches further than the pairs of its own two items.
SPILL = 1.5
JITTER = 0.15
ITEMS_PER_CHOICE = 4
GOOD_ENOUGH = 0.3
# How uncertain an item is, is judged from its pairs with this many others.
PARTNERS = 24
# With `over="neighbours"`, how much a pair matters that no draw has among the nearest.
FAR_STAKE = 0.002
TINY = 1e-9


def choose(
    posterior: RatingPosterior,
    over: Over,
    count: int,
    pending: Ints,
    copies: int,
    rng: np.random.Generator,
) -> Ints:
    """Exactly `count` pairs, most useful first, each of which will get `copies` answers."""
    seen = posterior.seen
    depths = np.empty(0, np.int64)
    if not seen.exact and copies == 1:
        repeated = len(seen) - len(seen.pairs) + np.count_nonzero(slots(seen.pairs, pending) >= 0)
        depths = plan_repeats(seen.n_items, count, len(seen) + len(pending), int(repeated), rng)
    count -= depths.sum()

    chosen = np.empty(0, np.int64)
    if seen.basis.features is None:
        chosen = with_pivots(seen.n_items, count, np.append(seen.pairs, pending), rng)
    if len(chosen) < count:
        # The draws have not seen the latest answers, so to them those are still to come.
        late = seen.pairs[seen.slot[seen.row >= posterior.run.n_answers]]
        pending = np.concatenate([pending, late, chosen.repeat(copies)])
        rest = _in_blocks(posterior, over, count - len(chosen), pending, copies, rng)
        chosen = np.append(chosen, rest)

    # An answer that the model did not expect is either noise or news, and a repeat says which.
    surprise = (
        posterior.rater_effects.unexplained**2 * posterior.rater_effects.sincerity[seen.rater]
    )
    weights = (surprise + surprise.mean() + TINY) / np.bincount(seen.slot)[seen.slot] ** 2
    return with_repeats(chosen, depths, seen.pairs[seen.slot], weights, rng)


def _in_blocks(
    posterior: RatingPosterior,
    over: Over,
    count: int,
    pending: Ints,
    copies: int,
    rng: np.random.Generator,
) -> Ints:
    seen, chosen, ranks = posterior.seen, np.empty(0, np.int64), []
    blocks = _blocks(posterior, over, count, pending, rng)
    near = stakes(posterior, rng) if over == "neighbours" else None
    for items, share in zip(blocks, np.array_split(np.arange(count), len(blocks)), strict=True):
        planner = _Planner(posterior, np.sort(items), over, near)
        planner.expect(pending, 1)
        planner.expect(chosen, copies)
        picks = planner.pick(len(share), copies, rng)
        chosen = np.append(chosen, picks)
        ranks.append(np.arange(len(picks)))
    chosen = chosen[np.argsort(np.concatenate(ranks), kind="stable")]
    if len(chosen) < count:
        asked = np.concatenate([seen.pairs[seen.slot], pending, np.repeat(chosen, copies)])
        chosen = np.append(chosen, spread_evenly(seen.n_items, count - len(chosen), asked, rng))
    return chosen


def _blocks(
    posterior: RatingPosterior, over: Over, count: int, pending: Ints, rng: np.random.Generator
) -> list[Ints]:
    """Sets of items to plan within: those in most need, then neighbourhoods and random sets."""
    n_items = posterior.seen.n_items
    if n_items <= BLOCK_ITEMS:
        return [np.arange(n_items)]
    one, other = rng.choice(posterior.run.draws.points, 2).astype(float)
    near = _neighbourhoods(one, np.arange(n_items), rng)
    mixed = np.array_split(rng.permutation(n_items), len(near))
    if over == "neighbours":
        mixed = _neighbourhoods(other, np.arange(n_items), rng)
    blocks = [
        block for k in rng.permutation(len(near)) for block in (near[k], mixed[k % len(mixed)])
    ]
    blocks = [blocks[k] for k in np.roll(np.arange(len(blocks)), rng.integers(2))]
    blocks.insert(0, np.union1d(_neediest(posterior, over, pending, rng), blocks[-1][::2]))
    return blocks[: max(1, count // FEWEST_PER_BLOCK)]


def _neediest(
    posterior: RatingPosterior, over: Over, pending: Ints, rng: np.random.Generator
) -> Ints:
    """The items with the fewest answers, and those with the most uncertain pairs."""
    n_items, some = posterior.seen.n_items, BLOCK_ITEMS // 4
    answered = posterior.seen.per_item()
    expected = answered + np.bincount(np.append(*pair_items(n_items, pending)), minlength=n_items)
    fewest = largest(rng.random(n_items) - expected, some)
    if over == "max":
        doubted = least_certain(lambda pairs: posterior.moments(pairs).variance, n_items, some)
        return np.union1d(fewest, pair_items(n_items, doubted))
    items = np.arange(n_items).repeat(PARTNERS)
    partners = (items + rng.integers(1, n_items, len(items))) % n_items
    variance = posterior.moments(pair_numbers(n_items, items, partners)).shared
    need = variance.reshape(n_items, PARTNERS).mean(axis=1) * (answered + 1) / (expected + 1)
    return np.union1d(fewest, largest(need, some))


def _neighbourhoods(points: Floats, items: Ints, rng: np.random.Generator) -> list[Ints]:
    if len(items) <= BLOCK_ITEMS:
        return [items]
    one, other = points[rng.choice(items, 2, replace=False)]
    halves = np.array_split(items[np.argsort(points[items] @ (one - other))], 2)
    return [block for half in halves for block in _neighbourhoods(points, half, rng)]


class _Planner:
    """For each item of a block, the covariance among its pairs with the block's other items."""

    def __init__(
        self, posterior: RatingPosterior, items: Ints, over: Over, near: tuple[Ints, Floats] | None
    ) -> None:
        self._size, self._over = len(items), over
        self._first, self._second = first, second = np.triu_indices(len(items), 1)
        self._pairs = pair_numbers(posterior.seen.n_items, items[first], items[second])
        moments, means = posterior.moments(self._pairs), posterior.deviations(self._pairs)
        self._stake = np.ones((len(items), len(items)), np.float32)
        if near is not None:
            stake = np.append(near[1], 0)[slots(near[0], self._pairs)] + FAR_STAKE
            self._stake[first, second] = self._stake[second, first] = stake
        self._noise = NOISE_LEFT * moments.noise + TINY
        deviations = np.zeros((len(items), len(items), len(means)), np.float32)
        deviations[first, second] = deviations[second, first] = means.T
        self._covariance = deviations @ deviations.transpose(0, 2, 1)
        # Chance inflates covariances that come from few draws.
        self._covariance *= COVARIANCE_KEPT / len(means)
        variance = moments.shared + moments.private
        self._covariance[first, second, second] = self._covariance[second, first, first] = variance

    def expect(self, pairs: Ints, copies: int) -> None:
        inside, times = np.unique(pairs[np.isin(pairs, self._pairs)], return_counts=True)
        for place, repeats in zip(np.searchsorted(self._pairs, inside), times, strict=True):
            self._absorb(place, repeats * copies)

    def pick(self, count: int, copies: int, rng: np.random.Generator) -> Ints:
        """Up to `count` pairs; fewer if more would teach nothing."""
        wanted = min(count, PLANNED_PER_PAIR * len(self._pairs))
        places: list[int] = []
        while len(places) < wanted and (worth := self._worth(copies)).any():
            worth *= np.exp(JITTER * rng.standard_normal(len(worth)))
            # Pairs that share no item hardly affect each other's worth, so take several at once.
            free = np.ones(self._size, bool)
            enough = min(wanted, len(places) + max(1, self._size // ITEMS_PER_CHOICE))
            good = GOOD_ENOUGH * worth.max()
            for place in np.argsort(-worth)[: 8 * self._size]:
                if len(places) == enough or worth[place] < good:
                    break
                if free[self._first[place]] and free[self._second[place]]:
                    free[self._first[place]] = free[self._second[place]] = False
                    places.append(place)
                    self._absorb(place, copies)
        return self._pairs[np.array(places, dtype=np.int64)]

    def _worth(self, copies: int) -> Floats:
        """How much an answer to each pair would lower the summed, or the largest, variances."""
        first, second, covariance = self._first, self._second, self._covariance
        by_item = np.einsum("ijj->ij", covariance).clip(0)
        variance = np.minimum(by_item[first, second], by_item[second, first]).astype(float)
        stake = self._stake
        if self._over == "max":
            stake[first, second] = stake[second, first] = (variance / (variance.max() + TINY)) ** 4
        reach = (covariance**2 @ stake[:, :, None])[:, :, 0]
        others = (reach - stake * by_item**2).clip(0) / (by_item + TINY)
        spill = SPILL * (others[first, second] + others[second, first])
        worth = (stake[first, second] * variance + spill) * variance
        return np.where(variance > 2 * TINY, worth / (variance + self._noise / copies), 0)

    def _absorb(self, place: int, copies: int) -> None:
        one, other = self._first[place], self._second[place]
        for item, partner in ((one, other), (other, one)):
            column = self._covariance[item, partner]
            gain = column / np.float32(max(column[partner], 0) + self._noise[place] / copies)
            self._covariance[item] -= column[:, None] * gain
