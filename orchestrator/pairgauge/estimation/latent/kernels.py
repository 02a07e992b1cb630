"""The model's inner loops. They share one file because Numba's cache watches only that file.

Everything is float32, with polynomial exp and log, so that the loops compile to vector code.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

Singles = NDArray[np.float32]
Indices = NDArray[np.uint32]
f32 = np.float32

DIMENSIONS = 16
LINK_TERMS = 3
# Positions in the block of shared parameters, after the link's log weights.
LEVEL, LOG_PRECISION, STRETCH = range(LINK_TERMS, LINK_TERMS + 3)
ONE, HALF = f32(1), f32(0.5)
NEAREST = f32(1e-6)
TOP_SPEED = f32(5)

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy", no_cfunc_wrapper=True)
helper = njit(
    fastmath=True,
    error_model="numpy",
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)


class Problem(NamedTuple):
    """What stays fixed during a run of steps."""

    bounds: NDArray[np.int64]
    """Where each block of the parameter vector starts."""
    first: Indices
    second: Indices
    """The items of each asked pair."""
    slot: Indices
    rater: Indices
    lower: Indices
    upper: Indices
    """For each answer that counts: its asked pair, its rater and the edges that enclose it."""
    segment: Indices
    fraction: Singles
    """Where each edge lies among the knots of the response curve."""
    base_rise: Singles
    stretch: Singles
    centring: Singles
    """For each segment of the response curve."""
    cluster: Indices


def _point(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    start = builder.mul(builder.zext(row, ir.IntType(64)), ir.IntType(64)(DIMENSIONS))
    vector = ir.VectorType(ir.FloatType(), DIMENSIONS)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _gap(context: Any, builder: Any, array_type: Any, array: Any, a: Any, b: Any) -> Any:
    ends = (builder.load(_point(context, builder, array_type, array, i), align=4) for i in (a, b))
    return builder.fsub(*ends)


@intrinsic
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


@intrinsic
def _push_apart(_: Any, forces: Any, points: Any, a: Any, b: Any, strength: Any) -> Any:
    """Adds strength * (points[a] - points[b]) to forces[a], and takes it from forces[b]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        gap = _gap(context, builder, points, *args[1:4])
        lanes = ir.VectorType(ir.IntType(32), DIMENSIONS)(None)
        single = builder.insert_element(gap, args[4], ir.IntType(32)(0))
        push = builder.fmul(gap, builder.shuffle_vector(single, single, lanes))
        for row, combine in ((args[2], builder.fadd), (args[3], builder.fsub)):
            force = _point(context, builder, forces, args[0], row)
            builder.store(combine(builder.load(force, align=4), push), force, align=4)

    return types.void(forces, points, types.uint32, types.uint32, types.float32), generate


@helper
def _exp(x: Any) -> Any:
    octaves = min(max(x, f32(-30)), f32(30)) * f32(1.442695)
    whole = np.floor(octaves + HALF)
    r = octaves - whole
    tail = f32(0.2402212) + r * (f32(0.05550713) + r * (f32(0.00967554) + r * f32(0.00132765)))
    return (ONE + r * (f32(0.693147) + r * tail)) * np.int32((np.int32(whole) + 127) << 23).view(
        f32
    )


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
def _answer_forces(
    lower: Singles, upper: Singles, seen: Singles, sharpness: Singles, on_sharpness: Singles
) -> None:
    """Replaces the first three by the log-likelihood's derivatives with respect to them."""
    for a in range(len(seen)):
        low, high = (lower[a] - seen[a]) * sharpness[a], (upper[a] - seen[a]) * sharpness[a]
        width = high - low
        narrow = ONE / (width * (ONE + HALF * width) + NEAREST)
        squeeze = narrow if width < f32(0.02) else ONE / (_exp(width) - ONE)
        below, above = ONE / (ONE + _exp(-low)), ONE / (ONE + _exp(high))
        on_sharpness[a] = above * high - below * low + squeeze * width
        lower[a] = -(below + squeeze) * sharpness[a]
        upper[a] = (above + squeeze) * sharpness[a]
        seen[a] = (below - above) * sharpness[a]


