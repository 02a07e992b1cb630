"""The likelihood of ratings, compiled: its gradient, and its value for the Gibbs updates."""

from typing import Any

import numpy as np

from pairgauge.arrays import Bools, Floats, Singles
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.prior import CLUSTERS, Blocks
from pairgauge.estimators.latent.simd import (
    HALF,
    MAX_LOG_FACTOR,
    ONE,
    TINY,
    ZERO,
    Indices,
    exp,
    f32,
    factor,
    inlined,
    kernel,
    log,
    unclipped,
)
from pairgauge.estimators.latent.workspace import BATCH, Curve, Geometry, Model, Ratings, Scaling

# Stands for infinity at the two ends of the scale.
FAR = f32(1e6)
_BATCH = np.uint32(BATCH)
_RESIDUAL_AS_NOISE = f32(prior.RESIDUAL_AS_NOISE)


@inlined
def _bend(curve: Curve, shared: Singles, bends: Singles) -> None:
    rises, knots, thresholds = curve.rises, curve.knots, curve.thresholds
    knots[0] = curve.d_knots[0] = ZERO
    for k in range(len(bends)):
        rises[k] = curve.base_rise[k] * factor(bends[k] + shared[prior.STRETCH] * curve.stretch[k])
        knots[0] -= rises[k] * curve.centring[k]
    for k in range(len(bends)):
        knots[k + 1], curve.d_knots[k + 1] = knots[k] + rises[k], ZERO
    for e, segment in enumerate(curve.segment):
        thresholds[e] = knots[segment] + curve.fraction[e] * rises[segment]
        curve.d_thresholds[e] = ZERO
    thresholds[0], thresholds[-1] = -FAR, FAR


@inlined
def _bend_backward(curve: Curve, d_shared: Singles, d_bends: Singles) -> None:
    d_all = d_later = ZERO
    for e in range(1, len(curve.segment) - 1):
        d_threshold = curve.d_thresholds[e]
        curve.d_knots[curve.segment[e]] += d_threshold * (ONE - curve.fraction[e])
        curve.d_knots[curve.segment[e] + 1] += d_threshold * curve.fraction[e]
        d_all += d_threshold
    for k in range(len(d_bends) - 1, -1, -1):
        d_later += curve.d_knots[k + 1]
        if curve.rises[k] < curve.base_rise[k] * exp(MAX_LOG_FACTOR - f32(0.01)):
            d_bends[k] = curve.rises[k] * (d_later - d_all * curve.centring[k])
            d_shared[prior.STRETCH] += d_bends[k] * curve.stretch[k]


@inlined
def _tune(ratings: Ratings, factors: Singles, values: Blocks) -> None:
    channels, residual = ratings.channels, factors[prior.RESIDUAL]
    for r in range(len(values.rater_offsets)):
        slope = factor(values.rater_log_slopes[r])
        noise = factors[prior.NOISE] * factor(values.rater_log_noises[r])
        variance_alone = noise * noise + _RESIDUAL_AS_NOISE * (slope * residual) ** 2
        for c, precision in ((2 * r, ONE / noise), (2 * r + 1, ONE / np.sqrt(variance_alone))):
            channels[c, 0], channels[c, 1], channels[c, 2] = (
                values.rater_offsets[r],
                slope,
                precision,
            )
            ratings.d_channels[c, 0] = ratings.d_channels[c, 1] = ratings.d_channels[c, 2] = ZERO


@inlined
def _tune_backward(ratings: Ratings, d_shared: Singles, values: Blocks, d_values: Blocks) -> None:
    channels, d_channels = ratings.channels, ratings.d_channels
    d_noise = d_residual = ZERO
    for r in range(len(d_values.rater_offsets)):
        repeated, alone = 2 * r, 2 * r + 1
        noise_share = (channels[alone, 2] / channels[repeated, 2]) ** 2
        through_residual = -d_channels[alone, 2] * (ONE - noise_share)
        through_noise = -d_channels[repeated, 2] - d_channels[alone, 2] * noise_share
        d_values.rater_offsets[r] = d_channels[repeated, 0] + d_channels[alone, 0]
        d_values.rater_log_slopes[r] = unclipped(values.rater_log_slopes[r]) * (
            d_channels[repeated, 1] + d_channels[alone, 1] + through_residual
        )
        d_values.rater_log_noises[r] = unclipped(values.rater_log_noises[r]) * through_noise
        d_noise += through_noise
        d_residual += through_residual
    d_shared[prior.NOISE], d_shared[prior.RESIDUAL] = d_noise, d_residual


