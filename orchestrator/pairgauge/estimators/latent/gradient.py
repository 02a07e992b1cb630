"""The gradient of `density.log_density`, and leapfrog integration along it.

It goes forward through four stages and back through them in reverse:

    position -> values        `_scale`     the prior's scales
    values -> points          `_place`     clusters, displacements and features
    points -> separations     `_separate`  tastes, the link, offsets, covariates and residuals
    separations -> answers    `rate`       raters and the likelihood; `choose` for choices
"""

from typing import Any

import numpy as np

from pairgauge.arrays import Singles
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.choices.likelihood import choose
from pairgauge.estimators.latent.prior import DIMENSIONS, N_SHARED, Blocks
from pairgauge.estimators.latent.ratings.likelihood import rate
from pairgauge.estimators.latent.simd import (
    HALF,
    ONE,
    TINY,
    TWO,
    ZERO,
    clip,
    exp,
    f32,
    inlined,
    kernel,
    row,
    set_row,
    splat,
    total,
)
from pairgauge.estimators.latent.workspace import Geometry, Layout, Model, Motion, Scaling

# These keep a chain finite when answers, such as identical ones, favour infinities.
MAX_VELOCITY, MAX_POSITION = np.array([5, 15], f32)
_FREEDOM = f32(prior.RESIDUAL_DEGREES_OF_FREEDOM)


@inlined
def link(squared_distance: Any, factors: Singles) -> Any:
    """As `density.link`, with `factors` = exp(shared)."""
    distance = np.sqrt(squared_distance + TINY)
    exponential = factors[prior.EXPONENTIAL] * exp(-distance)
    gaussian = factors[prior.GAUSSIAN] * exp(-squared_distance)
    return factors[prior.LINEAR] * distance - exponential - gaussian


@inlined
def _dot(one: Singles, other: Singles) -> Any:
    summed = ZERO
    for k in range(len(one)):
        summed += one[k] * other[k]
    return summed


@inlined
def _add(into: Singles, factor: Any, values: Singles) -> None:
    for k in range(len(values)):
        into[k] += factor * values[k]


@inlined
def _multiply(matrix: Singles, rows: Singles, into: Singles) -> None:
    """Adds `matrix @ rows`. Four sums at a time keep the processor from waiting for each."""
    height, width = matrix.shape
    for a in range(0, height, 4):
        b, c, d = min(a + 1, height - 1), min(a + 2, height - 1), min(a + 3, height - 1)
        sums = row(into, a), row(into, b), row(into, c), row(into, d)
        for k in range(width):
            term = row(rows, k)
            sums = (
                sums[0] + splat(matrix[a, k]) * term,
                sums[1] + splat(matrix[b, k]) * term,
                sums[2] + splat(matrix[c, k]) * term,
                sums[3] + splat(matrix[d, k]) * term,
            )
        for place, summed in zip((a, b, c, d), sums):  # noqa: B905
            set_row(into, place, summed)


