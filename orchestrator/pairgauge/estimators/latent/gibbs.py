"""Updates that a trajectory makes slowly or not at all: scales and clusters."""

from typing import Any, NamedTuple

import numpy as np

from pairgauge.arrays import Floats, Ints, Singles
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.choices.likelihood import weigh_choices
from pairgauge.estimators.latent.gradient import link
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.prior import CLUSTERS, DIMENSIONS, N_SHARED
from pairgauge.estimators.latent.ratings.likelihood import weigh_ratings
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
    """The comparisons that involve each item, in compressed rows, answer by answer."""

    starts: Indices
    comparison: Indices
    partner: Indices
    most: int
    """The most comparisons that any item has."""

    @classmethod
    def of(cls, seen: Observations) -> "Incidence":
        by_answer = np.arange(len(seen.first)).reshape(seen.options, -1).T.ravel()
        ends = np.column_stack([seen.first[by_answer], seen.second[by_answer]]).ravel()
        order = np.argsort(ends.astype(np.uint16), kind="stable")  # A radix sort, at 16 bits.
        starts = np.append(0, np.bincount(ends, minlength=seen.n_items).cumsum())
        columns = starts, by_answer[order // 2], ends[order ^ 1]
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
    geometry, factors = model.geometry, model.scaling.factors
    cluster, points, described = model.layout.cluster, model.layout.points, model.layout.described
    centres, separation = model.values.centres, geometry.separation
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
        for k, a in enumerate(incidence.comparison[start:stop]):
            set_row(target, 0, row(points, incidence.partner[start + k]) - displacement)
            _squared_distances(columns, target, geometry.weights[geometry.rater[a]], squared)
            for c in range(CLUSTERS):
                links[k, c] = link(squared[c], factors)
        for k in range(stop - start):
            present = links[k, old]
            for c in range(CLUSTERS):
                links[k, c] -= present
        compared = incidence.comparison[start:stop]
        if len(model.choices.chances):
            weigh_choices(model.choices, geometry, compared, links, log_odds)
        else:
            weigh_ratings(
                model.ratings, model.curve.thresholds, separation, compared, links, log_odds
            )
        new = cluster[item] = _draw(log_odds, uniforms[2, item])
        set_row(points, item, row(centres, new) + displacement)
        for k, a in enumerate(incidence.comparison[start:stop]):
            separation[a] += links[k, new]
            moved += links[k, new]
    return moved / len(separation)
