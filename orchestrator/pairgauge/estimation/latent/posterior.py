"""Posterior draws, and the mean ratings that they imply for any pair."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, stdtrit

from pairgauge.arrays import Floats, Ints, pair_items
from pairgauge.estimation.latent import kernels, raters
from pairgauge.estimation.latent.chain import Parameters
from pairgauge.estimation.latent.kernels import Singles, f32, kernel
from pairgauge.estimation.latent.observations import KNOTS, Observations

GRID = 64
PANEL = 233
_QUANTILES = (np.arange(PANEL) + 0.5) / PANEL
# A Fibonacci lattice pairs raters with noise more evenly than chance would.
_NOISE = logit(_QUANTILES)[np.arange(PANEL) * 144 % PANEL].astype(f32)
_RESIDUALS = stdtrit(4, (np.arange(24) + 0.5) / 24) * 1.1
MEAN, NOISE, UNASKED_MEAN, UNASKED_VARIANCE = range(4)


@dataclass(frozen=True)
class Draws:
    points: Singles
    offsets: Singles
    link: Singles
    residuals: Singles
    span: Singles
    tables: Singles


@kernel
def _panel_moments(grid, offset, slope, start, step, ratings, out):
    last = f32(len(ratings) - 1.001)
    for g in range(len(grid)):
        total = squares = f32(0)
        for r in range(len(offset)):
            place = min(max((offset[r] + slope[r] * grid[g] - start) / step, f32(0)), last)
            cell = np.uint32(place)
            rating = ratings[cell] + (place - f32(cell)) * (ratings[cell + 1] - ratings[cell])
            total += rating
            squares += rating * rating
        out[0, g] = total / len(offset)
        out[1, g] = max(squares / len(offset) - out[0, g] ** 2, 0)


def record(now: Parameters, seen: Observations, rng) -> tuple:
    counts = np.bincount(seen.rater, minlength=seen.n_raters)
    if len(seen):
        uneven = max(0, 1 - counts.mean() / (counts.var() + 1e-9))
        weight = (counts.mean() + uneven * (counts - counts.mean())) * np.where(
            (now.kind == raters.SINCERE) | (now.kind == raters.REVERSED), 1, 1e-9
        )
        order = np.argsort(now.rater_offset)
        share = weight[order].cumsum()
        panel = order[np.searchsorted(share, _QUANTILES * share[-1])]
        offset, slope, noise = (
            now.rater_offset[panel],
            now.rater_slope[panel],
            np.roll(_NOISE, rng.integers(PANEL)) / now.rater_precision[panel],
        )
    else:
        offset, slope, noise = np.zeros(PANEL, f32), np.ones(PANEL, f32), _NOISE / 3
    low, high = now.apart.min(initial=-1) - 1, now.apart.max(initial=1) + 1
    grid = np.linspace(low, high, GRID, dtype=f32)
    margin = (now.knots[-1] - now.knots[0]) / 500
    views, step = np.linspace(now.knots[0] - margin, now.knots[-1] + margin, 512, retstep=True)
    ratings = np.interp(views, now.knots, KNOTS)
    if seen.steps <= 100:
        ratings = np.rint(ratings * seen.steps) / seen.steps
    tables = np.empty((4, GRID), f32)
    _panel_moments(
        grid, offset + noise, slope, f32(views[0]), f32(step), ratings.astype(f32), tables
    )
    blurred = np.interp(grid + now.residual_scale * _RESIDUALS[:, None], grid, tables[MEAN])
    tables[UNASKED_MEAN], tables[UNASKED_VARIANCE] = blurred.mean(axis=0), blurred.var(axis=0)
    return (
        now.points,
        now.offsets,
        now.link,
        now.residuals.astype(np.float16),
        np.array([low, high], f32),
        tables,
    )


@kernel
def _look_up(apart, slot, residuals, span, tables, private, noise):
    scale = f32(GRID - 1) / (span[1] - span[0])
    for p in range(len(apart)):
        asked = slot[p] >= 0
        value = apart[p] + residuals[slot[p]] if asked else apart[p]
        place = min(max((value - span[0]) * scale, f32(0)), f32(GRID - 1.001))
        cell = np.uint32(place)
        row = MEAN if asked else UNASKED_MEAN
        apart[p] = tables[row, cell] + (place - f32(cell)) * (
            tables[row, cell + 1] - tables[row, cell]
        )
        noise[p] += tables[NOISE, cell]
        if not asked:
            private[p] += tables[UNASKED_VARIANCE, cell]


class Posterior:
    def __init__(self, seen: Observations, draws: Draws) -> None:
        self.seen, self.draws = seen, draws
        self._slot = np.full(seen.n_items * (seen.n_items - 1) // 2, -1, np.int32)
        self._slot[seen.pairs] = np.arange(len(seen.pairs))
        self._residuals = draws.residuals.astype(f32)

    def sample(self, pairs: Ints) -> tuple[Singles, Singles, Singles]:
        """Draws by pairs of the mean rating; variance that the draws leave out; answer noise."""
        d = self.draws
        first, second = (ends.astype(np.uint32) for ends in pair_items(self.seen.n_items, pairs))
        slot = self._slot[pairs]
        means = np.empty((len(d.link), len(pairs)), f32)
        private, noise = np.zeros((2, len(pairs)), f32)
        for s, row in enumerate(means):
            kernels.separations(d.points[s], d.offsets[s], d.link[s], first, second, row)
            _look_up(row, slot, self._residuals[s], d.span[s], d.tables[s], private, noise)
        private, noise = private / len(means), noise / len(means)
        if self.seen.exact:
            asked = slot >= 0
            means[:, asked] = self.seen.value[slot[asked]]
            return means, np.where(asked, 0, private + noise), np.zeros_like(noise)
        return means, private, noise

    def moments(self) -> tuple[Floats, Floats]:
        size = len(self._slot)
        mean, variance = np.empty((2, size))
        for start in range(0, size, 16384):
            pairs = np.arange(start, min(start + 16384, size))
            means, private, _ = self.sample(pairs)
            mean[pairs], variance[pairs] = means.mean(axis=0), means.var(axis=0) + private
        if self.seen.exact:
            mean[self.seen.pairs], variance[self.seen.pairs] = self.seen.value, 0
        return mean.clip(0, 1), variance
