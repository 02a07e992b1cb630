"""One Markov chain over the model's parameters.

A sweep is a short Hamiltonian trajectory and then Gibbs draws of the scales, the items'
clusters and the raters' kinds. There is no Metropolis correction: the steps are small, and the
Gibbs draws start from the points where gradients are taken, which are exact for a Gaussian.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pairgauge.arrays import Bools, Ints
from pairgauge.estimators.latent import kernels, kinds
from pairgauge.estimators.latent.kernels import DIMENSIONS, FAR, Indices, Singles, f32
from pairgauge.estimators.latent.observations import KNOTS, Observations
from pairgauge.estimators.latent.prior import (
    CLUSTERS,
    LOADINGS,
    LOG_SCALES,
    POINT,
    RESIDUAL,
    Prior,
    group_scales,
)

STEPS = 24
STEP_SIZE = 0.3
# Parameters that many answers share are strongly coupled, so they get smaller steps.
SHARED_MASS = 6
CENTRE_MASS = 2
FIRST_CURVATURE = 5


@dataclass(frozen=True)
class ChainState:
    """All that a chain needs to go on, even after more answers have come."""

    position: Singles
    local_scale: Singles
    curvature: Singles
    """The running mean of each squared gradient, which sets that parameter's step size."""
    cluster: Indices
    kind: Ints
    bounds: Ints


@dataclass(frozen=True)
class Parameters:
    """The model's values at one moment of a chain."""

    points: Singles
    centres: Singles
    offsets: Singles
    link: Singles
    residuals: Singles
    residual_scale: float
    apart: Singles
    """How far apart each asked pair seems, residual included."""
    knots: Singles
    rater_offset: Singles
    rater_slope: Singles
    rater_precision: Singles
    kind: Ints


