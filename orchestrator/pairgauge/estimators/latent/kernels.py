"""The model's inner loops. They share one file because Numba's cache watches only that file.

Everything is float32, with polynomial exp and log, so that the loops compile to vector code.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from pairgauge.compiled import Function, compiled

Singles = NDArray[np.float32]
Indices = NDArray[np.uint32]
f32 = np.float32

DIMENSIONS = 16
LINK_TERMS = 3
# Positions in the block of shared parameters, after the link's log weights.
LEVEL, LOG_PRECISION, STRETCH = range(LINK_TERMS, LINK_TERMS + 3)
WORK_ROWS = 21
ZERO, HALF, ONE, NEAREST, FAR = np.array([0, 0.5, 1, 1e-8, 1e6], f32)
# Bounds that keep a chain finite when answers, such as identical ones, favour infinities.
TOP_VELOCITY, TOP_POSITION, TOP_LOG_FACTOR = np.array([5, 15, 5], f32)

_FAST: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
kernel = compiled(**_FAST)


def helper(function: Function) -> Function:
    return cast("Function", njit(**_INLINED, **_FAST)(function))


def _instructions(emit: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(emit)


class Problem(NamedTuple):
    """The answers as `Observations` describes them, the items' clusters and the layout."""

    first: Indices
    second: Indices
    slot: Indices
    rater: Indices
    lower: Indices
    upper: Indices
    segment: Indices
    fraction: Singles
    base_rise: Singles
    stretch: Singles
    centring: Singles
    cluster: Indices
    starts: tuple[int, ...]


class Scaling(NamedTuple):
    """A value is mean + position * local_scale * exp(log_scales + loadings @ hyper)[group]."""

    mean: Singles
    local_scale: Singles
    group: Indices
    log_scales: Singles
    loadings: Singles


