"""The model's log density, written to be read. It is the definition that the kernels are held to.

To change the model, change it here and in `gradient`. A test compares the two.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, softmax

from pairgauge.arrays import Floats, Ints, Singles
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.kinds import DIRECTIONS
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.prior import KNOTS, Blocks, Prior
from pairgauge.estimators.latent.ratings.kinds import meant_edges
from pairgauge.estimators.latent.ratings.observations import Rated
from pairgauge.estimators.latent.simd import MAX_LOG_FACTOR

_FREEDOM = prior.RESIDUAL_DEGREES_OF_FREEDOM


class Perception(NamedTuple):
    """For each answer, the logistic distribution of what its rater perceived."""

    location: Floats
    scale: Floats


def log_density(seen: Observations, position: Floats, cluster: Ints, kind: Ints) -> float:
    """The log posterior of `position`, up to a constant, given the clusters and raters' kinds."""
    standard = Prior(seen).split(position)
    log_prior = -sum(np.sum(block**2) for block in standard[:-1]) / 2
    log_prior -= (_FREEDOM + 1) / 2 * np.log1p(standard.residuals**2 / _FREEDOM).sum()

    shared, values = scaled(seen, position)
    if isinstance(seen, Rated):
        return float(log_prior + of_ratings(seen, shared, values, cluster, kind).sum())
    return float(log_prior + of_choices(seen, shared, values, cluster, kind).sum())


def of_ratings(seen: Rated, shared: Floats, values: Blocks, cluster: Ints, kind: Ints) -> Floats:
    """Each rating's log-likelihood."""
    location, scale = perception(seen, shared, values, cluster)
    lower, upper = thresholds(seen, shared, values)[np.array(meant_edges(seen, kind))]
    low, high = (lower - location) / scale, (upper - location) / scale
    # log(expit(high) - expit(low)), without the cancellation.
    return np.asarray(log_expit(high) + log_expit(-low) + np.log(-np.expm1(low - high)))


def of_choices(
    seen: Observations, shared: Floats, values: Blocks, cluster: Ints, kind: Ints
) -> Floats:
    """Each choice's log-likelihood."""
    rater = seen.rater[: len(seen)]
    precision = DIRECTIONS[kind] * _factor(values.rater_log_slopes)
    lapse = prior.MOST_LAPSES * expit(shared[prior.LAPSE] + values.rater_offsets)
    by_option = separations(seen, shared, values, cluster).reshape(seen.options, -1)
    return np.asarray(np.log(chances(by_option, precision[rater], lapse[rater])[0]))


def chances(
    separation: Floats | Singles, precision: Floats | Singles, lapse: Floats | Singles
) -> Floats:
    """The chance of each option, along the first axis, given the separation of its closest pair."""
    return np.asarray(
        (1 - lapse) * softmax(-precision * separation, axis=0) + lapse / len(separation)
    )


def scaled(seen: Observations, position: Floats) -> tuple[Floats, Blocks]:
    """The shared values, and each block times its scale."""
    model = Prior(seen)
    hyper = model.split(position).hyper
    shared = model.links.shared(hyper)
    scales = np.append(np.ones_like(hyper), np.exp(shared)[model.scale_indices()])
    return shared, model.split(scales * position)


def link(shared: Floats | Singles, distance: Floats | Singles) -> Floats:
    """How different two points seem: distance, less an exponential and a Gaussian similarity."""
    linear, exponential, gaussian = np.exp(
        shared[[prior.LINEAR, prior.EXPONENTIAL, prior.GAUSSIAN]]
    )
    similarity = exponential * np.exp(-distance) + gaussian * np.exp(-(distance**2))
    return np.asarray(linear * distance - similarity)


def described(seen: Observations, shared: Floats, values: Blocks) -> Floats:
    """The part of each point that is due to the item's features."""
    basis = seen.basis
    if basis.features is None:
        return np.zeros_like(values.displacements)
    part = basis.components * np.exp(shared[prior.COMPONENT :]) + basis.functions @ values.map
    part[basis.undescribed] = values.undescribed
    return np.asarray(part)


def separations(seen: Observations, shared: Floats, values: Blocks, cluster: Ints) -> Floats:
    """For each comparison, how different its two items seem to its rater."""
    points = values.centres[cluster] + values.displacements + described(seen, shared, values)
    gap = points[seen.first] - points[seen.second]
    quirks = np.exp(values.rater_log_quirks)[:, None] if len(values.rater_log_quirks) else 1
    distance = np.sqrt(((1 + np.tanh(quirks * values.tastes))[seen.rater] * gap**2).sum(axis=1))
    offsets = values.item_offsets[seen.first] + values.item_offsets[seen.second]
    separation = link(shared, distance) + offsets
    separation += np.exp(shared[prior.COVARIATE :][: len(seen.covariates)]) @ seen.covariates
    separation += shared[prior.LEVEL] - separation.mean()
    separation[seen.repeats] += values.residuals[seen.residual_of_repeat]
    return np.asarray(separation)


def perception(seen: Rated, shared: Floats, values: Blocks, cluster: Ints) -> Perception:
    separation = separations(seen, shared, values, cluster)
    slope = _factor(values.rater_log_slopes)[seen.rater]
    noise = np.exp(shared[prior.NOISE]) * _factor(values.rater_log_noises)[seen.rater]
    # The residual of a pair with one answer is not a parameter: it adds to that answer's noise.
    residual_variance = prior.RESIDUAL_AS_NOISE * np.exp(2 * shared[prior.RESIDUAL]) * seen.alone
    return Perception(
        location=values.rater_offsets[seen.rater] + slope * separation,
        scale=np.sqrt(noise**2 + slope**2 * residual_variance),
    )


def thresholds(seen: Rated, shared: Floats, values: Blocks) -> Floats:
    """Where the response curve puts each of `seen.edges`. The two ends are infinite."""
    rises = seen.base_rise * _factor(values.bends + shared[prior.STRETCH] * seen.stretch)
    knots = np.append(0, rises.cumsum()) - rises @ seen.centring
    return np.concatenate([[-np.inf], np.interp(seen.edges[1:-1], KNOTS, knots), [np.inf]])


def _factor(logarithm: Floats) -> Floats:
    """Bounded, since raters with no noise would drive these factors on without end."""
    return np.exp(np.clip(logarithm, -MAX_LOG_FACTOR, MAX_LOG_FACTOR))
