"""The likelihood of choices, compiled: its gradient, and its value for the Gibbs updates.

A rater picks a pair by a softmax of minus its separation, or else lapses and picks any.
"""

import numpy as np

from pairgauge.arrays import Singles
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.prior import CLUSTERS, Blocks
from pairgauge.estimators.latent.simd import (
    ONE,
    ZERO,
    Indices,
    exp,
    f32,
    factor,
    inlined,
    log,
    unclipped,
)
from pairgauge.estimators.latent.workspace import Choices, Geometry, Scaling

_MOST_LAPSES = f32(prior.MOST_LAPSES)


@inlined
def choose(
    choices: Choices, geometry: Geometry, scaling: Scaling, values: Blocks, d_values: Blocks
) -> None:
    """From the separations to the choices, and back."""
    raters, chances, rater = choices.raters, choices.chances, geometry.rater
    options, count = chances.shape
    precision, lapse = choices.batch[0], choices.batch[1]
    d_log_precision, d_log_odds, given = choices.batch[2], choices.batch[3], chances[0]
    separation, d_separation = geometry.separation, geometry.d_separation
    for r in range(len(raters)):
        raters[r, 0] = choices.direction[r] * factor(values.rater_log_slopes[r])
        raters[r, 1] = _MOST_LAPSES / (
            ONE + exp(-scaling.shared[prior.LAPSE] - values.rater_offsets[r])
        )
    runs = geometry.runs[: np.searchsorted(geometry.runs, count) + 1]
    for k in range(len(runs) - 1):
        its_precision, its_lapse = raters[rater[runs[k]], 0], raters[rater[runs[k]], 1]
        for a in range(runs[k], runs[k + 1]):
            precision[a], lapse[a], given[a] = its_precision, its_lapse, ONE
    for option in range(1, options):
        rival, odds = separation[option * count :], chances[option]
        for a in range(count):
            odds[a] = exp(precision[a] * (separation[a] - rival[a]))
            given[a] += odds[a]
    guess = ONE / f32(options)
    for a in range(count):
        given[a] = ONE / given[a]
        kept = ONE - lapse[a]
        inverse = ONE / (kept * given[a] + lapse[a] * guess)
        d_log_odds[a] = (guess - given[a]) * inverse * lapse[a] * (ONE - lapse[a] / _MOST_LAPSES)
        precision[a] *= kept * given[a] * inverse  # Times the chance that this was no lapse.
        d_separation[a] = d_log_precision[a] = ZERO
    for option in range(1, options):
        rival, d_rival = separation[option * count :], d_separation[option * count :]
        chance = chances[option]
        for a in range(count):
            chance[a] *= given[a]
            d_rival[a] = precision[a] * chance[a]
        for a in range(count):
            d_own = precision[a] * chance[a]
            d_separation[a] -= d_own
            d_log_precision[a] += d_own * (rival[a] - separation[a])
    for k in range(len(runs) - 1):
        d_slope = d_offset = ZERO
        for a in range(runs[k], runs[k + 1]):
            d_slope += d_log_precision[a]
            d_offset += d_log_odds[a]
        d_values.rater_log_slopes[rater[runs[k]]] += d_slope
        d_values.rater_offsets[rater[runs[k]]] += d_offset
    for r in range(len(raters)):
        d_values.rater_log_slopes[r] *= unclipped(values.rater_log_slopes[r])
        scaling.d_shared[prior.LAPSE] += d_values.rater_offsets[r]


@inlined
def weigh_choices(
    choices: Choices, geometry: Geometry, compared: Indices, moves: Singles, log_odds: Singles
) -> None:
    """Adds each cluster's log-likelihood, if it `moves` the separations of those `compared`."""
    options, count = choices.chances.shape
    separation, given, summed = geometry.separation, choices.batch[4], choices.batch[5]
    k = 0
    while k < len(compared):
        answer = compared[k] % count
        rater = geometry.rater[answer]
        precision, lapse = choices.raters[rater, 0], choices.raters[rater, 1]
        for option in range(options):
            comparison = option * count + answer
            lead = precision * (separation[answer] - separation[comparison])
            is_moved = k < len(compared) and compared[k] == comparison
            pull, moved = (precision, k) if is_moved else (ZERO, 0)
            for c in range(CLUSTERS):
                odds = exp(lead - pull * moves[moved, c])
                summed[c] = summed[c] + odds if option else odds
                given[c] = given[c] if option else odds
            k += is_moved
        for c in range(CLUSTERS):
            log_odds[c] += log((ONE - lapse) * given[c] / summed[c] + lapse / f32(options))
