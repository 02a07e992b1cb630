"""Posterior draws in a compact form, and the mean ratings that they imply for any pair."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, stdtrit

from pairgauge.arrays import Ints
from pairgauge.estimators.latent import kinds
from pairgauge.estimators.latent.chain import Parameters
from pairgauge.estimators.latent.kernels import Indices, Singles, f32, kernel, separations
from pairgauge.estimators.latent.observations import CONTINUOUS_STEPS, KNOTS, Observations
from pairgauge.estimators.latent.prior import RESIDUAL_FREEDOM

GRID = 64
CURVE_SAMPLES = 512
MEAN, NOISE, UNASKED_MEAN, UNASKED_VARIANCE = range(4)

# A Fibonacci lattice pairs a panel of raters with noise more evenly than chance would.
PANEL, PANEL_STEP = 233, 144
_QUANTILES = (np.arange(PANEL) + 0.5) / PANEL
_NOISE = logit(_QUANTILES)[np.arange(PANEL) * PANEL_STEP % PANEL].astype(f32)
# Widened to make up for the tails that so few quantiles miss.
_RESIDUALS = 1.1 * stdtrit(RESIDUAL_FREEDOM, (np.arange(24) + 0.5) / 24)[:, None]


class Draw(NamedTuple):
    points: Singles
    offsets: Singles
    link: Singles
    residuals: NDArray[np.float16]
    span: Singles
    """The separations at the two ends of `tables`."""
    tables: Singles
    """What the sincere raters would say at each separation: rows MEAN to UNASKED_VARIANCE."""


def record(now: Parameters, seen: Observations, rng: np.random.Generator) -> Draw:
    span = np.array([now.apart.min() - 1, now.apart.max() + 1], f32)
    grid = np.linspace(span[0], span[1], GRID, dtype=f32)
    views, spacing = np.linspace(now.knots[0], now.knots[-1], CURVE_SAMPLES, retstep=True)
    ratings = np.interp(views, now.knots, KNOTS)
    if seen.steps < CONTINUOUS_STEPS:
        ratings = np.rint(ratings * seen.steps) / seen.steps
    panel = _panel(now, seen)
    shift = rng.integers(PANEL)
    noise = _NOISE.take(np.arange(shift, shift + PANEL), mode="wrap") / now.rater_precision[panel]
    start = (now.rater_offset[panel] + noise - now.knots[0]) / f32(spacing)
    tables = np.empty((4, GRID), f32)
    _poll(grid, start, now.rater_slope[panel] / f32(spacing), ratings.astype(f32), tables)
    blurred = np.interp(grid + now.residual_scale * _RESIDUALS, grid, tables[MEAN])
    tables[UNASKED_MEAN], tables[UNASKED_VARIANCE] = blurred.mean(axis=0), blurred.var(axis=0)
    return Draw(
        now.points, now.offsets.copy(), now.link, now.residuals.astype(np.float16), span, tables
    )


def _panel(now: Parameters, seen: Observations) -> Ints:
    """Raters who stand for the sincere population, from lowest offset to highest."""
    counts = seen.per_rater()
    # Those who answer more count for more, but only beyond what the luck of the draw explains.
    uneven = max(0, 1 - counts.mean() / (counts.var() + 1e-9))
    weight = counts.mean() + uneven * (counts - counts.mean())
    weight[(now.kind == kinds.RANDOM) | (now.kind == kinds.CONSTANT)] *= 1e-9
    order = np.argsort(now.rater_offset)
    share = weight[order].cumsum()
    return np.asarray(order[np.searchsorted(share, _QUANTILES * share[-1])])


def implied_means(
    draws: list[Draw], first: Indices, second: Indices, slot: NDArray[np.int32]
) -> tuple[Singles, Singles, Singles]:
    """Draws by pairs of the mean rating; the variance that draws omit; the variance of an answer.

    `slot` is -1 for an unasked pair, whose residual is averaged over and not drawn.
    """
    means = np.empty((len(draws), len(slot)), f32)
    omitted, noise = np.zeros((2, len(slot)), f32)
    asked = np.flatnonzero(slot >= 0)
    for draw, row in zip(draws, means, strict=True):
        separations(draw.points, draw.offsets, draw.link, first, second, row)
        row[asked] += draw.residuals[slot[asked]]
        _look_up(row, slot, draw.span, draw.tables, omitted, noise)
    omitted /= len(draws)
    noise /= len(draws)
    return means, omitted, noise


@kernel
def _poll(grid: Singles, start: Singles, slope: Singles, ratings: Singles, tables: Singles) -> None:
    last = f32(len(ratings) - 1.001)
    for g in range(len(grid)):
        total = squares = 0.0
        for r in range(len(start)):
            place = min(max(start[r] + slope[r] * grid[g], f32(0)), last)
            cell = np.uint32(place)
            rating = ratings[cell] + (place - f32(cell)) * (ratings[cell + 1] - ratings[cell])
            total += rating
            squares += rating * np.float64(rating)
        tables[MEAN, g] = total / len(start)
        tables[NOISE, g] = max(squares / len(start) - (total / len(start)) ** 2, 0)


@kernel
def _look_up(
    apart: Singles,
    slot: NDArray[np.int32],
    span: Singles,
    tables: Singles,
    omitted: Singles,
    noise: Singles,
) -> None:
    """Replaces separations by mean ratings, and adds to the two variances."""
    scale = f32(GRID - 1) / (span[1] - span[0])
    for p in range(len(apart)):
        place = min(max((apart[p] - span[0]) * scale, f32(0)), f32(GRID - 1.001))
        cell, row = np.uint32(place), MEAN if slot[p] >= 0 else UNASKED_MEAN
        beyond = place - f32(cell)
        apart[p] = tables[row, cell] + beyond * (tables[row, cell + 1] - tables[row, cell])
        noise[p] += tables[NOISE, cell] + beyond * (tables[NOISE, cell + 1] - tables[NOISE, cell])
        if slot[p] < 0:
            omitted[p] += tables[UNASKED_VARIANCE, cell]
