"""Posterior draws of ratings in a compact form, and the mean ratings that they imply for any pair.

A draw keeps the points, and a table of what a panel of raters would say at each separation.
Their tastes enter as two views of each pair, one sd nearer and one sd further than the average.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, stdtrit

from pairgauge.arrays import Floats, Ints, Singles
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.gradient import link
from pairgauge.estimators.latent.implied import Implied, placement
from pairgauge.estimators.latent.prior import KNOTS
from pairgauge.estimators.latent.ratings.observations import CONTINUOUS_STEPS
from pairgauge.estimators.latent.simd import (
    HALF,
    ONE,
    TINY,
    ZERO,
    Indices,
    exp,
    f32,
    inlined,
    kernel,
    row,
    total,
)
from pairgauge.estimators.latent.workspace import Model
from pairgauge.settings import Population

GRID, CURVE_SAMPLES = 64, 512
# A table's columns. MEAN is at a known separation, and BLURRED averages over an unknown residual.
# The rest are variances: of one answer, of this panel about its crowd, and from that residual.
MEAN, BLURRED, NOISE, CROWD, RESIDUAL, _COLUMNS = np.arange(6, dtype=np.uint32)

# A Fibonacci lattice pairs a panel of raters with noise more evenly than chance would.
PANEL, PANEL_STEP = 233, 144
_QUANTILES = (np.arange(PANEL) + 0.5) / PANEL
_NOISE = np.tile(logit(_QUANTILES)[np.arange(PANEL) * PANEL_STEP % PANEL].astype(f32), 2)
# Widened to make up for the tails that so few quantiles miss.
_RESIDUALS = 1.1 * stdtrit(prior.RESIDUAL_DEGREES_OF_FREEDOM, (np.arange(24) + 0.5) / 24).astype(
    f32
)


class RatingDraws(NamedTuple):
    """The fields of `Placement`, and what a panel would say at each separation."""

    points: Singles
    map: Singles
    offsets: Singles
    factors: Singles
    residuals: NDArray[np.float16]
    tastes: Singles
    """The variance among raters of each dimension's weight, whose mean is one."""
    crowd: Singles
    """The variance of the raters' mean about their crowd's, over the variance among them."""
    span: Singles
    """The separations at the two ends of `table`."""
    table: Singles

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """What one draw's own fields must measure. Raises ValueError if a spread is impossible."""
        if not np.all(np.diff(self.span) > 0) or (self.tastes < 0).any():
            raise ValueError("a table has no span, or a variance is negative")
        table = {"span": (2,), "table": (GRID, int(_COLUMNS))}
        return {"tastes": (prior.DIMENSIONS,), "crowd": ()} | table

    def implied(self, first: Ints, second: Ints, slot: Ints, covariates: Singles) -> Implied:
        """`slot` is each pair's place among the residuals, or -1 to average over its residual."""
        drawn = np.flatnonzero(slot >= 0)
        means = np.zeros((len(self.points), len(first)), f32)
        # `@` would wake BLAS's threads, and `einsum` reads past an array of no covariates.
        for column, covariate in enumerate(covariates, prior.COVARIATE):
            means += self.factors[:, column, None] * covariate
        means[:, drawn] += self.residuals[:, slot[drawn]]
        variances, by_draw = np.zeros((len(slot), 3), f32), np.zeros(len(means), f32)
        ends = first.astype(np.uint32), second.astype(np.uint32)
        geometry = self.points, self.offsets, self.factors
        raters = self.tastes, self.crowd, self.span, self.table
        _look_up(*geometry, *raters, *ends, (slot < 0).astype(np.uint32), means, variances, by_draw)
        noise, crowd, residual = variances.T / f32(len(means))
        return Implied(means, noise, crowd, residual, by_draw / f32(len(slot)))


class _Panel(NamedTuple):
    """Raters who stand for the population, in units of places along `ratings`."""

    offset: Singles
    slope: Singles
    noise: Singles
    ratings: Singles
    """The rating that each perception gives, from the bottom of the response curve to its top."""
    errors: Singles
    """The sds of the crowd's offset, log slope and log noise about the panel's."""


def record(
    model: Model, steps: int, share: Floats, population: Population, rng: np.random.Generator
) -> RatingDraws:
    """The model's present draw. `share` is how much each rater counts."""
    weights, separation = model.geometry.weights, model.geometry.separation
    mean_weights = share.astype(f32) @ weights + TINY
    tastes = share.astype(f32) @ (weights / mean_weights - 1) ** 2
    span = np.array([separation.min() - 1, separation.max() + 1], f32)
    crowd = np.array(share @ share * (population == "crowd"), f32)
    panel = _panel(model, steps, share, crowd, rng)
    table = _tabulate(panel, span, model.scaling.factors[prior.RESIDUAL])
    return RatingDraws(*placement(model, mean_weights), tastes, crowd, span, table)


