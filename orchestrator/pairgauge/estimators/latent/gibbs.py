"""Updates that a trajectory makes slowly or not at all: scales, clusters and raters' kinds."""

from typing import Any, NamedTuple

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints, Singles
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.gradient import link
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.prior import CLUSTERS, DIMENSIONS, N_SHARED
from pairgauge.estimators.latent.simd import (
    HALF,
    LANES,
    ONE,
    ZERO,
    Indices,
    exp,
    f32,
    inlined,
    kernel,
    log,
    row,
    set_row,
    splat,
)
from pairgauge.estimators.latent.workspace import Model

SCALE_PROPOSALS = 4
# An item with more answers than this tries to jump less often: it costs more, and seldom succeeds.
ANSWERS_PER_JUMP = 40


@kernel
def update_scales(
    hyper: Singles, which: Ints, loadings: Singles, counts: Floats, squares: Floats, noise: Floats
) -> None:
    """Metropolis updates of the hyperparameters `which`, with the values that they scale fixed.

    A trajectory moves a scale well when the answers say little about its block, and this does
    when they say much. `counts` and `squares` are the number and the sum of squares of the
    positions under each shared value. `noise` holds standard normals and exponentials, by
    proposal and hyperparameter.
    """
    for h in which:
        information = 1.0
        for s in range(N_SHARED):
            information += 2 * counts[s] * loadings[h, s] ** 2
        for proposal in range(noise.shape[1]):
            step = 2.4 * noise[0, proposal, h] / np.sqrt(information)
            log_ratio = -step * (hyper[h] + step / 2)
            for s in range(N_SHARED):
                if counts[s] and loadings[h, s]:
                    change = step * loadings[h, s]
                    log_ratio -= counts[s] * change + squares[s] * np.expm1(-2 * change) / 2
            if log_ratio > -noise[1, proposal, h]:
                hyper[h] += step
                for s in range(N_SHARED):
                    if counts[s] and loadings[h, s]:
                        squares[s] *= np.exp(-2 * step * loadings[h, s])


class Graph(NamedTuple):
    """Links between items, in compressed rows. Each adds to the log odds of a shared cluster."""

    starts: Indices
    other: Indices
    weight: Singles


class Incidence(NamedTuple):
    """The answers that involve each item, in compressed rows."""

    starts: Indices
    answer: Indices
    partner: Indices
    most: int
    """The most answers that any item has."""

    @classmethod
    def of(cls, seen: Observations) -> "Incidence":
        ends = np.concatenate([seen.first, seen.second])
        order = np.argsort(ends.astype(np.uint16), kind="stable")  # A radix sort, at 16 bits.
        starts = np.append(0, np.bincount(ends, minlength=seen.n_items).cumsum())
        columns = starts, order % len(seen), np.roll(ends, len(seen))[order]
        return cls._make([*(c.astype(np.uint32) for c in columns), int(np.diff(starts).max())])


@inlined
def _draw(log_odds: Singles, uniform: Any) -> Any:
    """An index with probability proportional to exp(`log_odds`), which it overwrites."""
    top, summed = log_odds[0], ZERO
    for c in range(CLUSTERS):
        top = max(top, log_odds[c])
    for c in range(CLUSTERS):
        log_odds[c] = exp(log_odds[c] - top)
        summed += log_odds[c]
    left, c = uniform * summed - log_odds[0], 0
    while left > 0 and c < CLUSTERS - 1:
        c += 1
        left -= log_odds[c]
    return c