@inlined
def _rate(ratings: Ratings, curve: Curve, geometry: Geometry) -> None:
    """The derivatives of each answer's log(expit(high) - expit(low))."""
    channel, lower, upper, channels, d_channels, batch = ratings
    thresholds, d_thresholds, runs = curve.thresholds, curve.d_thresholds, geometry.runs
    separation, d_separation = geometry.separation, geometry.d_separation
    low, high, d_low, d_high, d_log_precision = batch[0], batch[1], batch[2], batch[3], batch[4]
    run = 0
    for start in range(0, len(separation), BATCH):
        first_run, size = run, min(BATCH, len(separation) - start)
        while runs[run] < start + size:
            c = channel[runs[run]]
            offset, slope, precision = channels[c, 0], channels[c, 1], channels[c, 2]
            for a in range(runs[run], runs[run + 1]):
                location, b = offset + slope * separation[a], np.uint32(a) % _BATCH
                low[b] = (thresholds[lower[a]] - location) * precision
                high[b] = (thresholds[upper[a]] - location) * precision
            run += 1
        for k in range(size):
            width = high[k] - low[k]
            expm1 = width * (ONE + HALF * width) + TINY if width < f32(0.02) else exp(width) - ONE
            d_width = ONE / expm1
            below, above = ONE / (ONE + exp(-low[k])), ONE / (ONE + exp(high[k]))
            d_low[k], d_high[k] = -below - d_width, above + d_width
            d_log_precision[k] = above * high[k] - below * low[k] + d_width * width
        for k in range(first_run, run):
            c = channel[runs[k]]
            slope, precision = channels[c, 1], channels[c, 2]
            d_offset = d_slope = d_precision = ZERO
            for a in range(runs[k], runs[k + 1]):
                b = np.uint32(a) % _BATCH
                d_lower, d_upper = d_low[b] * precision, d_high[b] * precision
                d_thresholds[lower[a]] += d_lower
                d_thresholds[upper[a]] += d_upper
                d_separation[a] = -(d_lower + d_upper) * slope
                d_offset -= d_lower + d_upper
                d_slope += d_separation[a] * separation[a]
                d_precision += d_log_precision[b]
            d_channels[c, 0] += d_offset
            d_channels[c, 1] += d_slope
            d_channels[c, 2] += d_precision


@inlined
def rate(
    ratings: Ratings,
    curve: Curve,
    geometry: Geometry,
    scaling: Scaling,
    values: Blocks,
    d_values: Blocks,
) -> None:
    """From the separations to the ratings, and back."""
    _bend(curve, scaling.shared, values.bends)
    _tune(ratings, scaling.factors, values)
    _rate(ratings, curve, geometry)
    _tune_backward(ratings, scaling.d_shared, values, d_values)
    _bend_backward(curve, scaling.d_shared, d_values.bends)


@inlined
def weigh_ratings(
    ratings: Ratings,
    thresholds: Singles,
    separation: Singles,
    compared: Indices,
    moves: Singles,
    log_odds: Singles,
) -> None:
    """Adds each cluster's log-likelihood, if it `moves` the separations of those `compared`."""
    for k, a in enumerate(compared):
        channel = ratings.channel[a]
        slope, precision = ratings.channels[channel, 1], ratings.channels[channel, 2]
        location = ratings.channels[channel, 0] + slope * separation[a]
        lower = thresholds[ratings.lower[a]] - location
        upper = thresholds[ratings.upper[a]] - location
        for c in range(CLUSTERS):
            under = (lower - slope * moves[k, c]) * precision
            over = (slope * moves[k, c] - upper) * precision
            tails = (ONE + exp(-abs(under))) * (ONE + exp(-abs(over)))
            log_odds[c] -= log(tails) + max(under, ZERO) + max(over, ZERO)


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