@inlined
def _scale(scaling: Scaling, position: Singles) -> None:
    shared, factors, gates = scaling.shared, scaling.factors, scaling.d_gates
    mean, loadings, gate_weights, gate_biases, gate_effects = scaling.links
    for s in range(N_SHARED):
        shared[s], scaling.d_shared[s] = mean[s], ZERO
    for h in range(len(loadings)):
        _add(shared, position[h], loadings[h])
    for g in range(len(gates)):
        gates[g] = gate_biases[g] + _dot(gate_weights[g], shared)
    for g in range(len(gates)):
        _add(shared, -np.log1p(exp(gates[g])), gate_effects[g])
        gates[g] = ONE / (ONE + exp(-gates[g]))
    for s in range(N_SHARED):
        factors[s] = exp(shared[s])
    for span in range(len(scaling.spans)):
        start, stop, index = scaling.spans[span]
        scales = scaling.scales[start:stop]
        if index >= prior.CENTRE:
            for r in range(len(scales) // DIMENSIONS):
                set_row(scales, r, row(factors[index:], 0))
        else:
            factor = factors[index]
            for k in range(len(scales)):
                scales[k] = factor
    for k in range(len(position)):
        scaling.values[k], scaling.d_values[k] = scaling.scales[k] * position[k], ZERO


@inlined
def _scale_backward(scaling: Scaling) -> None:
    d_shared, d_gates, links = scaling.d_shared, scaling.d_gates, scaling.links
    for span in range(len(scaling.spans)):
        start, stop, index = scaling.spans[span]
        values, d_values = scaling.values[start:stop], scaling.d_values[start:stop]
        if index >= prior.CENTRE:
            d_columns = splat(ZERO)
            for r in range(len(values) // DIMENSIONS):
                d_columns = d_columns + row(values, r) * row(d_values, r)
            set_row(d_shared[index:], 0, d_columns)
        else:
            d_shared[index] += _dot(values, d_values)
    for g in range(len(d_gates)):
        d_gates[g] *= -_dot(links.gate_effects[g], d_shared)
    for g in range(len(d_gates)):
        _add(d_shared, d_gates[g], links.gate_weights[g])
    for h in range(len(links.loadings)):
        scaling.d_values[h] = _dot(links.loadings[h], d_shared)


@inlined
def _place(layout: Layout, factors: Singles, values: Blocks) -> None:
    described, functions = layout.described, layout.functions
    for item in range(len(functions)):
        set_row(described, item, row(layout.components, item) * row(factors[prior.COMPONENT :], 0))
    _multiply(functions, values.map, described)
    for k, item in enumerate(layout.undescribed):
        set_row(described, item, row(values.undescribed, k))
    for item, cluster in enumerate(layout.cluster):
        own = row(values.centres, cluster) + row(values.displacements, item)
        set_row(layout.points, item, own + row(described, item))


@inlined
def _place_backward(layout: Layout, scaling: Scaling, d_values: Blocks) -> None:
    d_points, d_weights = d_values.displacements, splat(ZERO)
    for item, cluster in enumerate(layout.cluster):
        set_row(d_values.centres, cluster, row(d_values.centres, cluster) + row(d_points, item))
    for k, item in enumerate(layout.undescribed):
        set_row(d_values.undescribed, k, row(d_points, item))
    for item in range(len(layout.functions)):
        d_weights = d_weights + row(layout.components, item) * row(d_points, item)
    _multiply(layout.functions.T, d_points, d_values.map)
    weights = row(scaling.factors[prior.COMPONENT :], 0)
    set_row(scaling.d_shared[prior.COMPONENT :], 0, weights * d_weights)


@inlined
def _quirk(values: Blocks, rater: int) -> Any:
    return exp(values.rater_log_quirks[rater]) if len(values.rater_log_quirks) else ONE


@inlined
def _separate(geometry: Geometry, points: Singles, scaling: Scaling, values: Blocks) -> None:
    first, second, rater, runs = geometry[:4]
    distance, separation = geometry.distance, geometry.separation
    exponential, gaussian = geometry.exponential, geometry.gaussian
    for r in range(len(geometry.weights)):
        quirk = _quirk(values, r)
        for k in range(DIMENSIONS):
            geometry.weights[r, k] = TWO / (ONE + exp(-TWO * quirk * values.tastes[r, k]))
    for k in range(len(runs) - 1):
        weights = row(geometry.weights, rater[runs[k]])
        for a in range(runs[k], runs[k + 1]):
            one, other = first[a], second[a]
            gap = row(points, one) - row(points, other)
            distance[a] = total(weights * gap * gap)  # Squared, for now.
            separation[a] = values.item_offsets[one] + values.item_offsets[other]
    linear_weight, exponential_weight, gaussian_weight = scaling.factors[:3]
    for a in range(len(first)):
        gaussian[a] = gaussian_weight * exp(-distance[a])
        distance[a] = np.sqrt(distance[a] + TINY)
        exponential[a] = exponential_weight * exp(-distance[a])
    for c in range(len(geometry.covariates)):
        _add(separation, scaling.factors[prior.COVARIATE + c], geometry.covariates[c])
    summed = 0.0
    for a in range(len(first)):
        separation[a] += linear_weight * distance[a] - exponential[a] - gaussian[a]
        summed += separation[a]
    shift = geometry.shift[0] = scaling.shared[prior.LEVEL] - f32(summed / len(first))
    for a in range(len(first)):
        separation[a] += shift
    for k, repeat in enumerate(geometry.repeats):
        separation[repeat] += values.residuals[geometry.residual_of_repeat[k]]


@inlined
def _separate_backward(
    geometry: Geometry, points: Singles, scaling: Scaling, values: Blocks, d_values: Blocks
) -> None:
    first, second, rater, runs = geometry[:4]
    d_separation, d_gaps = geometry.d_separation, geometry.d_gaps
    distance, exponential, gaussian = geometry.distance, geometry.exponential, geometry.gaussian
    d_points, d_tastes = d_values.displacements, d_values.tastes
    for k, repeat in enumerate(geometry.repeats):
        d_values.residuals[geometry.residual_of_repeat[k]] += d_separation[repeat]
    d_level = d_linear = d_exponential = d_gaussian = ZERO
    for a in range(len(first)):
        d_level += d_separation[a]
    linear, d_mean = scaling.factors[prior.LINEAR], d_level / f32(len(first))
    for a in range(len(first)):
        d_link = d_separation[a] = d_separation[a] - d_mean
        d_linear += d_link * linear * distance[a]
        d_exponential -= d_link * exponential[a]
        d_gaussian -= d_link * gaussian[a]
        d_gaps[a] = d_link * ((linear + exponential[a]) / distance[a] + TWO * gaussian[a])
    scaling.d_shared[prior.LINEAR], scaling.d_shared[prior.EXPONENTIAL] = d_linear, d_exponential
    scaling.d_shared[prior.GAUSSIAN], scaling.d_shared[prior.LEVEL] = d_gaussian, d_level
    for k in range(len(runs) - 1):
        r = rater[runs[k]]
        weights, d_taste = row(geometry.weights, r), row(d_tastes, r)
        for a in range(runs[k], runs[k + 1]):
            one, other = first[a], second[a]
            gap = row(points, one) - row(points, other)
            d_gap = splat(d_gaps[a]) * weights * gap
            set_row(d_points, one, row(d_points, one) + d_gap)
            set_row(d_points, other, row(d_points, other) - d_gap)
            d_taste = d_taste + d_gap * gap
        set_row(d_tastes, r, d_taste)
    for a in range(len(first)):
        d_link = d_separation[a]
        d_values.item_offsets[first[a]] += d_link
        d_values.item_offsets[second[a]] += d_link
    for c in range(len(geometry.covariates)):
        d_weight = ZERO
        for a in range(len(first)):
            d_weight += d_separation[a] * geometry.covariates[c, a]
        scaling.d_shared[prior.COVARIATE + c] = d_weight * scaling.factors[prior.COVARIATE + c]
    for r in range(len(d_tastes)):
        steepness = splat(HALF * _quirk(values, r)) * (splat(TWO) - row(geometry.weights, r))
        set_row(d_tastes, r, row(d_tastes, r) * steepness)
    for r in range(len(d_values.rater_log_quirks)):
        d_values.rater_log_quirks[r] = total(row(d_tastes, r) * row(values.tastes, r))


@kernel
def evaluate(model: Model, position: Singles, gradient: Singles) -> None:
    """Brings all of `model` to `position`, and writes the log density's gradient there."""
    scaling, values, d_values, layout, geometry, curve, ratings, choices = model
    _scale(scaling, position)
    _place(layout, scaling.factors, values)
    _separate(geometry, layout.points, scaling, values)
    if len(choices.chances):
        choose(choices, geometry, scaling, values, d_values)
    else:
        rate(ratings, curve, geometry, scaling, values, d_values)
    _separate_backward(geometry, layout.points, scaling, values, d_values)
    _place_backward(layout, scaling, d_values)
    _scale_backward(scaling)
    scales, d_all = scaling.scales, scaling.d_values
    for k in range(len(position)):
        gradient[k] = scales[k] * d_all[k] - position[k]
    normal = len(position) - len(values.residuals)
    student, its_gradient = position[normal:], gradient[normal:]
    for k in range(len(student)):
        z = student[k]
        its_gradient[k] += z - (_FREEDOM + ONE) * z / (_FREEDOM + z * z)


@kernel
def leapfrog(model: Model, motion: Motion, steps: int) -> None:
    """Alternates drifts and kicks. It starts with half a drift, and leaves the last half undone."""
    position, velocity, step_size, gradient, summed_gradient, summed_squared_gradient = motion
    d_values = model.scaling.d_values
    for step in range(steps):
        share = ONE if step else HALF
        for k in range(len(position)):
            position[k] = clip(position[k] + share * step_size[k] * velocity[k], MAX_POSITION)
        evaluate(model, position, gradient)
        for k in range(len(position)):
            velocity[k] = clip(velocity[k] + step_size[k] * gradient[k], MAX_VELOCITY)
        for k in range(len(position)):
            summed_gradient[k] += d_values[k]
            summed_squared_gradient[k] += d_values[k] * d_values[k]
