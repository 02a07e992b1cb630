"""Choosing the triples whose answers would lower the variance of all pairs most.

There are too many to score, so a sample of them is. An answer teaches about its three items, as
far as its chances vary with their distances across the posterior draws. Each question that is
chosen, or still out, is treated as answered before the next is chosen.
"""

import heapq

import numpy as np

from pairgauge.arrays import Floats, Ints, Singles, largest, pair_numbers, times_among
from pairgauge.estimators.latent.basis import nearest
from pairgauge.estimators.latent.choices.posterior import QUESTIONS_AT_ONCE, ChoicePosterior
from pairgauge.settings import NEIGHBOURS, Over

# An item's doubt is judged from its pairs with this many others, along this many directions.
PARTNERS, DIRECTIONS = 24, 8
CANDIDATES_EACH, FEWEST_CANDIDATES, SHORTLIST_EACH = 30, 6000, 8
# This share of the candidates have their three items near each other.
NEAR_SHARE = 0.3
QUESTIONS_PER_SAMPLE = 1000
# Further ahead than this, the present draws say little of what will be worth asking.
PLANNED_PER_ITEM, MOST_PLANNED = 20, 20_000
JITTER = 0.1
# Random questions test what the model is sure of, which chosen ones never would.
RANDOM_SHARE = 0.12
# A candidate is taken if it has kept this share of the worth that put it on top.
STILL_GOOD = 0.9
TINY = 1e-9


def choose(
    posterior: ChoicePosterior,
    over: Over,
    count: int,
    asked: Ints,
    pending: Ints,
    copies: int,
    rng: np.random.Generator,
) -> Ints:
    """Exactly `count` questions, most useful first, each of which will get `copies` answers."""
    n_items, planner = posterior.seen.n_items, _Planner(posterior, over, rng)
    horizon = min(PLANNED_PER_ITEM * n_items, MOST_PLANNED)
    planner.expect(rng.permutation(pending)[:horizon])
    asked, chosen = np.append(asked, pending), np.empty(0, np.int64)
    planned = min(horizon, count - int(RANDOM_SHARE * count + rng.random()))
    while wanted := min(planned, len(chosen) + QUESTIONS_PER_SAMPLE) - len(chosen):
        picks = planner.pick(wanted, np.sort(asked), copies)
        asked, chosen = np.append(asked, picks.repeat(copies)), np.append(chosen, picks)
    if len(chosen) < count:
        chosen = np.append(
            chosen, posterior.kind.least_asked(n_items, count - len(chosen), asked, rng)
        )
    return chosen


class _Planner:
    """For each item, the main directions in which its distances vary across the draws.

    A question's *loadings* are the covariances of its options' standardised chances with those
    directions: three items by options by directions.
    """

    def __init__(self, posterior: ChoicePosterior, over: Over, rng: np.random.Generator) -> None:
        self._posterior, self._rng = posterior, rng
        self._n_items = n_items = posterior.seen.n_items
        furthest = min(max(n_items // 4, 2 * NEIGHBOURS), n_items - 1)
        ranks = np.unique(np.geomspace(1, furthest, PARTNERS).round().astype(int) - 1)
        self._near = nearest(rng.choice(posterior.draws.points), ranks)
        items = np.arange(n_items)[:, None]
        partners = (items + 1 + rng.permutation(n_items - 1)[:PARTNERS]) % n_items
        if over == "neighbours":
            partners = self._near[:, ranks < 2 * NEIGHBOURS]
        deviations = posterior.deviations(pair_numbers(n_items, items, partners).ravel())
        profiles = deviations.T.reshape(*partners.shape, -1) / np.float32(len(deviations) ** 0.5)
        if over == "max":
            variance = np.sum(profiles**2, axis=2, keepdims=True)
            profiles *= (variance / (variance.max() + TINY)) ** 2
        variances, axes = np.linalg.eigh(profiles @ profiles.transpose(0, 2, 1))
        variances, axes = variances[:, -DIRECTIONS:].clip(0), axes[:, :, -DIRECTIONS:]
        self._directions = profiles.transpose(0, 2, 1) @ axes / np.sqrt(variances[:, None] + TINY)
        self._stakes = np.sqrt(variances)
        self._left = np.tile(np.eye(variances.shape[1], dtype=np.float32), (n_items, 1, 1))
        """For each item, the covariance of its directions after the planned answers."""

    def expect(self, questions: Ints) -> None:
        rows = self._posterior.kind.keys(self._n_items, questions)
        for items, loadings in zip(rows, self._loadings(rows), strict=True):
            self._absorb(items, loadings, 1)

    def pick(self, count: int, asked: Ints, copies: int) -> Ints:
        """`asked` is in order, and has a question once for each of its answers."""
        kind, rng = self._posterior.kind, self._rng
        candidates = self._candidates(max(FEWEST_CANDIDATES, CANDIDATES_EACH * count))
        rows = kind.keys(self._n_items, candidates)
        loadings = self._loadings(rows)
        # People's answers to one question share its quirks, so a repeat teaches less.
        times = times_among(asked, candidates)
        luck = np.exp(JITTER * rng.standard_normal(len(rows)))
        worth = self._worth(rows, loadings) * luck / (1 + times)
        # Worth only falls, so a candidate need be scored again only when it comes to the top.
        heap = [(-worth[c], c) for c in largest(worth, SHORTLIST_EACH * count).tolist()]
        heapq.heapify(heap)
        picks: list[int] = []
        while len(picks) < count:
            claimed, c = heapq.heappop(heap)
            now = float(self._worth(rows[c], loadings[c])) * luck[c] / (1 + times[c])
            if now >= -STILL_GOOD * claimed:
                picks.append(c)
                times[c] += copies
                self._absorb(rows[c], loadings[c], copies)
            heapq.heappush(heap, (-now, c))
        return candidates[picks]

    def _candidates(self, count: int) -> Ints:
        rng, n_items = self._rng, self._n_items
        rows = rng.integers(n_items, size=(count, 3))
        near = rows[: int(NEAR_SHARE * count)]
        near[:, 1:] = self._near[
            near[:, :1], rng.integers(self._near.shape[1], size=(len(near), 2))
        ]
        return np.unique(self._posterior.kind.numbers_of_distinct(n_items, rows))

    def _loadings(self, rows: Ints) -> Singles:
        options, directions = self._posterior.seen.options, self._directions.shape[2]
        loadings = np.empty((len(rows), 3, options, directions), np.float32)
        for start in range(0, len(rows), QUESTIONS_AT_ONCE):
            part = slice(start, start + QUESTIONS_AT_ONCE)
            chances = self._posterior.by_draw(self._posterior.typical, rows[part])
            mean = chances.mean(axis=0)
            standard = (chances - mean) / np.sqrt(mean * len(chances) + TINY)
            loadings[part] = (
                np.ascontiguousarray(standard.T)[:, None] @ self._directions[rows[part]]
            )
        return loadings

    def _worth(self, rows: Ints, loadings: Singles) -> Floats:
        """How much the answer would lower the summed variance of its items' pairs."""
        taught = loadings @ self._left[rows] * self._stakes[rows, None]
        return np.asarray((taught * taught).sum(axis=(-3, -2, -1)))

    def _absorb(self, items: Ints, loadings: Singles, copies: int) -> None:
        covariance = loadings @ self._left[items]
        explained = (covariance * loadings).sum(axis=(1, 2), keepdims=True)
        gain = copies / (1 + (copies - 1) * explained)
        self._left[items] -= gain * covariance.transpose(0, 2, 1) @ covariance