@inlined
def _squared_distances(columns: Singles, point: Singles, weights: Singles, out: Singles) -> None:
    """From `point` to each centre. `columns` is dimensions by centres."""
    for part in range(CLUSTERS // LANES):
        squares = splat(ZERO)
        for k in range(DIMENSIONS):
            gap = row(columns, k * (CLUSTERS // LANES) + part) - splat(point[k])
            squares = squares + splat(weights[k]) * gap * gap
        set_row(out, part, squares)


@kernel
def update_clusters(
    model: Model, incidence: Incidence, graph: Graph, log_shares: Singles, uniforms: Singles
) -> Any:
    """Draws each item's cluster twice: with its point fixed, then with its displacement fixed.

    The second draw jumps gaps that a trajectory would seldom cross. `model` must be evaluated, and
    its points, clusters and separations are kept up to date. Returns the change in their mean.
    """
    geometry, ratings, thresholds = model.geometry, model.ratings, model.curve.thresholds
    cluster, points, described = model.layout.cluster, model.layout.points, model.layout.described
    centres, separation = model.values.centres, geometry.separation
    factors, channels = model.scaling.factors, ratings.channels
    columns, precisions = np.empty((DIMENSIONS, CLUSTERS), f32), np.empty(DIMENSIONS, f32)
    for k in range(DIMENSIONS):
        precisions[k] = ONE / factors[prior.POINT + k] ** 2
        for c in range(CLUSTERS):
            columns[k, c] = centres[c, k]
    squared, log_odds = np.empty(CLUSTERS, f32), np.empty(CLUSTERS, f32)
    target, log_prior = np.empty(DIMENSIONS, f32), np.empty(CLUSTERS, f32)
    links, moved = np.empty((incidence.most, CLUSTERS), f32), 0.0

    for item in range(len(points)):
        for c in range(CLUSTERS):
            log_prior[c] = log_shares[c]
        for k in range(graph.starts[item], graph.starts[item + 1]):
            log_prior[cluster[graph.other[k]]] += graph.weight[k]
        set_row(target, 0, row(points, item) - row(described, item))
        _squared_distances(columns, target, precisions, squared)
        for c in range(CLUSTERS):
            log_odds[c] = log_prior[c] - HALF * squared[c]
        old = cluster[item] = _draw(log_odds, uniforms[0, item])
        start, stop = incidence.starts[item], incidence.starts[item + 1]
        if uniforms[1, item] * (stop - start) > ANSWERS_PER_JUMP:
            continue
        displacement = row(points, item) - row(centres, old)
        for c in range(CLUSTERS):
            log_odds[c] = log_prior[c]
        for k, a in enumerate(incidence.answer[start:stop]):
            set_row(target, 0, row(points, incidence.partner[start + k]) - displacement)
            _squared_distances(columns, target, geometry.weights[geometry.rater[a]], squared)
            for c in range(CLUSTERS):
                links[k, c] = link(squared[c], factors)
            offset, slope, precision = channels[ratings.channel[a]]
            rest = offset + slope * (separation[a] - links[k, old])
            lower, upper = thresholds[ratings.lower[a]] - rest, thresholds[ratings.upper[a]] - rest
            for c in range(CLUSTERS):
                under = (lower - slope * links[k, c]) * precision
                over = (slope * links[k, c] - upper) * precision
                tails = (ONE + exp(-abs(under))) * (ONE + exp(-abs(over)))
                log_odds[c] -= log(tails) + max(under, ZERO) + max(over, ZERO)
        new = cluster[item] = _draw(log_odds, uniforms[2, item])
        set_row(points, item, row(centres, new) + displacement)
        for k, a in enumerate(incidence.answer[start:stop]):
            separation[a] += links[k, new] - links[k, old]
            moved += links[k, new] - links[k, old]
    return moved / len(separation)


@kernel
def read_both_ways(
    model: Model, lower: Indices, upper: Indices, is_reversed: Bools
) -> tuple[Floats, Floats]:
    """Each rater's offset and log-likelihood, as sincere (row 0) and as reversed (row 1).

    Mirroring answers moves their average, so the reading that is not the present one is tried
    with an offset that has moved as far.
    """
    ratings, thresholds, separation = (
        model.ratings,
        model.curve.thresholds,
        model.geometry.separation,
    )
    rater, last, n_raters = model.geometry.rater, len(thresholds) - 1, len(is_reversed)
    finite = thresholds.copy()
    finite[0], finite[last] = model.curve.knots[0], model.curve.knots[-1]
    gap, count = np.zeros(n_raters), np.zeros(n_raters)
    for a, r in enumerate(rater):
        mirrored = finite[last - lower[a]] + finite[last - upper[a]]
        gap[r] += HALF * (mirrored - finite[lower[a]] - finite[upper[a]])
        count[r] += 1
    offsets, evidence = np.zeros((2, n_raters)), np.zeros((2, n_raters))
    for r in range(n_raters):
        move = gap[r] / max(count[r], 1)
        offsets[0, r] = model.values.rater_offsets[r] - move * is_reversed[r]
        offsets[1, r] = offsets[0, r] + move
    low, high = np.empty(len(rater), f32), np.empty(len(rater), f32)
    for way in range(2):
        for a, r in enumerate(rater):
            _, slope, precision = ratings.channels[ratings.channel[a]]
            location = f32(offsets[way, r]) + slope * separation[a]
            low[a] = (thresholds[last - upper[a] if way else lower[a]] - location) * precision
            high[a] = (thresholds[last - lower[a] if way else upper[a]] - location) * precision
        for a in range(len(rater)):
            between = max(ONE - exp(low[a] - high[a]), f32(1e-6))
            low[a] = log(between) - _softplus(low[a]) - _softplus(-high[a])
        for a, r in enumerate(rater):
            evidence[way, r] += low[a]
    return offsets, evidence


@inlined
def _softplus(x: Any) -> Any:
    return max(x, ZERO) + log(ONE + exp(-abs(x)))
