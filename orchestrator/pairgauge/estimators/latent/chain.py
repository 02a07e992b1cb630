"""One Markov chain over the model's parameters.

A sweep updates the clusters, the raters' kinds and the scales, and then follows a Hamiltonian
trajectory. There is no Metropolis correction: the steps are small, and draws are taken at the
points where gradients are, which are exact for a Gaussian. `benchmarks.latent_exact` measures
what that costs.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.special import gammaln

from pairgauge.arrays import Bools, Floats, Ints, Singles
from pairgauge.estimators.latent import density, gibbs, gradient, kinds, prior, workspace
from pairgauge.estimators.latent.basis import squared_gaps
from pairgauge.estimators.latent.draws import Draws
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.prior import CLUSTERS, DIMENSIONS, HYPERPRIORS, N_SHARED, Prior
from pairgauge.estimators.latent.simd import Indices, f32
from pairgauge.settings import Population

STEPS = 24
STEP_SIZE, STEP_JITTER = 0.3, (0.7, 1.1)
# Parameters that many answers share are strongly coupled, so they get smaller steps.
SHARED_MASS, CENTRE_MASS = 6, 2
# The share of a gradient's squared mean that is left out of the estimate of curvature.
STEADY_PULL = 0.99
FIRST_CURVATURE, FIRST_SPREAD = 1.0, 0.3
# A dimension would shrink before its points had found their places, and be slow to grow again.
# So a new chain holds the space's scales for a while, with the decay this many prior sds low.
UNFOLDING_SWEEPS, FIRST_DECAY = (8, 22), (0, -1.5)
# Those are for these numbers of items. Few items find their places quickly.
UNFOLDING_ITEMS = (30, 100)


class ChainState(NamedTuple):
    """All that a chain needs to go on, even after more answers have come."""

    position: Singles
    curvature: Singles
    """The running mean of each value's gradient's variance, for each answer that bears on it."""
    cluster: Indices
    kind: Ints
    repeated: Ints
    """The pairs that the residuals belong to."""


class Problem:
    """What all the chains of a fit have in common."""

    def __init__(self, seen: Observations, equals: Bools) -> None:
        """Raters who are `equals` share one slope and one level of noise, so they count alike."""
        self.seen, self.prior = seen, Prior(seen)
        self.incidence = gibbs.Incidence.of(seen)
        links = seen.basis.graph(seen.n_items) * f32(prior.COUPLING * seen.relevance)
        self.graph = gibbs.Graph(
            links.indptr.astype(np.uint32), links.indices.astype(np.uint32), links.data
        )
        self.per_rater = per_rater = seen.per_rater()

        self.free, self.mass, self.answers = np.ones((3, self.prior.size), f32)
        free, mass, answers = map(self.prior.split, (self.free, self.mass, self.answers))
        for block in filter(len, (free.rater_log_slopes, free.rater_log_noises)):
            block[equals] = 0
        mass.hyper[:] = mass.bends[:] = SHARED_MASS
        mass.centres[:] = mass.map[:] = CENTRE_MASS
        for block in (answers.hyper, answers.bends, answers.centres, answers.map):
            block += len(seen)
        for block in answers.of_raters:
            block.T[:] += per_rater
        for block in (answers.item_offsets, answers.displacements.T):
            block += seen.per_item()
        answers.undescribed.T[:] += seen.per_item()[seen.basis.undescribed]
        answers.residuals[:] += np.bincount(seen.residual_of_repeat)

        self.scale_indices = self.prior.scale_indices()
        self.redundant = null_space(self.prior.links.loadings.T, rcond=1e-5).astype(f32)
        """The directions in which hyperparameters offset each other, and change no shared value."""
        self.of_space = np.flatnonzero(
            self.prior.links.loadings[:, prior.CENTRE : prior.MAP].any(axis=1)
        )
        self.pure_scales = self.prior.pure_scales()
        self.counts = self.per_scale(self.free[len(free.hyper) :])
        self.function_squares = np.sum(seen.basis.functions**2, axis=0)[:, None]

    def per_scale(self, terms: Singles) -> Floats:
        """Sums a term for each scaled parameter, by the shared value that scales it."""
        return np.asarray(np.bincount(self.scale_indices, terms, N_SHARED), float)


class Chain(ABC):
    """After each sweep, `model` holds the values of a draw and `kind` the raters' kinds."""

    def __init__(
        self, problem: Problem, start: ChainState | None, rng: np.random.Generator
    ) -> None:
        self.problem, self._rng = problem, rng
        seen, size = problem.seen, problem.prior.size
        self.model = self._with_likelihood(workspace.build_model(seen, problem.prior))
        self.motion = workspace.Motion(*np.zeros((6, size), f32))
        self.kind = np.full(seen.n_raters, kinds.SINCERE)
        self._position = problem.prior.split(self.motion.position)
        self._curvature = np.full(size, FIRST_CURVATURE, f32)
        sweeps, decay = (
            np.interp(seen.n_items, UNFOLDING_ITEMS, e) for e in (UNFOLDING_SWEEPS, FIRST_DECAY)
        )
        self._sweeps, self._unfolding_sweeps = 0, round(sweeps) * (start is None)
        self.motion.position[:] = rng.standard_normal(size, f32)
        if start is None:
            self.model.layout.cluster[:] = rng.integers(CLUSTERS, size=seen.n_items)
            for block in self._position[:6]:
                block *= FIRST_SPREAD
            self._position.hyper[problem.of_space] = 0
            self._position.hyper[problem.prior.names.index("decay")] = decay
        else:
            self._resume(start)
        self.motion.position[:] *= problem.free
        gradient.evaluate(self.model, self.motion.position, self.motion.gradient)

    def state(self) -> ChainState:
        moving = self.motion.position, self._curvature, self.model.layout.cluster
        return ChainState._make([*map(np.copy, moving), self.kind, self.problem.seen.repeated])

    def sweep(self, adaptation: float, judged: Bools | None) -> None:
        """Draws the kinds of the `judged` raters, or leaves all kinds alone if that is None.

        `adaptation` is how fast step sizes follow the gradients.
        """
        self.update_clusters()
        if judged is not None and self._sweeps % 2 == 0:
            self.update_kinds(judged)
        if not self._is_unfolding:
            self.update_scales()
        self.follow_trajectory(adaptation)
        self._sweeps += 1

    @property
    def _is_unfolding(self) -> bool:
        return self._sweeps < self._unfolding_sweeps

    def step_sizes(self) -> Singles:
        """One over the root of each parameter's mass, which is near its posterior precision."""
        problem = self.problem
        information = self.model.scaling.scales**2 * self._curvature * problem.answers
        return np.asarray(problem.free / np.sqrt(1 + problem.mass * information))

    def follow_trajectory(self, adaptation: float) -> None:
        position, velocity, step_size, _, summed, summed_squares = self.motion
        position += step_size * velocity / 2  # The half drift that the last trajectory left undone.
        velocity[:] = self._rng.standard_normal(len(position), f32)
        summed[:] = summed_squares[:] = 0
        step_size[:] = STEP_SIZE * self._rng.uniform(*STEP_JITTER) * self.step_sizes()
        if self._is_unfolding:
            step_size[self.problem.of_space] = 0
        gradient.leapfrog(self.model, self.motion, STEPS)
        # A steady pull is no sign of curvature, and would slow the parameters that must travel.
        latest = (summed_squares - STEADY_PULL * summed**2 / STEPS) / (STEPS * self.problem.answers)
        self._curvature += adaptation * (latest - self._curvature)

    def update_scales(self) -> None:
        problem, hyper = self.problem, self._position.hyper
        scaled = self.motion.position[len(hyper) :]
        squares, loadings = problem.per_scale(scaled**2), problem.prior.links.loadings
        shape = gibbs.SCALE_PROPOSALS, len(hyper)
        noise = np.array([self._rng.standard_normal(shape), self._rng.standard_exponential(shape)])
        before = hyper.copy()
        gibbs.update_scales(hyper, problem.pure_scales, loadings, problem.counts, squares, noise)
        scaled *= np.exp((before - hyper) @ loadings).take(problem.scale_indices)
        fresh = self._rng.standard_normal(len(hyper), f32)
        hyper += problem.redundant @ ((fresh - hyper) @ problem.redundant)

    def update_clusters(self, jumps: bool = True) -> None:
        model, rng = self.model, self._rng
        cluster = model.layout.cluster
        log_shares = self._log_shares(np.bincount(cluster, minlength=CLUSTERS))
        uniforms = rng.random((3, len(cluster)), f32)
        uniforms[1] += 0 if jumps else gibbs.ANSWERS_PER_JUMP + 1
        moved = gibbs.update_clusters(
            model, self.problem.incidence, self.problem.graph, log_shares, uniforms
        )
        displacements = model.layout.points - model.layout.described - model.values.centres[cluster]
        scales = model.scaling.factors[prior.POINT : prior.POINT + DIMENSIONS]
        if len(model.values.map):
            displacements = self._update_map(displacements, scales)
        self._position.displacements[:] = displacements / scales
        # The level is the mean separation, so it follows the items that jumped.
        if "level" in (names := self.problem.prior.names):
            self._position.hyper[names.index("level")] += moved / HYPERPRIORS["level"].sd

    def _log_shares(self, sizes: Ints) -> Singles:
        """Draws the concentration with the clusters' shares integrated out, and then the shares."""
        totals, rng = self.problem.prior.concentrations, self._rng
        each, used = totals[:, None] / CLUSTERS, sizes[sizes > 0]
        evidence = np.sum(gammaln(each + used) - gammaln(each), axis=1)
        evidence += gammaln(totals) - gammaln(totals + sizes.sum())
        drawn = each[np.argmax(evidence + rng.gumbel(size=len(totals)))]
        return np.asarray(np.log(rng.standard_gamma(sizes + drawn) + 1e-30), f32)

    def _update_map(self, displacements: Singles, scales: Singles) -> Singles:
        """Draws the features' map with the points fixed. Gives the displacements that remain."""
        functions, before = self.model.layout.functions, self.model.values.map
        squares = self.problem.function_squares
        map_scales = self.model.scaling.factors[prior.MAP : prior.MAP + DIMENSIONS]
        precision = squares / scales**2 + 1 / map_scales**2
        mean = (functions.T @ displacements + squares * before) / (scales**2 * precision)
        drawn = mean + self._rng.standard_normal(mean.shape, f32) / np.sqrt(precision)
        self._position.map[:] = drawn / map_scales
        return np.asarray(displacements - functions @ (drawn - before))

    @abstractmethod
    def update_kinds(self, judged: Bools) -> None:
        """Draws the kinds of the `judged` raters."""

    @abstractmethod
    def correct_kinds(self, judged: Bools) -> None:
        """Settles the plain cases among the `judged`. It is no Markov step, so only for warm-up."""

    @abstractmethod
    def set_kinds(self, kind: Ints) -> None:
        """Mirrors the answers of reversed raters, and makes those of careless ones say nothing."""

    @abstractmethod
    def record(self, population: Population) -> Draws:
        """The present draw."""

    @abstractmethod
    def _with_likelihood(self, model: workspace.Model) -> workspace.Model:
        """With the arrays for this sort of answer, and every rater sincere."""

    def _common_separation(self) -> Floats:
        """Without tastes, or a reversed rater could agree with dimensions that are theirs alone."""
        seen, model = self.problem.seen, self.model
        points = model.layout.points * np.sqrt(model.geometry.weights.mean(axis=0))
        apart = np.sqrt(squared_gaps(points, seen.first, seen.second))
        return density.link(model.scaling.shared, apart)

    def _settle(self, kind: Ints, judged: Bools) -> None:
        """Gives the `judged` these kinds. Those who change start afresh."""
        if (changed := (kind != self.kind) & judged).any():
            for block in self._position.of_raters:
                block[changed] = 0
            self.set_kinds(np.where(changed, kind, self.kind))
            gradient.evaluate(self.model, self.motion.position, self.motion.gradient)

    def _resume(self, start: ChainState) -> None:
        """New raters and newly repeated pairs keep their draws from the prior."""
        seen, now = self.problem.seen, self.problem.prior
        before = Prior(seen, len(start.kind), len(start.repeated))
        _, old, new = np.intersect1d(start.repeated, seen.repeated, True, return_indices=True)
        for into, saved in (
            (self.motion.position, start.position),
            (self._curvature, start.curvature),
        ):
            blocks, saved_blocks = now.split(into), before.split(saved)
            for block, saved_block in zip(blocks[:-1], saved_blocks[:-1], strict=True):
                block[: len(saved_block)] = saved_block
            blocks.residuals[new] = saved_blocks.residuals[old]
        self.model.layout.cluster[:] = start.cluster
        self.set_kinds(np.append(start.kind, self.kind[len(start.kind) :]))
