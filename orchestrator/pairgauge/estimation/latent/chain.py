"""One Markov chain over the model's parameters."""

from dataclasses import dataclass

import numpy as np

from pairgauge.arrays import Ints
from pairgauge.estimation.latent import kernels, raters
from pairgauge.estimation.latent.kernels import (
    DIMENSIONS,
    LEVEL,
    LINK_TERMS,
    LOG_PRECISION,
    STRETCH,
    Indices,
    Singles,
    f32,
)
from pairgauge.estimation.latent.observations import KNOTS, Observations
from pairgauge.estimation.latent.prior import CLUSTERS, POINT, Prior


@dataclass
class ChainState:
    position: Singles
    local_scale: Singles
    curvature: Singles
    cluster: Indices
    kind: Ints
    bounds: Ints


@dataclass
class Parameters:
    points: Singles
    offsets: Singles
    link: Singles
    residuals: Singles
    residual_scale: float
    knots: Singles
    rater_offset: Singles
    rater_slope: Singles
    rater_precision: Singles
    kind: Ints
    apart: Singles


class Chain:
    def __init__(
        self, seen: Observations, prior: Prior, start: ChainState | None, rng: np.random.Generator
    ) -> None:
        self.seen, self.prior, self.rng = seen, prior, rng
        self.position = rng.standard_normal(prior.size, f32)
        self.local_scale = prior.local_scale.copy()
        self.curvature = np.full(prior.size, 5, f32)
        self.kind = np.full(seen.n_raters, raters.SINCERE)
        if start is None:
            self.position[: prior.raters.start] *= 0.3
            self.curvature[: prior.raters.start] = len(seen)
            self.curvature[prior.raters.start : prior.residuals.start] += len(seen) / seen.n_items
            self.cluster = np.zeros(seen.n_items, np.uint32)
        else:
            for at, old, end in zip(prior.bounds, start.bounds, start.bounds[1:]):
                for name in ("position", "local_scale", "curvature"):
                    getattr(self, name)[at : at + end - old] = getattr(start, name)[old:end]
            self.cluster = start.cluster.copy()
            self.kind[: len(start.kind)] = start.kind
        self.concentration = 3.0
        self._evidence = raters.careless_evidence(seen)
        place = np.interp(seen.edges, KNOTS, np.arange(len(KNOTS)))
        segment = np.minimum(place.astype(np.uint32), len(KNOTS) - 2)
        self._curve = (
            segment,
            *(
                a.astype(f32)
                for a in (place - segment, seen.base_rise, seen.stretch, seen.centring)
            ),
        )
        self._buffers = np.zeros((5, prior.size), f32)
        self._work = np.zeros((16, max(prior.size, len(seen), len(seen.edges))), f32)
        self._heaviness = np.ones(prior.size, f32)
        self._heaviness[: prior.raters.start] = 6
        self._heaviness[prior.centres] = 2
        ends = np.concatenate([seen.first[seen.slot], seen.second[seen.slot]])
        order = np.argsort(ends, kind="stable")
        self._starts = np.searchsorted(ends[order], np.arange(seen.n_items + 1)).astype(np.uint32)
        self._partner = np.roll(ends, len(seen))[order]
        self._incident = order % max(len(seen), 1)
        self._read_answers()

    def state(self) -> ChainState:
        return ChainState(
            self.position,
            self.local_scale,
            self.curvature,
            self.cluster,
            self.kind,
            self.prior.bounds,
        )

    def advance(self, adaptation: float, judge: bool = True) -> Parameters:
        self._glide(adaptation)
        self.prior.redraw_scales(self.position, self.rng)
        self._redraw_tails()
        if 1:
            self._regroup()
            if 1:
                self._jump(self.parameters())
        now = self.parameters()
        if judge and 1:
            self._judge_raters(now)
        return now

    def _scales(self) -> Singles:
        return self.prior.group_scales(self.position).take(self.prior.group) * self.local_scale

    def parameters(self) -> Parameters:
        prior, seen = self.prior, self.seen
        values = prior.mean + self._scales() * self.position
        shared = values[prior.shared]
        self._centres = values[prior.centres].reshape(-1, DIMENSIONS)
        points = values[prior.points].reshape(-1, DIMENSIONS) + self._centres[self.cluster]
        link = np.exp(shared[:LINK_TERMS])
        apart = np.empty(len(seen.pairs), f32)
        kernels.separations(points, values[prior.offsets], link, seen.first, seen.second, apart)
        shift = shared[LEVEL] - apart.sum() / f32(max(len(apart), 1))
        if not len(apart):
            shift -= link[0]
        rises = seen.base_rise * np.exp(values[prior.wiggles] + shared[STRETCH] * seen.stretch)
        knots = np.concatenate([[0], rises.cumsum()]) - rises @ seen.centring
        offset, log_slope, log_precision = values[prior.raters].reshape(-1, 3).T
        return Parameters(
            points,
            values[prior.offsets] + shift / 2,
            link,
            values[prior.residuals],
            float(prior.group_scales(self.position)[-1]),
            knots.astype(f32),
            offset,
            np.exp(log_slope),
            np.exp(log_precision + shared[LOG_PRECISION]),
            self.kind,
            apart + shift + values[prior.residuals],
        )

    def _read_answers(self) -> None:
        seen = self.seen
        kind = self.kind[seen.rater]
        last = np.uint32(len(seen.edges) - 1)
        lower = np.where(kind == raters.REVERSED, last - seen.upper, seen.lower)
        upper = np.where(kind == raters.REVERSED, last - seen.lower, seen.upper)
        # An ignored answer becomes "somewhere on the scale".
        ignored = (kind == raters.RANDOM) | (kind == raters.CONSTANT)
        lower[ignored], upper[ignored] = 0, last
        self._lower, self._upper = lower, upper

    def _glide(self, adaptation: float) -> None:
        prior, seen = self.prior, self.seen
        problem = kernels.Problem(
            prior.bounds,
            seen.first,
            seen.second,
            seen.slot,
            seen.rater,
            self._lower,
            self._upper,
            *self._curve,
            self.cluster,
        )
        mass = 1 + self._heaviness * self._scales() ** 2 * self.curvature
        stride = f32(0.3 * self.rng.uniform(0.7, 1.1)) / np.sqrt(mass)
        felt = np.zeros_like(self.curvature)
        kernels.glide(
            problem,
            self.position,
            self.rng.standard_normal(prior.size, f32),
            stride,
            24,
            prior.mean,
            self.local_scale,
            prior.group,
            prior.scale_mean,
            prior.scale_loadings,
            felt,
            self._buffers,
            self._work,
        )
        self.curvature += f32(adaptation) * (felt - self.curvature)

    def _redraw_tails(self) -> None:
        """Student's t priors, as normals whose own scales are drawn afresh."""
        prior = self.prior
        for block, width, freedom in (
            (prior.residuals, 1, 4),
            (prior.points, DIMENSIONS, 8),
            (prior.raters, 1, 6),
        ):
            position = self.position[block].reshape(-1, width)
            local = self.local_scale[block].reshape(-1, width)
            position *= local
            squares = np.einsum("ij,ij->i", position, position)
            local[:] = np.sqrt(
                (freedom + squares)
                / (2 * self.rng.standard_gamma((freedom + width) / 2, len(squares), f32))
            )[:, None]
            position /= local

    def _cluster_luck(self) -> Singles:
        sizes = np.bincount(self.cluster, minlength=CLUSTERS)
        log_weights = np.log(self.rng.standard_gamma(sizes + 5 / CLUSTERS) + 1e-30).astype(f32)
        return log_weights - np.log(
            self.rng.standard_exponential((self.seen.n_items, CLUSTERS), f32) + f32(1e-30)
        )

    def _regroup(self) -> None:
        """Draw each item's cluster while its point stays put."""
        prior = self.prior
        scales = self._scales()
        unit = prior.group_scales(self.position)[POINT]
        centres = (scales * self.position)[prior.centres].reshape(-1, DIMENSIONS) / unit
        local = self.local_scale[prior.points][::DIMENSIONS, None]
        own = self.position[prior.points].reshape(-1, DIMENSIONS)
        points = own * local + centres[self.cluster]
        fit = (points @ centres.T - (centres**2).sum(axis=1) / 2) / local**2
        self.cluster = np.argmax(fit + self._cluster_luck(), axis=1).astype(np.uint32)
        own[:] = (points - centres[self.cluster]) / local

    def _edges(self, now: Parameters) -> Singles:
        edges = np.interp(self.seen.edges, KNOTS, now.knots).astype(f32)
        edges[[0, -1]] = -1e4, 1e4
        return edges

    def _jump(self, now: Parameters) -> None:
        seen = self.seen
        edges = self._edges(now)
        slope, precision = now.rater_slope.take(seen.rater), now.rater_precision.take(seen.rater)
        rest = now.offsets.take(seen.first) + now.offsets.take(seen.second) + now.residuals
        base = now.rater_offset.take(seen.rater) + slope * rest.take(seen.slot)
        terms = np.stack(
            [
                slope * precision,
                (edges.take(self._lower) - base) * precision,
                (edges.take(self._upper) - base) * precision,
            ],
            axis=1,
        )
        kernels.jump(
            now.points,
            self.cluster,
            self._centres,
            self._cluster_luck(),
            now.link,
            self._starts,
            self._partner,
            terms.take(self._incident, axis=0),
        )
        moved = np.empty_like(now.apart)
        kernels.separations(now.points, now.offsets, now.link, seen.first, seen.second, moved)
        self.position[self.prior.shared][LEVEL] += (moved + now.residuals - now.apart).sum() / max(
            len(moved), 1
        )

    def _judge_raters(self, now: Parameters) -> None:
        seen = self.seen
        edges = self._edges(now)
        precision = now.rater_precision.take(seen.rater)
        view = now.rater_offset.take(seen.rater) + now.rater_slope.take(
            seen.rater
        ) * now.apart.take(seen.slot)
        for kind, lower, upper in (
            (raters.SINCERE, edges.take(seen.lower), edges.take(seen.upper)),
            (raters.REVERSED, edges[::-1].take(seen.upper), edges[::-1].take(seen.lower)),
        ):
            low, high = (lower - view) * precision, (upper - view) * precision
            chance = (f32(1e-7) - np.expm1(low - high)) / (
                (1 + np.exp(low.clip(-30, 30))) * (1 + np.exp(-high.clip(-30, 30)))
            )
            self._evidence[kind] = np.bincount(seen.rater, np.log(chance), seen.n_raters)
        kind = raters.draw_kinds(self._evidence, self.kind, self.rng)
        if (kind != self.kind).any():
            self.kind = kind
            self._read_answers()