@kernel
def gradient(problem: Problem, values: Singles, forces: Singles, work: Singles) -> None:
    """Sets `forces` to the gradient of the log-likelihood with respect to `values`."""
    _, at_shared, at_wiggle, at_rater, at_offset, at_centre, at_point, at_residual, _ = (
        problem.bounds
    )
    first, second, slot, rater = problem.first, problem.second, problem.slot, problem.rater
    lower, upper, segment, fraction = (
        problem.lower,
        problem.upper,
        problem.segment,
        problem.fraction,
    )
    n_pairs, n_answers, n_edges = len(first), len(slot), len(segment)
    shared, offsets, residuals = values[at_shared:], values[at_offset:], values[at_residual:]
    raters, on_raters = values[at_rater:at_offset], forces[at_rater:at_offset]
    on_offsets, on_points, on_pairs = forces[at_offset:], forces[at_point:], forces[at_residual:]
    points, squared, apart, exponential, gaussian = work[0], work[1], work[2], work[3], work[4]
    low, high, seen, sharpness, on_sharpness = work[5], work[6], work[7], work[8], work[9]
    edges, on_edges, knots, rises, on_knots, habits = (
        work[10],
        work[11],
        work[12],
        work[13],
        work[14],
        work[15],
    )
    for k in range(len(forces)):
        forces[k] = 0

    for item, cluster in enumerate(problem.cluster):
        own, centre = (
            values[at_point + item * DIMENSIONS :],
            values[at_centre + cluster * DIMENSIONS :],
        )
        point = points[item * DIMENSIONS :]
        for k in range(DIMENSIONS):
            point[k] = own[k] + centre[k]
    for p in range(n_pairs):
        squared[p] = _squared_distance(points, first[p], second[p]) + NEAREST
        apart[p] = offsets[first[p]] + offsets[second[p]]
    linear, sharp, smooth = _exp(shared[0]), _exp(shared[1]), _exp(shared[2])
    for p in range(n_pairs):
        exponential[p] = sharp * _exp(-np.sqrt(squared[p]))
        gaussian[p] = smooth * _exp(-squared[p])
    total = f32(0)
    for p in range(n_pairs):
        apart[p] += linear * np.sqrt(squared[p]) - exponential[p] - gaussian[p]
        total += apart[p]
    shift = shared[LEVEL] - total / f32(max(n_pairs, 1))
    for p in range(n_pairs):
        apart[p] += shift + residuals[p]

    n_segments = at_rater - at_wiggle
    knots[0] = 0
    for k in range(n_segments):
        bend = values[at_wiggle + k] + shared[STRETCH] * problem.stretch[k]
        rises[k] = problem.base_rise[k] * _exp(bend)
        knots[0] -= rises[k] * problem.centring[k]
    for k in range(n_segments):
        knots[k + 1] = knots[k] + rises[k]
        on_knots[k] = on_knots[k + 1] = 0
    for e in range(n_edges):
        edges[e] = knots[segment[e]] + fraction[e] * rises[segment[e]]
        on_edges[e] = 0
    edges[0], edges[n_edges - 1] = -1e4, 1e4

    for k in range(len(raters)):
        habits[k] = _exp(raters[k])
    precision = _exp(shared[LOG_PRECISION])
    for a in range(n_answers):
        r = np.uint64(3 * rater[a])
        seen[a] = raters[r] + habits[r + np.uint64(1)] * apart[slot[a]]
        sharpness[a] = precision * habits[r + np.uint64(2)]
        low[a], high[a] = edges[lower[a]], edges[upper[a]]
    _answer_forces(low, high, seen[:n_answers], sharpness, on_sharpness)
    on_level = on_precision = f32(0)
    for a in range(n_answers):
        r = np.uint64(3 * rater[a])
        pull = seen[a] * habits[r + np.uint64(1)]
        on_pairs[slot[a]] += pull
        on_raters[r] += seen[a]
        on_raters[r + np.uint64(1)] += pull * apart[slot[a]]
        on_raters[r + np.uint64(2)] += on_sharpness[a]
        on_edges[lower[a]] += low[a]
        on_edges[upper[a]] += high[a]
        on_level += pull
        on_precision += on_sharpness[a]

    on_curve = f32(0)
    for e in range(1, n_edges - 1):
        on_knots[segment[e]] += on_edges[e] * (ONE - fraction[e])
        on_knots[segment[e] + 1] += on_edges[e] * fraction[e]
        on_curve += on_edges[e]
    on_later = on_stretch = f32(0)
    for k in range(n_segments - 1, -1, -1):
        on_later += on_knots[k + 1]
        forces[at_wiggle + k] = rises[k] * (on_later - on_curve * problem.centring[k])
        on_stretch += forces[at_wiggle + k] * problem.stretch[k]

    mean_pull = on_level / f32(max(n_pairs, 1))
    on_linear = on_sharp = on_smooth = f32(0)
    for p in range(n_pairs):
        pull, distance = on_pairs[p] - mean_pull, np.sqrt(squared[p])
        on_linear += pull * linear * distance
        on_sharp -= pull * exponential[p]
        on_smooth -= pull * gaussian[p]
        squared[p] = pull * ((linear + exponential[p]) / distance + f32(2) * gaussian[p])
    for p in range(n_pairs):
        _push_apart(on_points, points, first[p], second[p], squared[p])
        on_offsets[first[p]] += on_pairs[p] - mean_pull
        on_offsets[second[p]] += on_pairs[p] - mean_pull
    for item, cluster in enumerate(problem.cluster):
        own, centre = on_points[item * DIMENSIONS :], forces[at_centre + cluster * DIMENSIONS :]
        for k in range(DIMENSIONS):
            centre[k] += own[k]
    for k, force in enumerate((on_linear, on_sharp, on_smooth, on_level, on_precision, on_stretch)):
        forces[at_shared + k] = force