def _point(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    start = builder.mul(builder.zext(row, ir.IntType(64)), ir.IntType(64)(DIMENSIONS))
    vector = ir.VectorType(ir.FloatType(), DIMENSIONS)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _gap(context: Any, builder: Any, array_type: Any, array: Any, a: Any, b: Any) -> Any:
    ends = (builder.load(_point(context, builder, array_type, array, i), align=4) for i in (a, b))
    return builder.fsub(*ends)


@_instructions
def _squared_distance(_: Any, points: Any, a: Any, b: Any) -> Any:
    """Written as vector instructions: LLVM leaves so short a loop scalar, at thrice the cost."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        gap = _gap(context, builder, points, *args)
        total, width = builder.fmul(gap, gap), DIMENSIONS
        while width := width // 2:
            lanes = ir.VectorType(ir.IntType(32), width)
            halves = (lanes(list(range(start, start + width))) for start in (0, width))
            total = builder.fadd(*[builder.shuffle_vector(total, total, h) for h in halves])
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(points, types.uint32, types.uint32), generate


@_instructions
def _add_pair_gradient(_: Any, gradients: Any, points: Any, a: Any, b: Any, strength: Any) -> Any:
    """Adds strength * (points[a] - points[b]) to gradients[a], and takes it from gradients[b]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        gap = _gap(context, builder, points, *args[1:4])
        lanes = ir.VectorType(ir.IntType(32), DIMENSIONS)(None)
        single = builder.insert_element(gap, args[4], ir.IntType(32)(0))
        push = builder.fmul(gap, builder.shuffle_vector(single, single, lanes))
        for row, combine in ((args[2], builder.fadd), (args[3], builder.fsub)):
            gradient = _point(context, builder, gradients, args[0], row)
            builder.store(combine(builder.load(gradient, align=4), push), gradient, align=4)

    return types.void(gradients, points, types.uint32, types.uint32, types.float32), generate


@helper
def _within(x: Any, limit: Any) -> Any:
    return min(max(x, -limit), limit)


@helper
def _exp(x: Any) -> Any:
    octaves = _within(x, f32(30)) * f32(1.442695)
    whole = np.floor(octaves + HALF)
    r = octaves - whole
    tail = f32(0.2402212) + r * (f32(0.05550713) + r * (f32(0.00967554) + r * f32(0.00132765)))
    power_of_two = np.int32((np.int32(whole) + 127) << 23).view(f32)
    return (ONE + r * (f32(0.693147) + r * tail)) * power_of_two


@helper
def _log(x: Any) -> Any:
    bits = f32(x).view(np.int32)
    mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(f32)
    r = (mantissa - ONE) / (mantissa + ONE)
    series = r * (f32(2) + r * r * (f32(0.664) + r * r * f32(0.459)))
    return f32(np.int32((bits >> 23) - 127)) * f32(0.6931472) + series


@helper
def _link(squared: Any, linear: Any, sharp: Any, smooth: Any) -> Any:
    """How different two points seem: distance, less an exponential and a Gaussian similarity."""
    distance = np.sqrt(squared + NEAREST)
    return linear * distance - sharp * _exp(-distance) - smooth * _exp(-squared)


@helper
def _answer_gradients(lower: Any, upper: Any, view: Any, sharpness: Any, on_sharpness: Any) -> None:
    """Replaces the first three by the log-likelihood's derivatives with respect to them."""
    for a in range(len(view)):
        low, high = (lower[a] - view[a]) * sharpness[a], (upper[a] - view[a]) * sharpness[a]
        width = high - low
        narrow = ONE / (width * (ONE + HALF * width) + NEAREST)
        squeeze = narrow if width < f32(0.02) else ONE / (_exp(width) - ONE)
        below, above = ONE / (ONE + _exp(-low)), ONE / (ONE + _exp(high))
        on_sharpness[a] = above * high - below * low + squeeze * width
        lower[a] = -(below + squeeze) * sharpness[a]
        upper[a] = (above + squeeze) * sharpness[a]
        view[a] = (below - above) * sharpness[a]


@helper
def _gradient(problem: Problem, values: Singles, gradients: Singles, work: Singles) -> None:
    """Adds to `gradients` the gradient of the log-likelihood with respect to `values`."""
    at_shared, at_bend, at_rater, at_offset, at_centre, at_point, at_pair = problem.starts
    first, second, slot, rater, lower, upper, segment, fraction = problem[:8]
    n_pairs, n_answers, n_edges = len(first), len(slot), len(segment)
    shared, offsets, residuals = values[at_shared:], values[at_offset:], values[at_pair:]
    raters, on_raters = values[at_rater:at_offset], gradients[at_rater:at_offset]
    on_offsets, on_points, on_pairs = (
        gradients[at_offset:],
        gradients[at_point:],
        gradients[at_pair:],
    )
    points, squared, apart, exponential, gaussian = work[0], work[1], work[2], work[3], work[4]
    low, high, view, sharpness, on_sharpness = work[5], work[6], work[7], work[8], work[9]
    edges, on_edges, knots, on_knots = work[10], work[11], work[12], work[13]
    rises, factors = work[14], work[15]

    # How far apart each asked pair seems.
    for item, cluster in enumerate(problem.cluster):
        own, centre = np.uint64(item * DIMENSIONS), np.uint64(at_centre + cluster * DIMENSIONS)
        for k in range(np.uint64(DIMENSIONS)):
            points[own + k] = values[np.uint64(at_point) + own + k] + values[centre + k]
    for p in range(n_pairs):
        squared[p] = _squared_distance(points, first[p], second[p]) + NEAREST
        apart[p] = offsets[first[p]] + offsets[second[p]]
    linear, sharp, smooth, total = _exp(shared[0]), _exp(shared[1]), _exp(shared[2]), ZERO
    for p in range(n_pairs):
        exponential[p] = sharp * _exp(-np.sqrt(squared[p]))
        gaussian[p] = smooth * _exp(-squared[p])
    for p in range(n_pairs):
        apart[p] += linear * np.sqrt(squared[p]) - exponential[p] - gaussian[p]
        total += apart[p]
    shift = shared[LEVEL] - total / f32(n_pairs)
    for p in range(n_pairs):
        apart[p] += shift + residuals[p]

    # Where the response curve puts the edges between ratings.
    knots[0] = on_knots[0] = 0
    for k in range(at_rater - at_bend):
        bend = values[at_bend + k] + shared[STRETCH] * problem.stretch[k]
        rises[k] = problem.base_rise[k] * _exp(_within(bend, TOP_LOG_FACTOR))
        knots[0] -= rises[k] * problem.centring[k]
    for k in range(at_rater - at_bend):
        knots[k + 1], on_knots[k + 1] = knots[k] + rises[k], 0
    for e in range(n_edges):
        edges[e], on_edges[e] = knots[segment[e]] + fraction[e] * rises[segment[e]], 0
    edges[0], edges[n_edges - 1] = -FAR, FAR

    # How each answer pulls on its pair, its rater and its edges.
    for k in range(len(raters)):
        factors[k] = _exp(_within(raters[k], TOP_LOG_FACTOR))
    precision, on_level, on_precision = _exp(shared[LOG_PRECISION]), ZERO, ZERO
    for a in range(n_answers):
        view[a] = raters[3 * rater[a]] + factors[3 * rater[a] + 1] * apart[slot[a]]
        sharpness[a] = precision * factors[3 * rater[a] + 2]
        low[a], high[a] = edges[lower[a]], edges[upper[a]]
    _answer_gradients(low, high, view[:n_answers], sharpness, on_sharpness)
    for a in range(n_answers):
        pull = view[a] * factors[3 * rater[a] + 1]
        on_pairs[slot[a]] += pull
        on_raters[3 * rater[a]] += view[a]
        on_raters[3 * rater[a] + 1] += pull * apart[slot[a]]
        on_raters[3 * rater[a] + 2] += on_sharpness[a]
        on_edges[lower[a]] += low[a]
        on_edges[upper[a]] += high[a]
        on_level += pull
        on_precision += on_sharpness[a]

    # Back through the response curve.
    on_curve = on_later = on_stretch = on_linear = on_sharp = on_smooth = ZERO
    for e in range(1, n_edges - 1):
        on_knots[segment[e]] += on_edges[e] * (ONE - fraction[e])
        on_knots[segment[e] + 1] += on_edges[e] * fraction[e]
        on_curve += on_edges[e]
    for k in range(at_rater - at_bend - 1, -1, -1):
        on_later += on_knots[k + 1]
        free = rises[k] < problem.base_rise[k] * _exp(TOP_LOG_FACTOR - f32(0.01))
        gradients[at_bend + k] = rises[k] * (on_later - on_curve * problem.centring[k]) * f32(free)
        on_stretch += gradients[at_bend + k] * problem.stretch[k]

    # Back through the link to the points.
    mean_pull = on_level / f32(n_pairs)
    for p in range(n_pairs):
        pull, distance = on_pairs[p] - mean_pull, np.sqrt(squared[p])
        on_linear += pull * linear * distance
        on_sharp -= pull * exponential[p]
        on_smooth -= pull * gaussian[p]
        squared[p] = pull * ((linear + exponential[p]) / distance + f32(2) * gaussian[p])
    for p in range(n_pairs):
        _add_pair_gradient(on_points, points, first[p], second[p], squared[p])
        on_offsets[first[p]] += on_pairs[p] - mean_pull
        on_offsets[second[p]] += on_pairs[p] - mean_pull
    for item, cluster in enumerate(problem.cluster):
        own, centre = np.uint64(item * DIMENSIONS), np.uint64(at_centre + cluster * DIMENSIONS)
        for k in range(np.uint64(DIMENSIONS)):
            gradients[centre + k] += on_points[own + k]
    for k, gradient in enumerate(
        (on_linear, on_sharp, on_smooth, on_level, on_precision, on_stretch)
    ):
        gradients[at_shared + k] = gradient


@kernel
def leapfrog(
    problem: Problem, scaling: Scaling, motion: Singles, steps: int, work: Singles
) -> None:
    """Leapfrog steps. The rows of `motion` are position, velocity, step and summed gradient²."""
    position, velocity, step_size, summed_squared_gradient = (
        motion[0],
        motion[1],
        motion[2],
        motion[3],
    )
    mean, local_scale, group, log_scales, loadings = scaling
    values, gradients, scale, group_scale, on_group = (
        work[16],
        work[17],
        work[18],
        work[19],
        work[20],
    )
    (n_groups, n_hyper), size, at_pair = loadings.shape, len(position), problem.starts[-1]
    for step in range(steps):
        for k in range(size):
            drift = (ONE if step else HALF) * step_size[k] * velocity[k]
            position[k] = _within(position[k] + drift, TOP_POSITION)
        for g in range(n_groups):
            log_scale = log_scales[g]
            for h in range(n_hyper):
                log_scale += loadings[g, h] * position[h]
            group_scale[g], on_group[g] = _exp(log_scale), 0
        for k in range(size):
            scale[k] = group_scale[group[k]] * local_scale[k]
        for k in range(size):
            values[k], gradients[k] = mean[k] + scale[k] * position[k], 0
        _gradient(problem, values, gradients, work)
        for k in range(at_pair):
            on_group[group[k]] += gradients[k] * values[k]
        on_residuals = ZERO
        for k in range(np.uint64(at_pair), np.uint64(size)):
            on_residuals += gradients[k] * values[k]
        on_group[n_groups - 1] = on_residuals
        for g in range(1, n_groups):
            for h in range(n_hyper):
                gradients[h] += loadings[g, h] * on_group[g]
        for k in range(size):
            summed_squared_gradient[k] += gradients[k] * gradients[k]
            speed = velocity[k] + step_size[k] * (gradients[k] * scale[k] - position[k])
            velocity[k] = _within(speed, TOP_VELOCITY)


@helper
def _pick(log_odds: Singles, chance: Any) -> Any:
    top, total = log_odds[0], ZERO
    for c in range(len(log_odds)):
        top = max(top, log_odds[c])
    for c in range(len(log_odds)):
        log_odds[c] = _exp(log_odds[c] - top)
        total += log_odds[c]
    left, c = chance * total - log_odds[0], 0
    while left > 0 and c < len(log_odds) - 1:
        c += 1
        left -= log_odds[c]
    return c


@kernel
def regroup(
    points: Singles,
    cluster: Indices,
    centres: Singles,
    log_shares: Singles,
    log_odds: Singles,
    chances: Singles,
    link: Singles,
    answers: tuple[Indices, Indices, Singles],
) -> None:
    """Draws each item's cluster twice: with its point fixed, then carrying the point along.

    The first draw follows `log_odds`, the second the item's answers. An answer's `terms` are
    (gain, low, high): gain * link + logistic noise fell between low and high.
    """
    (starts, partner, terms), n_clusters = answers, len(log_shares)
    linear, sharp, smooth = link[0], link[1], link[2]
    squared = np.empty(n_clusters, f32)
    for item in range(len(cluster)):
        score = log_odds[item]
        old = _pick(score, chances[0, item])
        for c in range(n_clusters):
            score[c] = log_shares[c]
        for k in range(DIMENSIONS):
            points[item, k] -= centres[k, old]
        for a in range(starts[item], starts[item + 1]):
            other = partner[a]
            for c in range(n_clusters):
                total = ZERO
                for k in range(DIMENSIONS):
                    total += (centres[k, c] + (points[item, k] - points[other, k])) ** 2
                squared[c] = total
            gain, low, high = terms[a, 0], terms[a, 1], terms[a, 2]
            for c in range(n_clusters):
                view = gain * _link(squared[c], linear, sharp, smooth)
                under, over = low - view, view - high
                tails = (ONE + _exp(-abs(under))) * (ONE + _exp(-abs(over)))
                score[c] -= _log(tails) + max(under, ZERO) + max(over, ZERO)
        cluster[item] = _pick(score, chances[1, item])
        for k in range(DIMENSIONS):
            points[item, k] += centres[k, cluster[item]]


@kernel
def separations(
    points: Singles, offsets: Singles, link: Singles, first: Indices, second: Indices, out: Singles
) -> None:
    """How different the items of each pair seem, before the pair's own residual."""
    linear, sharp, smooth = link[0], link[1], link[2]
    for p in range(len(out)):
        out[p] = _squared_distance(points, first[p], second[p])
    for p in range(len(out)):
        out[p] = _link(out[p], linear, sharp, smooth)
    for p in range(len(out)):
        out[p] += offsets[first[p]] + offsets[second[p]]