def _panel(
    model: Model, steps: int, share: Floats, crowd: Singles, rng: np.random.Generator
) -> _Panel:
    knots = model.curve.knots
    spacing = (knots[-1] - knots[0]) / f32(CURVE_SAMPLES - 1)
    ratings = np.interp(np.arange(CURVE_SAMPLES), (knots - knots[0]) / spacing, KNOTS)
    if steps < CONTINUOUS_STEPS:
        ratings = np.rint(ratings * steps) / steps
    order = np.argsort(model.values.rater_offsets)
    members = order[np.searchsorted(share[order].cumsum(), _QUANTILES)]
    offset, slope, precision = model.ratings.channels[2 * members].T
    # A crowd's mean differs from its raters' by their spread over the root of their number.
    errors = model.scaling.factors[[prior.RATER_OFFSET, prior.RATER_SLOPE, prior.RATER_NOISE]]
    errors *= f32(np.sqrt(crowd) * (-1) ** rng.integers(2))
    errors[0] /= spacing
    return _Panel(
        offset=(offset - knots[0]) / spacing,
        slope=slope / spacing,
        noise=_NOISE[rng.integers(PANEL) :][:PANEL] / (precision * spacing),
        ratings=ratings.astype(f32),
        errors=errors,
    )


@inlined
def _interpolate(values: Singles, place: Any) -> Any:
    place = min(max(place, ZERO), f32(len(values)) - f32(1.001))
    cell = np.uint32(place)
    return values[cell] + (place - f32(cell)) * (values[cell + 1] - values[cell])


@inlined
def _poll(
    panel: _Panel, separation: Any, offset: Any, steepness: Any, noisiness: Any
) -> tuple[float, float]:
    """The mean and variance of the panel's ratings at that separation."""
    summed = squares = 0.0
    for m in range(PANEL):
        place = offset + panel.offset[m] + steepness * panel.slope[m] * separation
        rating = np.float64(_interpolate(panel.ratings, place + noisiness * panel.noise[m]))
        summed += rating
        squares += rating * rating
    return summed / PANEL, max(squares / PANEL - (summed / PANEL) ** 2, 0)


@kernel
def _tabulate(panel: _Panel, span: Singles, residual_scale: Any) -> Singles:
    table, step = np.zeros((GRID, int(_COLUMNS)), f32), (span[1] - span[0]) / f32(GRID - 1)
    for g in range(GRID):
        separation = span[0] + f32(g) * step
        mean, table[g, NOISE] = _poll(panel, separation, ZERO, ONE, ONE)
        table[g, MEAN] = mean
        for e in range(3 if panel.errors[0] else 0):
            offset, steeper = panel.errors[0] * f32(e == 0), exp(panel.errors[1] * f32(e == 1))
            moved, _ = _poll(panel, separation, offset, steeper, exp(panel.errors[2] * f32(e == 2)))
            table[g, CROWD] += (moved - mean) ** 2

    for g in range(GRID):
        summed = second_moment = 0.0
        for residual in _RESIDUALS:
            rating = _interpolate(table[:, MEAN], f32(g) + residual * residual_scale / step)
            summed += rating
            second_moment += rating * np.float64(rating)
        table[g, BLURRED] = summed / len(_RESIDUALS)
        table[g, RESIDUAL] = max(
            second_moment / len(_RESIDUALS) - (summed / len(_RESIDUALS)) ** 2, 0
        )
    return table


@kernel
def _look_up(
    points: Singles,
    offsets: Singles,
    factors: Singles,
    tastes: Singles,
    crowd: Singles,
    spans: Singles,
    tables: Singles,
    first: Indices,
    second: Indices,
    blurred: Indices,
    means: Singles,
    variances: Singles,
    by_draw: Singles,
) -> None:
    """`means` holds residuals and covariates' effects, and gets the mean ratings."""
    near, far = np.empty(len(first), f32), np.empty(len(first), f32)
    for d in range(len(means)):
        mean, own, offset, weights = means[d], points[d], offsets[d], factors[d]
        table, taste = tables[d].ravel(), row(tastes, d)
        for p in range(len(first)):
            gap = row(own, first[p]) - row(own, second[p])
            squares = gap * gap
            near[p], far[p] = total(squares), total(taste * squares * squares)
            mean[p] += offset[first[p]] + offset[second[p]]
        start, scale, summed = spans[d, 0], f32(GRID - 1) / (spans[d, 1] - spans[d, 0]), ZERO
        for p in range(len(first)):
            squared, sd, rest = near[p], np.sqrt(far[p]), mean[p] - start
            near[p] = _within_grid((rest + link(max(squared - sd, ZERO), weights)) * scale)
            far[p] = _within_grid((rest + link(squared + sd, weights)) * scale)
        for p in range(len(first)):
            low, high = _cell(table, near[p], blurred[p]), _cell(table, far[p], blurred[p])
            nearest = np.uint32(HALF * (near[p] + far[p] + ONE)) * _COLUMNS
            mean[p] = HALF * (low + high)
            residual = table[nearest + RESIDUAL] * f32(blurred[p])
            of_tastes = (high - mean[p]) ** 2
            variances[p, 0] += table[nearest + NOISE] + of_tastes
            variances[p, 1] += table[nearest + CROWD] + crowd[d] * of_tastes
            variances[p, 2] += residual
            summed += residual
        by_draw[d] = summed


@inlined
def _within_grid(place: Any) -> Any:
    return min(max(place, ZERO), f32(GRID - 1.001))


@inlined
def _cell(table: Singles, place: Any, column: Any) -> Any:
    """Interpolates in a column of a flattened table."""
    at = np.uint32(place) * _COLUMNS + column
    return table[at] + (place - np.floor(place)) * (table[at + _COLUMNS] - table[at])
