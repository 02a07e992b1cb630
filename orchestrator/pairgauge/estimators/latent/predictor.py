"""Distances for items that nobody rated, from their features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints, NamedArrays, Singles
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.basis import Basis, Projection, squared_distances, squared_gaps
from pairgauge.estimators.latent.draws import Draws, part_of, stored_draws
from pairgauge.estimators.latent.simd import f32

MOST_DRAWS, ROWS_AT_ONCE, PAIRS_AT_ONCE = 64, 5_000, 32_768
# `nearest` scores this many candidates beyond twice those wanted, found in this many dimensions.
SPARE_CANDIDATES, SEARCH_DIMENSIONS = 20, 24


class _Placed(NamedTuple):
    """Items in terms of their features."""

    vectors: Singles
    components: Singles
    functions: Singles
    novelty: Singles
    """The root of how much more than the study's items they have outside each of those two."""
    item: Ints
    """The study's item that has these features, or -1."""


@dataclass(frozen=True)
class Predictor:
    """A new item is what its features say, plus what those of a random rated item left out."""

    draws: Draws
    projection: Projection
    vectors: Singles
    known: Bools
    landmarks: Ints
    weights: Floats
    """Of the variances among the draws, of the residual, of the crowd and of one answer."""

    @classmethod
    def of(cls, basis: Basis, draws: Draws, weights: Floats) -> "Predictor | None":
        """None unless the features are vectors."""
        features = basis.features
        if features is None or basis.projection is None or features.is_matrix:
            return None
        step = -(-len(draws.points) // MOST_DRAWS)
        kept = part_of(draws, slice(None, None, step))
        kept = kept._replace(residuals=kept.residuals[:, :0])
        return cls(
            kept, basis.projection, features.values, features.known, basis.landmarks, weights
        )

    def predict(self, vectors_a: Singles, vectors_b: Singles) -> tuple[Floats, Floats]:
        """The distance between each two rows of encoded features, and its sd."""
        rows = np.arange(len(vectors_a))
        placed = self._place(np.concatenate([vectors_a, vectors_b]))
        return self._score(placed, rows, rows + len(rows))

    def nearest(self, vectors: Singles, k: int) -> tuple[Ints, Floats, Floats]:
        """For each row, the index, distance and sd of its `k` nearest, nearest first.

        Indices run over the study's items and then the rows.
        """
        from sklearn.neighbors import NearestNeighbors

        n_items = len(self.vectors)
        placed = self._place(np.concatenate([self.vectors, vectors]))
        # A new item with the features of one of the study's is still another item.
        placed.item[:n_items], placed.item[n_items:] = np.arange(n_items), -1
        space, wanted = self._search_space(placed), min(2 * k + SPARE_CANDIDATES, len(placed.item))
        search = NearestNeighbors(n_neighbors=wanted, algorithm="brute").fit(space)
        candidates = search.kneighbors(space[n_items:], return_distance=False)
        rows = np.arange(n_items, len(space)).repeat(wanted)
        # Near items are often each other's candidates, and such a pair is scored once.
        ends = np.sort([rows, candidates.ravel()], axis=0)
        pairs, place = np.unique(ends[0] * len(space) + ends[1], return_inverse=True)
        scores = self._score(placed, *np.divmod(pairs, len(space)))
        mean, sd = (column[place].reshape(candidates.shape) for column in scores)
        ranked = np.where(candidates == rows.reshape(candidates.shape), np.inf, mean)
        order = np.argsort(ranked, axis=1, kind="stable")[:, :k]
        best = np.arange(len(order))[:, None], order
        return candidates[best], mean[best], sd[best]

    def arrays(self) -> NamedArrays:
        """Plain arrays for `from_arrays`."""
        plain = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        return plain | self.draws._asdict() | self.projection._asdict()

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "Predictor":
        """The predictor that gave `arrays`."""
        draws = stored_draws(arrays)
        projection = Projection(*(arrays[name] for name in Projection._fields))
        return cls(draws, projection, *(arrays[name] for name in _PLAIN_FIELDS))

    @cached_property
    def _item_with(self) -> dict[bytes, int]:
        """Features that several items share are no one item's."""
        items: dict[bytes, int] = {}
        for item in np.flatnonzero(self.known).tolist():
            key = self.vectors[item].tobytes()
            items[key] = -1 if key in items else item
        return items

    def _project(self, vectors: Singles) -> tuple[Singles, Singles, Floats]:
        parts = []
        for start in range(0, len(vectors), ROWS_AT_ONCE):
            rows = vectors[start : start + ROWS_AT_ONCE]
            squared = squared_distances(rows, self.vectors[self.landmarks])
            parts.append((*self.projection.place(squared), self.projection.remainders(squared)))
        components, functions, remainders = map(np.concatenate, zip(*parts, strict=True))
        return components, functions, remainders

    def _place(self, vectors: Singles) -> _Placed:
        vectors = np.ascontiguousarray(vectors, f32)
        components, functions, remainders = self._project(vectors)
        usual = self._project(self.vectors[self.known])[2].mean(axis=0)
        novelty = np.sqrt((remainders - usual).clip(0)).astype(f32)
        item = np.array([self._item_with.get(vector.tobytes(), -1) for vector in vectors])
        return _Placed(vectors, components, functions, novelty, item)

    def _described(self, draw: int, components: Singles, functions: Singles) -> Singles:
        weights = self.draws.factors[draw, prior.COMPONENT :]
        return np.asarray(components * weights + functions @ self.draws.map[draw])

    def _points(self, placed: _Placed) -> Iterator[Draws]:
        """For each draw, the study's items and then these twice, with independent unknowns."""
        rng, rated = np.random.default_rng(0), np.flatnonzero(placed.item >= 0)
        known = np.flatnonzero(self.known)
        theirs = self._project(self.vectors[known])[:2]
        for draw in range(len(self.draws.points)):
            whole = part_of(self.draws, draw)
            donors = rng.choice(len(known), 2, replace=False)
            own = whole.points[known[donors]] - self._described(draw, *(t[donors] for t in theirs))
            spreads = [
                whole.factors[prior.COMPONENT :] / np.sqrt(prior.DIMENSIONS),
                whole.factors[prior.MAP : prior.MAP + prior.DIMENSIONS],
            ]
            unknown = (rng.standard_normal((2, 2, prior.DIMENSIONS)) * spreads).astype(f32)
            points = self._described(draw, placed.components, placed.functions) + own[:, None]
            points += placed.novelty @ unknown
            offsets = np.repeat(whole.offsets[known[donors], None], len(placed.item), axis=1)
            points[:, rated] = whole.points[placed.item[rated]]
            offsets[:, rated] = whole.offsets[placed.item[rated]]
            one = whole._replace(
                points=np.concatenate([whole.points, *points]),
                offsets=np.append(whole.offsets, offsets),
            )
            yield part_of(one, None)

    def _score(self, placed: _Placed, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        squared = squared_gaps(placed.vectors, first.astype(np.uint32), second.astype(np.uint32))
        described = np.append(self.known, True)[placed.item]
        covariates = self.projection.covariates(squared) * (described[first] & described[second])
        size, unasked, sums = (
            len(placed.item),
            np.full(PAIRS_AT_ONCE, -1),
            np.zeros((3, len(first))),
        )
        starts = range(0, len(first), PAIRS_AT_ONCE)
        one, other = first + len(self.vectors), second + len(self.vectors)
        of_draws, _, of_crowd, of_noise = self.weights.astype(f32)
        for draws in self._points(placed):
            # Both ways round, so that the order of the two items makes no difference.
            for start, (left, right) in product(starts, [(0, size), (size, 0)]):
                part = slice(start, start + PAIRS_AT_ONCE)
                ends = one[part] + left, other[part] + right
                said = draws.implied(*ends, unasked[: len(ends[0])], covariates[:, part])
                sums[0, part] += said.means[0]
                sums[1, part] += np.square(said.means[0], dtype=float)
                sums[2, part] += said.residual + of_crowd * said.crowd + of_noise * said.noise
        mean, second_moment, rest = sums / (2 * len(self.draws.points))
        sd = np.sqrt(of_draws * (second_moment - mean**2).clip(0) + rest)
        distinct = (placed.item[first] != placed.item[second]) | (placed.item[first] < 0)
        return mean.clip(0, 1) * distinct, sd * distinct

    def _search_space(self, placed: _Placed) -> Singles:
        """Few coordinates in which distance is near its mean over the draws."""
        weights = self.draws.factors[:, prior.COMPONENT :, None] * np.eye(
            prior.DIMENSIONS, dtype=f32
        )
        maps = np.concatenate(np.concatenate([weights, self.draws.map], axis=1), axis=1)
        places = np.hstack([placed.components, placed.functions])
        points, rated = np.concatenate(self.draws.points, axis=1), placed.item >= 0
        # What the features leave out of a new item is, on average, what they left out of the rest.
        own = np.mean((points - places[: len(points)] @ maps)[self.known], axis=0)
        some = np.concatenate(
            [points[self.landmarks], places[:: len(places) // 400 + 1] @ maps + own]
        )
        axes = np.linalg.svd(some - some.mean(axis=0), full_matrices=False)[2][:SEARCH_DIMENSIONS].T
        space = places @ (maps @ axes) + own @ axes
        space[rated] = (points @ axes)[placed.item[rated]]
        return np.asarray(space, f32)


_PLAIN_FIELDS = ("vectors", "known", "landmarks", "weights")
