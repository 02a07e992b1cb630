"""The posterior as a few arrays that answer for any pair. docs/reference/model-file.md has them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints, NamedArrays, Singles, pair_items, slots
from pairgauge.compiled import in_threads
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.basis import Projection, squared_distances, squared_gaps
from pairgauge.estimators.latent.draws import Draws, implied, stored_draws
from pairgauge.estimators.latent.gradient import link
from pairgauge.estimators.latent.posterior import Posterior
from pairgauge.estimators.latent.simd import ZERO, f32, kernel
from pairgauge.fit import Model

RANKING_DRAWS = 32


class _Asked(NamedTuple):
    """Their own answers bear on these pairs, so the draws alone do not give them."""

    pairs: Ints
    mean: Floats
    variance: Floats


class _Described(NamedTuple):
    """The items' features."""

    values: Singles
    known: Bools
    is_matrix: Bools


@dataclass(frozen=True, eq=False)
class LatentModel(Model):
    """Gives what `Posterior.moments` gives, without the answers."""

    name = "latent"
    draws: Draws
    weights: Floats
    """Of the variances among the draws, of the residual, of the crowd and of one answer."""
    asked: _Asked
    features: _Described | None
    projection: Projection | None

    @classmethod
    def of(cls, posterior: Posterior) -> "LatentModel":
        seen, draws, (shared, noise) = posterior.seen, posterior.run.draws, posterior.widening
        moments, given = posterior.moments(seen.pairs), seen.basis.features
        return cls(
            draws._replace(residuals=draws.residuals[:, :0]),
            np.array([shared, 1, posterior.has_crowd, noise]),
            _Asked(seen.pairs, moments.mean, moments.variance),
            _Described(given.values, given.known, np.array(given.is_matrix))
            if given and len(seen.covariates)
            else None,
            seen.basis.projection if len(seen.covariates) else None,
        )

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "LatentModel":
        def part(name: str) -> NamedArrays:
            start = f"{name}."
            return {k.removeprefix(start): v for k, v in arrays.items() if k.startswith(start)}

        return cls(
            stored_draws(part("draws")),
            arrays["weights"],
            _Asked(**part("asked")),
            _Described(**part("features")) if part("features") else None,
            Projection(**part("projection")) if part("features") else None,
        )

    def arrays(self) -> NamedArrays:
        arrays: NamedArrays = {"weights": self.weights}
        for name in ("draws", "asked", "features", "projection"):
            if part := getattr(self, name):
                arrays |= {f"{name}.{field}": array for field, array in part._asdict().items()}
        return arrays

    @property
    def n_items(self) -> int:
        return int(self.draws.points.shape[1])

    def moments(self, pairs: Ints) -> tuple[Floats, Floats]:
        mean, variance = np.empty((2, len(pairs)))

        def fill(start: int) -> None:
            part = slice(start, start + Posterior.chunk)
            first, second = pair_items(self.n_items, pairs[part])
            unasked = np.full(len(first), -1)
            said = implied(self.draws, first, second, unasked, self._covariates(first, second))
            mean[part] = said.means.mean(axis=0).clip(0, 1)
            parts = [said.means.var(axis=0), said.residual, said.crowd, said.noise]
            variance[part] = self.weights @ parts

        in_threads(fill, range(0, len(pairs), Posterior.chunk))
        is_asked = (slot := slots(self.asked.pairs, pairs)) >= 0
        mean[is_asked] = self.asked.mean[slot[is_asked]]
        variance[is_asked] = self.asked.variance[slot[is_asked]]
        return mean, variance

    def ranking(self, items: Ints) -> Singles:
        """The separation at each pair's mean squared gap, which one matrix product gives."""
        points, factors = self._points, self.draws.factors.mean(axis=0)
        lengths, scores = np.einsum("ij,ij->i", points, points), points[items] @ points.T
        _separate(scores, items, lengths, self.draws.offsets.mean(axis=0), factors)
        if self.features and self.projection:
            values, known, is_matrix = self.features
            squared = values[items] ** 2 if is_matrix else squared_distances(values[items], values)
            covariates = self.projection.covariates(squared.ravel())
            effect = factors[prior.COVARIATE :][: len(covariates)] @ covariates
            scores += effect.reshape(scores.shape) * (known[items, None] & known)
        return scores

    @cached_property
    def _points(self) -> Singles:
        some = self.draws.points[:: -(-len(self.draws.points) // RANKING_DRAWS)]
        return np.asarray(np.concatenate(some, axis=1) / f32(len(some) ** 0.5))

    def _covariates(self, first: Ints, second: Ints) -> Singles:
        if not (self.features and self.projection):
            return np.zeros((0, len(first)), f32)
        values, known, is_matrix = self.features
        ends = first.astype(np.uint32), second.astype(np.uint32)
        squared = values[ends] ** 2 if is_matrix else squared_gaps(values, *ends)
        return np.asarray(self.projection.covariates(squared) * (known[first] & known[second]))


@kernel
def _separate(
    products: Singles, items: Ints, lengths: Singles, offsets: Singles, factors: Singles
) -> None:
    """Turns the inner products of `items` with all items into separations."""
    for at in range(len(items)):
        scores, length, offset = products[at], lengths[items[at]], offsets[items[at]]
        for other in range(len(scores)):
            squared = max(length + lengths[other] - scores[other] - scores[other], ZERO)
            scores[other] = link(squared, factors) + offset + offsets[other]