@kernel
def glide(
    problem: Problem,
    position: Singles,
    velocity: Singles,
    stride: Singles,
    steps: int,
    prior_mean: Singles,
    local_scale: Singles,
    group: Indices,
    scale_mean: Singles,
    scale_loadings: Singles,
    curvature: Singles,
    buffers: Singles,
    work: Singles,
) -> None:
    """Leapfrog steps of Hamiltonian dynamics; adds the mean squared force to `curvature`.

    Each value is prior_mean + scale * position, so every position has a standard normal prior.
    """
    values, forces, scale, group_scale, on_group = (
        buffers[0],
        buffers[1],
        buffers[2],
        buffers[3],
        buffers[4],
    )
    n_groups, n_hyper = scale_loadings.shape
    size, share = len(position), ONE / f32(steps)
    for _ in range(steps):
        for k in range(size):
            position[k] += HALF * stride[k] * velocity[k]
        for g in range(n_groups):
            log_scale = scale_mean[g]
            for h in range(n_hyper):
                log_scale += scale_loadings[g, h] * position[h]
            group_scale[g], on_group[g] = _exp(log_scale), 0
        for k in range(size):
            scale[k] = group_scale[group[k]] * local_scale[k]
        for k in range(size):
            values[k] = prior_mean[k] + scale[k] * position[k]
        gradient(problem, values, forces, work)
        at_residual = problem.bounds[-2]
        for k in range(at_residual):
            on_group[group[k]] += forces[k] * scale[k] * position[k]
        on_residuals, residuals, total = forces[at_residual:], values[at_residual:], f32(0)
        for k in range(len(residuals)):
            total += on_residuals[k] * residuals[k]
        on_group[n_groups - 1] = total
        for g in range(n_groups):
            for h in range(n_hyper):
                forces[h] += scale_loadings[g, h] * on_group[g]
        for k in range(size):
            curvature[k] += share * forces[k] * forces[k]
            speed = velocity[k] + stride[k] * (forces[k] * scale[k] - position[k])
            velocity[k] = min(max(speed, -TOP_SPEED), TOP_SPEED)
            position[k] += HALF * stride[k] * velocity[k]


@kernel
def jump(
    points: Singles,
    cluster: Indices,
    centres: Singles,
    luck: Singles,
    link: Singles,
    starts: Indices,
    partner: Indices,
    terms: Singles,
) -> None:
    """Gibbs sweep that carries each item, with its displacement, to the cluster that suits it.

    `luck` is log prior plus Gumbel noise. An answer's `terms` are (gain, low, high): it says that
    gain * link + logistic noise fell between low and high. `points` has one spare row at its end.
    """
    spare, n_clusters = np.uint32(len(cluster)), len(centres)
    squared = np.empty(n_clusters, f32)
    linear, sharp, smooth = link[0], link[1], link[2]
    across = np.empty((DIMENSIONS, n_clusters), f32)
    for c in range(n_clusters):
        for k in range(DIMENSIONS):
            across[k, c] = centres[c, k]
    for item in range(spare):
        score, old = luck[item], cluster[item]
        for k in range(DIMENSIONS):
            points[item, k] -= centres[old, k]
        for a in range(starts[item], starts[item + 1]):
            other = partner[a]
            for c in range(n_clusters):
                total = f32(0)
                for k in range(DIMENSIONS):
                    total += (across[k, c] + (points[item, k] - points[other, k])) ** 2
                squared[c] = total
            gain, low, high = terms[a, 0], terms[a, 1], terms[a, 2]
            for c in range(n_clusters):
                seen = gain * _link(squared[c], linear, sharp, smooth)
                under, over = low - seen, seen - high
                tails = (ONE + _exp(-abs(under))) * (ONE + _exp(-abs(over)))
                score[c] -= _log(tails) + max(under, f32(0)) + max(over, f32(0))
        for c in range(n_clusters):
            if score[c] > score[cluster[item]]:
                cluster[item] = c
        for k in range(DIMENSIONS):
            points[item, k] += centres[cluster[item], k]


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
