"""What the model takes from the items' features. All of it follows from distances between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pairgauge.arrays import Bools, Floats, Ints, Singles
from pairgauge.estimators.latent.simd import LANES, ZERO, Indices, f32, kernel

if TYPE_CHECKING:
    from pairgauge.features.features import Features

MOST_LANDMARKS, MOST_FUNCTIONS, N_COVARIATES = 400, 48, 2
# Pairs that are nearer than this share of all pairs count as alike.
ALIKE = 0.1
# Of the Gaussian kernel, as a share of the mean squared distance.
WIDTH = 0.5
# Each item tends to share a cluster with this many of its nearest.
LINKS = 4
ROWS_AT_ONCE = 500
_NEGLIGIBLE = 1e-5


class Projection(NamedTuple):
    """Maps an item's squared distances from the landmarks to its place (the Nyström method)."""

    unit: Floats
    """The mean squared distance between landmarks."""
    linear: Floats
    """Landmarks by principal components."""
    curved: Floats
    """Landmarks by eigenfunctions of the kernel."""
    centres: Floats
    """The landmarks' mean squared distance from each of them, and their mean kernel with it."""
    spread: Floats
    """The landmarks' mean sum of squares on the eigenfunctions, before it was scaled to one."""
    reach: Floats
    """The squared distance up to which a pair is alike."""
    moments: Floats
    """The mean and the sd of each covariate."""

    @classmethod
    def learn(cls, squared: Floats) -> "Projection":
        """From the squared distances among the landmarks."""
        among = squared[np.triu_indices(len(squared), 1)]
        unit = among.mean() or 1.0
        scaled, similar = squared / unit, _kernel(squared / unit)
        linear = _eigenmap(-scaled / 2, LANES)
        curved = _eigenmap(similar, MOST_FUNCTIONS)
        centres = np.array([scaled.mean(axis=0), similar.mean(axis=0)])
        spread = np.sum(((similar - centres[1]) @ curved) ** 2) / len(squared) + _NEGLIGIBLE
        reach = np.quantile(among / unit, ALIKE) + _NEGLIGIBLE
        raw = _raw_covariates(among / unit, reach)
        return cls(
            unit=np.array(unit),
            linear=np.pad(linear, ((0, 0), (0, LANES - linear.shape[1]))),
            curved=curved / np.sqrt(spread),
            centres=centres,
            spread=np.array(spread),
            reach=np.array(reach),
            moments=np.array([raw.mean(axis=1), raw.std(axis=1) + _NEGLIGIBLE]),
        )

    def place(self, squared: Floats | Singles) -> tuple[Singles, Singles]:
        """The components and the eigenfunctions of items, given items by landmarks."""
        scaled = squared / self.unit
        components = (self.centres[0] - scaled) / 2 @ self.linear
        functions = (_kernel(scaled) - self.centres[1]) @ self.curved
        return components.astype(f32), functions.astype(f32)

    def remainders(self, squared: Singles) -> Floats:
        """Items by the sum of squares that the components, and the eigenfunctions, leave out."""
        scaled, (mean_squared, mean_kernel) = squared / self.unit, self.centres.mean(axis=1)
        whole = [
            scaled.mean(axis=1) - mean_squared / 2,
            (1 - 2 * _kernel(scaled).mean(axis=1) + mean_kernel) / self.spread,
        ]
        return np.transpose(np.subtract(whole, [(p**2).sum(axis=1) for p in self.place(squared)]))

    def covariates(self, squared: Singles) -> Singles:
        """Covariates by pairs, given the pairs' squared distances."""
        raw = _raw_covariates(squared / f32(self.unit), f32(self.reach))
        return np.asarray((raw - self.moments[0, :, None]) / self.moments[1, :, None], f32)


def _kernel(squared: Floats | Singles) -> Floats:
    return np.asarray(np.exp(-squared / WIDTH))


def _raw_covariates(squared: Floats | Singles, reach: float | f32) -> Floats:
    """The distance, and a measure that varies only among the nearest pairs."""
    return np.array([np.sqrt(squared), -np.maximum(1 - squared / reach, 0)])


def _eigenmap(gram: Floats, most: int) -> Floats:
    """Takes a centred row of `gram` to its coordinates on the leading eigenvectors."""
    centred = gram - gram.mean(axis=0)
    values, vectors = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
    kept = np.flatnonzero(values > _NEGLIGIBLE * max(values[-1], 1))[::-1][:most]
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))