class Chain:
    def __init__(
        self, seen: Observations, start: ChainState | None, equals: Bools, rng: np.random.Generator
    ) -> None:
        """Raters who are `equals` share one slope and one level of noise, so they count alike."""
        self._seen, self._rng = seen, rng
        self._prior = prior = Prior(seen)
        self._motion = np.zeros((4, prior.size), f32)
        self._position = self._motion[0]
        self._position[:] = rng.standard_normal(prior.size, f32)
        self._local_scale = prior.local_scale
        self._free = np.ones(prior.size, f32)
        self._free[prior.raters].reshape(-1, 3)[equals, 1:] = 0
        self._curvature = np.full(prior.size, FIRST_CURVATURE, f32)
        self._cluster = np.zeros(seen.n_items, np.uint32)
        self._kind = np.full(seen.n_raters, kinds.SINCERE)
        if start is None:
            self._position[: prior.raters.stop] *= 0.3
            self._curvature[: prior.raters.start] += len(seen)
            self._curvature[prior.raters.start : prior.residuals.start] += len(seen) / seen.n_items
        else:
            self._resume(start)
        self._sweeps, self._judged = 0, False
        self._evidence, self._counts = kinds.careless_evidence(seen), seen.per_rater().clip(1)
        self._lower, self._upper = kinds.meant_edges(seen, self._kind)

        self._mass_factor = np.ones(prior.size, f32)
        self._mass_factor[: prior.raters.start] = SHARED_MASS
        self._mass_factor[prior.centres] = CENTRE_MASS
        place = np.interp(seen.edges, KNOTS, np.arange(len(KNOTS)))
        segment = np.minimum(place.astype(np.uint32), len(KNOTS) - 2)
        shape = (place - segment, seen.base_rise, seen.stretch, seen.centring)
        self._curve = (segment, *(column.astype(f32) for column in shape))
        self._work = np.zeros((kernels.WORK_ROWS, max(prior.size, len(seen), len(place))), f32)

        ends = np.concatenate([seen.first[seen.slot], seen.second[seen.slot]])
        by_item = np.argsort(ends, kind="stable")
        self._starts = np.searchsorted(ends[by_item], np.arange(seen.n_items + 1)).astype(np.uint32)
        self._partner, self._incident = np.roll(ends, len(seen))[by_item], by_item % len(seen)

    def state(self) -> ChainState:
        moving = (self._position.copy(), self._local_scale, self._curvature)
        return ChainState(*moving, self._cluster, self._kind, self._prior.bounds)

    def sweep(self, adaptation: float, trusted: Bools | None) -> Parameters:
        """Judges all raters but the `trusted`, or nobody if that is None.

        `adaptation` is how fast step sizes follow the gradients.
        """
        self._integrate(adaptation)
        self._prior.redraw_scales(self._position, self._rng)
        now = self._parameters()
        edges = np.interp(self._seen.edges, KNOTS, now.knots).astype(f32)
        edges[0], edges[-1] = -FAR, FAR
        self._regroup(now, edges)
        self._sweeps += 1
        if self._sweeps % 2 == 0:
            self._prior.redraw_tails(self._position, self._local_scale, self._rng)
        elif trusted is not None:
            self._judge_raters(now, edges, trusted)
        return now

    def _resume(self, start: ChainState) -> None:
        """New raters and pairs come at the ends of their blocks, and keep their prior draws."""
        blocks = zip(self._prior.bounds, np.diff(start.bounds), strict=False)
        known = np.concatenate([at + np.arange(length) for at, length in blocks])
        self._position[known] = start.position
        self._local_scale[known] = start.local_scale
        self._curvature[known] = start.curvature
        self._cluster[:] = start.cluster
        self._kind[: len(start.kind)] = start.kind

    def _scales(self) -> Singles:
        return group_scales(self._position).take(self._prior.group) * self._local_scale * self._free

    def _integrate(self, adaptation: float) -> None:
        prior, seen = self._prior, self._seen
        position, velocity, step_size, summed_squared_gradient = self._motion
        position += step_size * velocity / 2
        velocity[:], summed_squared_gradient[:] = self._rng.standard_normal(prior.size, f32), 0
        mass = 1 + self._mass_factor * self._scales() ** 2 * self._curvature
        step_size[:] = STEP_SIZE * self._rng.uniform(0.7, 1.1) / np.sqrt(mass)
        answers = (seen.first, seen.second, seen.slot, seen.rater, self._lower, self._upper)
        layout = tuple(prior.bounds[1:-1].tolist())
        problem = kernels.Problem._make((*answers, *self._curve, self._cluster, layout))
        local_scale = self._local_scale * self._free
        scaling = kernels.Scaling(prior.mean, local_scale, prior.group, LOG_SCALES, LOADINGS)
        kernels.leapfrog(problem, scaling, self._motion, STEPS, self._work)
        self._curvature += adaptation * (summed_squared_gradient / STEPS - self._curvature)

    def _parameters(self) -> Parameters:
        prior, seen = self._prior, self._seen
        values = prior.mean + self._scales() * self._position
        shared, residuals = values[prior.shared], values[prior.residuals]
        centres = values[prior.centres].reshape(-1, DIMENSIONS)
        points = values[prior.points].reshape(-1, DIMENSIONS) + centres[self._cluster]
        link, apart = np.exp(shared[: kernels.LINK_TERMS]), np.empty_like(residuals)
        kernels.separations(points, values[prior.offsets], link, seen.first, seen.second, apart)
        shift = shared[kernels.LEVEL] - apart.sum() / len(apart)
        bends = values[prior.bends] + shared[kernels.STRETCH] * seen.stretch
        rises = seen.base_rise * _factor(bends)
        offset, log_slope, log_precision = values[prior.raters].reshape(-1, 3).T
        return Parameters(
            points=points,
            centres=centres,
            offsets=values[prior.offsets] + shift / 2,
            link=link,
            residuals=residuals,
            residual_scale=float(group_scales(self._position)[RESIDUAL]),
            apart=apart + shift + residuals,
            knots=(np.append(0, rises.cumsum()) - rises @ seen.centring).astype(f32),
            rater_offset=offset,
            rater_slope=_factor(log_slope),
            rater_precision=_factor(log_precision) * np.exp(shared[kernels.LOG_PRECISION]),
            kind=self._kind,
        )

    def _regroup(self, now: Parameters, edges: Singles) -> None:
        """Lets items jump between clusters, across gaps that a trajectory would seldom cross."""
        prior, seen = self._prior, self._seen
        slope, precision = now.rater_slope.take(seen.rater), now.rater_precision.take(seen.rater)
        unmoved = now.offsets.take(seen.first) + now.offsets.take(seen.second) + now.residuals
        view = now.rater_offset.take(seen.rater) + slope * unmoved.take(seen.slot)
        terms = precision * [slope, edges.take(self._lower) - view, edges.take(self._upper) - view]
        answers = self._starts, self._partner, terms.T.take(self._incident, axis=0)

        sizes = (
            np.bincount(self._cluster, minlength=CLUSTERS) + prior.cluster_concentration / CLUSTERS
        )
        log_shares = np.log(self._rng.standard_gamma(sizes) + 1e-30).astype(f32)
        unit = group_scales(self._position)[POINT]
        centres = now.centres / unit
        log_odds = (now.points / unit) @ centres.T - (centres**2).sum(axis=1) / 2 + log_shares
        chances = self._rng.random((2, seen.n_items), f32)
        kernels.regroup(
            now.points,
            self._cluster,
            now.centres.T.copy(),
            log_shares,
            log_odds,
            chances,
            now.link,
            answers,
        )
        self._position[prior.points] = ((now.points - now.centres[self._cluster]) / unit).ravel()

        # The level is the asked pairs' mean, so it follows the items that jumped.
        before = now.apart.sum()
        kernels.separations(now.points, now.offsets, now.link, seen.first, seen.second, now.apart)
        now.apart[:] += now.residuals
        self._position[prior.shared][kernels.LEVEL] += (now.apart.sum() - before) / len(now.apart)

    def _judge_raters(self, now: Parameters, edges: Singles, trusted: Bools) -> None:
        seen, prior = self._seen, self._prior
        positions = self._position[prior.raters].reshape(-1, 3)
        offset_scale = self._scales()[prior.raters][::3]
        slope, precision = now.rater_slope.take(seen.rater), now.rater_precision.take(seen.rater)
        unshifted = slope * now.apart.take(seen.slot)
        readings = {
            kinds.SINCERE: (edges.take(seen.lower), edges.take(seen.upper)),
            kinds.REVERSED: (edges[::-1].take(seen.upper), edges[::-1].take(seen.lower)),
        }
        # Mirroring answers moves their average, so each reading is tried with its own offset.
        offsets = np.tile(now.rater_offset, (len(kinds.FLAGS), 1))
        averages = {
            kind: seen.per_rater(np.clip(bounds, *now.knots[[0, -1]]).mean(axis=0)) / self._counts
            for kind, bounds in readings.items()
        }
        gap = averages[kinds.REVERSED] - averages[kinds.SINCERE]
        offsets[kinds.REVERSED] += gap * (self._kind == kinds.SINCERE)
        offsets[kinds.SINCERE] -= gap * (self._kind == kinds.REVERSED)
        for reading, (lower, upper) in readings.items():
            view = offsets[reading].take(seen.rater) + unshifted
            low, high = (lower - view) * precision, (upper - view) * precision
            tails = (1 + np.exp(low.clip(-30, 30))) * (1 + np.exp(-high.clip(-30, 30)))
            between = 1e-7 - np.expm1(np.minimum(low - high, 0))
            self._evidence[reading] = seen.per_rater(np.log(between / tails))

        offsets /= offset_scale
        kind = kinds.draw_kinds(self._evidence - offsets**2 / 2, self._kind, self._rng)
        kind[trusted] = kinds.SINCERE
        positions[:, 0] = np.choose(kind, offsets)
        if not self._judged:
            plain = kinds.plain_cases(seen, self._evidence, now.apart, kind)
            changed = (plain != kind) & ~trusted
            kind[changed], positions[changed], self._judged = plain[changed], 0, True
        if not np.array_equal(kind, self._kind):
            self._kind = kind
            self._lower, self._upper = kinds.meant_edges(seen, kind)


def _factor(logarithm: NDArray[Any]) -> Singles:
    bounded = logarithm.clip(-kernels.TOP_LOG_FACTOR, kernels.TOP_LOG_FACTOR)
    return np.asarray(np.exp(bounded, dtype=f32))
