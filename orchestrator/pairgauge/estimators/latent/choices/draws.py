"""Posterior draws of choices in a compact form, and the chances and distances that they imply.

A draw keeps the points, a panel of raters who stand for all, and a sample of third items.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairgauge.arrays import Floats, Ints, Singles
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.choices import polling
from pairgauge.estimators.latent.implied import Implied, placement
from pairgauge.estimators.latent.simd import LANES, f32
from pairgauge.estimators.latent.workspace import Model
from pairgauge.settings import Population

PANEL, MOST_THIRDS = LANES, 32
PAIRS_AT_ONCE = 32_768
# An unknown residual of scale r flattens a logistic of precision p by the root of 1 + this (pr)².
BLUR = 2 * np.pi / 8


class ChoiceDraws(NamedTuple):
    """The fields of `Placement`, the panel, and the third items that each member is shown."""

    points: Singles
    map: Singles
    offsets: Singles
    factors: Singles
    residuals: NDArray[np.float16]
    weights: Singles
    """Members by dimensions. Their mean is one."""
    precisions: Singles
    lapses: Singles
    thirds: NDArray[np.uint16]
    """Rows by members. Members 2k and 2k + 1 have the same, so they differ only as raters."""
    options: Ints
    """2 for triplets, and 3 for odd-one-out."""
    crowd: Singles
    """The variance of the raters' mean about their crowd's, over the variance among them."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """What one draw's own fields must measure. Raises ValueError if a third is no item."""
        if self.thirds.max() >= self.points.shape[1]:
            raise ValueError("a third item is out of range")
        panel = {"weights": (PANEL, prior.DIMENSIONS), "precisions": (PANEL,), "lapses": (PANEL,)}
        return panel | {"thirds": (self.thirds.shape[1], PANEL)}

    def implied(self, first: Ints, second: Ints, slot: Ints, covariates: Singles) -> Implied:
        """As `RatingDraws.implied`. The model of choices has no covariates."""
        means, variances = self._residuals(slot), np.zeros((len(slot), 2), f32)
        by_draw, precisions = np.zeros(len(means), f32), self._blurred(self.precisions, 1)
        for start in range(0, len(slot), PAIRS_AT_ONCE):
            part = slice(start, start + PAIRS_AT_ONCE)
            items, ends = np.unique([first[part], second[part]], return_inverse=True)
            said = np.ascontiguousarray(means[:, part])
            polling.distances(
                polling.Poll(
                    self.points, self.offsets, self.factors, self.weights, precisions, self.lapses
                ),
                self.thirds,
                int(self.options[0]),
                items.astype(np.uint32),
                ends.reshape(2, -1).astype(np.uint32),
                (slot[part] < 0).astype(f32),
                (said, variances[part], by_draw),
            )
            means[:, part] = said
        among_raters, residual = variances.T / f32(len(means))
        mean, crowd = means.mean(axis=0), among_raters * self.crowd.mean()
        return Implied(means, mean * (1 - mean), crowd, residual, by_draw / f32(len(slot)))

    def chances(self, first: Ints, second: Ints, slot: Ints) -> Singles:
        """Draws by options by questions, given options by questions of the pairs called closest."""
        chances = self._residuals(slot.ravel())
        unknown = np.count_nonzero(slot < 0, axis=0) * 2 / len(slot)
        flatter = self._blurred(self.precisions.mean(axis=1, keepdims=True), unknown)
        flatter /= self.precisions.mean(axis=1, keepdims=True)
        poll = polling.Poll(
            self.points, self.offsets, self.factors, self.weights, self.precisions, self.lapses
        )
        ends = first.ravel().astype(np.uint32), second.ravel().astype(np.uint32)
        polling.chances(poll, *ends, flatter, chances)
        return chances.reshape(len(chances), *slot.shape)

    def typical(self) -> "ChoiceDraws":
        """With one average rater in place of the panel, which makes `chances` much quicker."""
        means = (
            a.mean(axis=1, keepdims=True) for a in (self.weights, self.precisions, self.lapses)
        )
        return self._replace(weights=next(means), precisions=next(means), lapses=next(means))

    def _residuals(self, slot: Ints) -> Singles:
        residuals, drawn = np.zeros((len(self.points), len(slot)), f32), np.flatnonzero(slot >= 0)
        residuals[:, drawn] = self.residuals[:, slot[drawn]]
        return residuals

    def _blurred(self, precisions: Singles, unknown: Floats | int) -> Singles:
        spread = (precisions * self.factors[:, prior.RESIDUAL, None]) ** 2
        return np.asarray(precisions / np.sqrt(1 + f32(BLUR) * spread * np.asarray(unknown, f32)))


def record(
    model: Model, share: Floats, population: Population, rng: np.random.Generator
) -> ChoiceDraws:
    """The model's present draw. `share` is how much each rater counts."""
    precisions, lapses = np.exp(model.values.rater_log_slopes), model.choices.raters[:, 1]
    order = rng.permutation(len(share))
    quantiles = (rng.permutation(PANEL) + rng.random()) / PANEL
    members = order[np.searchsorted(share[order].cumsum()[:-1], quantiles)]

    def of_panel(values: Singles) -> Singles:
        """Rescaled to the mean of all raters, so that it hardly matters who was drawn."""
        return np.asarray(values[members] * (share @ values / values[members].mean(axis=0)), f32)

    weights = of_panel(model.geometry.weights + f32(1e-6))
    placed = placement(model, weights.mean(axis=0))
    # Few raters differ less among themselves than their crowd does. The prior makes up for that.
    crowd = share @ share * (population == "crowd")
    spreads = model.scaling.factors[[prior.RATER_SLOPE, *[prior.TASTE] * prior.DIMENSIONS]]
    apart = np.tanh(rng.normal(0, spreads * np.sqrt(crowd / 2), (PANEL // 2, len(spreads))))
    apart = np.stack([1 + apart, 1 - apart], axis=1, dtype=f32).reshape(PANEL, -1)
    weights *= apart[:, 1:]
    return ChoiceDraws(
        *placed,
        weights=weights / weights.mean(axis=0),
        precisions=of_panel(precisions) * apart[:, 0],
        lapses=of_panel(lapses).clip(0, 1),
        thirds=_thirds(placed.points, model.layout.cluster, rng),
        options=np.array(len(model.choices.chances)),
        crowd=np.array(crowd, f32),
    )


def _thirds(
    points: Singles, cluster: NDArray[np.uint32], rng: np.random.Generator
) -> NDArray[np.uint16]:
    """All items or, of many, an even sample along the clusters and the widest dimension."""
    n_items, couples = len(points), PANEL // 2
    rows = min(n_items, MOST_THIRDS)
    widest = points[:, points.var(axis=0).argmax()]
    middles = np.bincount(cluster, widest) / np.bincount(cluster).clip(1)
    order = np.lexsort((widest, middles[cluster]))
    places = (np.arange(rows * couples) + rng.random()) * n_items // (rows * couples)
    return np.asarray(order[places.astype(int)].reshape(rows, couples).repeat(2, axis=1), np.uint16)
