"""The posterior as a few arrays that answer for any pair. docs/reference/model-file.md has them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints, NamedArrays, Singles, pair_items, slots
from pairgauge.compiled import in_threads
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.basis import Projection, squared_distances, squared_gaps
from pairgauge.estimators.latent.draws import Draws, stored_draws
from pairgauge.estimators.latent.posterior import Posterior
from pairgauge.estimators.latent.ranking import separations
from pairgauge.estimators.latent.simd import f32
from pairgauge.fit import Model

# `ranking` puts up to this many of an item's asked pairs first.
FAVOURED = 10
CHUNK = 32_768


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
        seen, draws = posterior.seen, posterior.run.draws
        moments, given = posterior.moments(seen.pairs), seen.basis.features
        return cls(
            draws._replace(residuals=draws.residuals[:, :0]),
            posterior.weights,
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
        firsts, seconds = pair_items(self.n_items, pairs)
        order = _in_tiles(firsts, seconds, self.n_items)

        def fill(start: int) -> None:
            part = order[start : start + CHUNK]
            first, second = firsts[part], seconds[part]
            unasked = np.full(len(first), -1)
            said = self.draws.implied(first, second, unasked, self._covariates(first, second))
            mean[part] = said.means.mean(axis=0).clip(0, 1)
            parts = [said.means.var(axis=0), said.residual, said.crowd, said.noise]
            variance[part] = self.weights @ parts

        in_threads(fill, range(0, len(pairs), CHUNK))
        is_asked = (slot := slots(self.asked.pairs, pairs)) >= 0
        mean[is_asked] = self.asked.mean[slot[is_asked]]
        variance[is_asked] = self.asked.variance[slot[is_asked]]
        return mean, variance

    def ranking(self, items: Ints) -> Singles:
        scores, factors = separations(self.draws, items), self.draws.factors.mean(axis=0)
        if self.features and self.projection:
            values, known, is_matrix = self.features
            squared = values[items] ** 2 if is_matrix else squared_distances(values[items], values)
            covariates = self.projection.covariates(squared.ravel())
            effect = factors[prior.COVARIATE :][: len(covariates)] @ covariates
            scores += effect.reshape(scores.shape) * (known[items, None] & known)
        # Their own answers may have moved these far from where the draws have them.
        scores[np.arange(len(items))[:, None], self._nearest_asked[items]] = -np.inf
        return scores

    @cached_property
    def _nearest_asked(self) -> Ints:
        """For each item, those with which it was asked, nearest first, and then itself."""
        first, second = pair_items(self.n_items, self.asked.pairs)
        item, partner = np.append(first, second), np.append(second, first)
        order = np.lexsort((np.tile(self.asked.mean, 2), item))
        item, partner = item[order], partner[order]
        rank = np.arange(len(item)) - np.searchsorted(item, item)
        nearest, kept = np.arange(self.n_items)[:, None].repeat(FAVOURED, axis=1), rank < FAVOURED
        nearest[item[kept], rank[kept]] = partner[kept]
        return nearest

    def _covariates(self, first: Ints, second: Ints) -> Singles:
        if not (self.features and self.projection):
            return np.zeros((0, len(first)), f32)
        values, known, is_matrix = self.features
        ends = first.astype(np.uint32), second.astype(np.uint32)
        squared = values[ends] ** 2 if is_matrix else squared_gaps(values, *ends)
        return np.asarray(self.projection.covariates(squared) * (known[first] & known[second]))


def _in_tiles(first: Ints, second: Ints, n_items: int) -> Ints:
    """Z-order, in which a run of pairs has few items. With choices, an item costs 15 pairs."""
    bits = np.arange(n_items.bit_length())
    spread = (np.arange(n_items)[:, None] >> bits & 1) @ 4**bits
    return np.argsort(2 * spread[first] + spread[second])
