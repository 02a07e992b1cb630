"""The arrays that `gradient` reads and fills: a study's answers, and room for every stage.

A name that starts with `d_` holds the derivative of the log-likelihood by what follows.
"""

from typing import NamedTuple

import numpy as np

from pairgauge.arrays import Ints, Singles
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.prior import DIMENSIONS, N_SHARED, TASTE, Blocks, Links, Prior
from pairgauge.estimators.latent.simd import Indices, f32

# Answers go through the likelihood in batches that fit the processor's first cache.
BATCH = 512


class Scaling(NamedTuple):
    """The prior's arrays, and every parameter's scale, value and derivative."""

    spans: Ints
    links: Links
    d_gates: Singles
    """The derivative of each gate's softplus by its input."""
    shared: Singles
    d_shared: Singles
    factors: Singles
    """exp(shared)."""
    scales: Singles
    values: Singles
    d_values: Singles


class Layout(NamedTuple):
    """Each item's point, and what it is made of."""

    cluster: Indices
    components: Singles
    functions: Singles
    undescribed: Indices
    described: Singles
    """The part of each point that is due to the features."""
    points: Singles


class Geometry(NamedTuple):
    """Which items each rater compared, and what is computed for each comparison."""

    first: Indices
    second: Indices
    rater: Indices
    runs: Indices
    """The bounds of runs of comparisons that share a rater, and lie within one option and batch."""
    repeats: Indices
    residual_of_repeat: Indices
    covariates: Singles
    weights: Singles
    """Raters by dimensions."""
    distance: Singles
    exponential: Singles
    gaussian: Singles
    separation: Singles
    d_separation: Singles
    d_gaps: Singles
    """By half the squared distance."""
    shift: Singles
    """One number, which brings the mean separation to the level."""


class Curve(NamedTuple):
    """The response curve, and the segment in which each edge between ratings lies."""

    base_rise: Singles
    stretch: Singles
    centring: Singles
    segment: Indices
    fraction: Singles
    rises: Singles
    knots: Singles
    d_knots: Singles
    thresholds: Singles
    d_thresholds: Singles


class Ratings(NamedTuple):
    """A channel is a rater's answers to repeated pairs (2 * rater), or to the others (+ 1)."""

    channel: Indices
    lower: Indices
    upper: Indices
    channels: Singles
    """Channels by offset, slope and precision, which is one over the logistic's scale."""
    d_channels: Singles
    """By offset, log slope and log precision."""
    batch: Singles


class Choices(NamedTuple):
    """What the likelihood of choices needs."""

    direction: Singles
    """By rater: 1 if they pick the closest pair, -1 if the furthest, and 0 if any."""
    raters: Singles
    """Raters by precision, which has the sign of the direction, and the chance of a lapse."""
    chances: Singles
    """Options by answers: the softmax, before any lapse."""
    batch: Singles


class Model(NamedTuple):
    """A study's answers, and room for all that one evaluation of the gradient computes.

    Either `curve` and `ratings` are empty, or `choices` is.
    """

    scaling: Scaling
    values: Blocks
    d_values: Blocks
    layout: Layout
    geometry: Geometry
    curve: Curve
    ratings: Ratings
    choices: Choices


def aligned(*shape: int, at: int = 0) -> Singles:
    """Zeros whose entry `at` starts a cache line, so that no row of a point straddles two."""
    size = int(np.prod(shape))
    room = np.zeros(size + DIMENSIONS, f32)
    start = (-room.ctypes.data // room.itemsize - at) % DIMENSIONS
    return room[start : start + size].reshape(shape)


def _runs(seen: Observations) -> Indices:
    """Sums over a run stay in registers. Ratings of repeated pairs are a channel of their own."""
    key, size = 2 * seen.rater + seen.alone * (seen.options == 1), len(seen.rater)
    changes = np.flatnonzero(np.diff(key)) + 1
    bounds = [changes, np.arange(0, size, BATCH), np.arange(0, size + 1, len(seen))]
    return np.unique(np.concatenate(bounds)).astype(np.uint32)


def build_model(seen: Observations, model_prior: Prior) -> Model:
    """With every item in the first cluster, and no likelihood yet."""
    basis, gates = seen.basis, len(model_prior.links.gate_biases)
    first_row = next(start for start, _, scale in model_prior.spans if scale == TASTE)
    scaling = Scaling._make(
        [
            *(model_prior.spans, model_prior.links, np.zeros(gates, f32)),
            *np.zeros((3, N_SHARED), f32),
            *(aligned(model_prior.size, at=first_row) for _ in range(3)),
        ]
    )
    scaling.scales[:] = 1
    layout = Layout(
        np.zeros(seen.n_items, np.uint32),
        basis.components,
        basis.functions,
        basis.undescribed,
        aligned(seen.n_items, DIMENSIONS),
        aligned(seen.n_items, DIMENSIONS),
    )
    geometry = Geometry._make(
        [
            *(seen.first, seen.second, seen.rater, _runs(seen)),
            *(seen.repeats, seen.residual_of_repeat),
            seen.covariates,
            aligned(seen.n_raters, DIMENSIONS),
            *np.zeros((6, len(seen.first)), f32),
            np.zeros(1, f32),
        ]
    )
    values, d_values = map(model_prior.split, (scaling.values, scaling.d_values))
    vector, table, indices = np.zeros(0, f32), np.zeros((0, 0), f32), np.zeros(0, np.uint32)
    curve = Curve._make([*[vector] * 3, indices, *[vector] * 6])
    ratings, choices = Ratings._make([indices] * 3 + [table] * 3), Choices(vector, *[table] * 3)
    return Model(scaling, values, d_values, layout, geometry, curve, ratings, choices)


class Motion(NamedTuple):
    """The state of a trajectory, with an entry for each parameter."""

    position: Singles
    velocity: Singles
    step_size: Singles
    gradient: Singles
    summed_gradient: Singles
    """Of the log-likelihood by each value, over the last trajectory."""
    summed_squared_gradient: Singles