@dataclass(frozen=True)
class Basis:
    """A study's items, in terms of their features. Without features every array is empty."""

    features: "Features | None"
    landmarks: Ints
    projection: Projection | None
    components: Singles
    """Items by principal components."""
    functions: Singles
    """Items by eigenfunctions, which are orthogonal. A row's mean square sums to about one."""

    @classmethod
    def of(cls, features: "Features | None") -> "Basis":
        if features is None:
            nothing = np.zeros((0, LANES), f32), np.zeros((0, 0), f32)
            return cls(None, np.empty(0, np.int64), None, *nothing)
        known = np.flatnonzero(features.known)
        landmarks = np.sort(np.random.default_rng(0).permutation(known)[:MOST_LANDMARKS])
        if features.is_matrix:
            squared = features.values[:, landmarks] ** 2
        else:
            squared = squared_distances(features.values, features.values[landmarks])
        projection = Projection.learn(squared[landmarks].astype(float))
        functions = projection.place(squared[known])[1].astype(float)
        # They are orthogonal over the landmarks. This turn makes them so over all items.
        turn = np.linalg.eigh(functions.T @ functions)[1][:, ::-1]
        projection = projection._replace(curved=projection.curved @ turn)
        places = (part * features.known[:, None] for part in projection.place(squared))
        return cls(features, landmarks, projection, *map(np.ascontiguousarray, places))

    @cached_property
    def undescribed(self) -> Indices:
        """The items that lack the features that others have."""
        lacking: Bools = np.zeros(0, bool) if self.features is None else ~self.features.known
        return np.flatnonzero(lacking).astype(np.uint32)

    def graph(self, n_items: int) -> csr_array:
        """Links each item to its nearest in the features. A link that runs both ways weighs 1."""
        if self.features is None:
            return csr_array((np.empty(0, f32), ([], [])), shape=(n_items, n_items))
        known = np.flatnonzero(self.features.known)
        others = known[nearest(self.components[known], np.arange(min(LINKS, len(known) - 1)))]
        ends = known.repeat(others.shape[1]), others.ravel()
        both_ways = np.concatenate(ends), np.concatenate(ends[::-1])
        return csr_array((np.full(2 * others.size, 0.5, f32), both_ways), shape=(n_items, n_items))

    def covariates(self, first: Ints | Indices, second: Ints | Indices) -> Singles:
        """Covariates by pairs; 0, which is average, if an item lacks features."""
        if self.features is None or self.projection is None:
            return np.zeros((0, len(first)), f32)
        values, known = self.features.values, self.features.known
        if self.features.is_matrix:
            squared = values[first, second] ** 2
        else:
            squared = squared_gaps(values, first.astype(np.uint32), second.astype(np.uint32))
        return np.asarray(self.projection.covariates(squared) * (known[first] & known[second]))


NO_FEATURES = Basis.of(None)


def squared_distances(vectors: Singles, others: Singles) -> Singles:
    """`vectors` by `others`."""
    lengths = np.einsum("ij,ij->i", vectors, vectors)[:, None] + (others**2).sum(axis=1)
    squared = lengths - 2 * vectors @ others.T
    # Rounding error would otherwise put an item at some distance from itself.
    return np.asarray(np.where(squared < _NEGLIGIBLE * lengths, ZERO, squared))


def nearest(points: Singles, ranks: Ints) -> Ints:
    """Points by `ranks`: the others that have those ranks in nearness, from 0."""
    found = []
    for start in range(0, len(points), ROWS_AT_ONCE):
        squared = squared_distances(points[start : start + ROWS_AT_ONCE], points)
        np.fill_diagonal(squared[:, start:], np.inf)
        found.append(np.argpartition(squared, ranks[-1])[:, : ranks[-1] + 1])
        order = np.argsort(np.take_along_axis(squared, found[-1], axis=1))[:, ranks]
        found[-1] = np.take_along_axis(found[-1], order, axis=1)
    return np.asarray(np.concatenate(found))


@kernel
def squared_gaps(vectors: Singles, first: Indices, second: Indices) -> Singles:
    """Between these rows, pair by pair."""
    squared = np.empty(len(first), f32)
    for p in range(len(first)):
        one, other, summed = vectors[first[p]], vectors[second[p]], ZERO
        for k in range(len(one)):
            summed += (one[k] - other[k]) ** 2
        squared[p] = summed
    return squared
