"""What ratings show of a rater's kind."""

import numpy as np
from scipy.special import softmax

from pairgauge.arrays import Bools, Floats, Ints, Singles
from pairgauge.estimators.latent.kinds import (
    CONSTANT,
    FEWEST_TO_JUDGE,
    FLAGS,
    PRIOR_RATERS,
    RANDOM,
    REVERSED,
    SINCERE,
)
from pairgauge.estimators.latent.ratings.observations import Rated
from pairgauge.estimators.latent.simd import Indices

# How often a constant rater gives another answer.
SLIP = 0.01
PLAIN_ODDS, PLAIN_SCORE = 1000, 2.5
# A sincere newcomer is expected to reach this share of the correlation of raters who were fitted.
LEAST_AGREEMENT = 0.6


def careless_evidence(seen: Rated) -> Floats:
    """Kinds by raters: the log-likelihood of a rater's answers, for kinds that ignore the items."""
    n_levels = seen.steps + 1
    level = np.rint(seen.value * seen.steps).astype(np.int64)
    keys, counts = np.unique(seen.rater.astype(np.int64) * n_levels + level, return_counts=True)
    favourite = np.zeros(seen.n_raters)
    np.maximum.at(favourite, keys // n_levels, counts)
    slips = seen.per_rater() - favourite

    evidence = np.zeros((len(FLAGS), seen.n_raters))
    evidence[RANDOM] = seen.per_rater(np.log(seen.share))
    evidence[CONSTANT] = slips * np.log(SLIP / seen.steps) - (favourite > 0) * np.log(n_levels)
    return evidence


def plain_cases(seen: Rated, evidence: Floats, separation: Floats, kinds: Ints) -> Ints:
    """`kinds`, but with raters who plainly are constant, reversed or sincere marked so.

    A rater's parameters adapt to the wrong kind, and a chain is then slow to see the right one.
    """
    constant = _plainly_constant(seen, evidence)
    score = agreement(seen.rater, seen.value, separation, seen.n_raters)
    cases = [constant, score < -PLAIN_SCORE, score > PLAIN_SCORE]
    return np.select(cases, [CONSTANT, REVERSED, SINCERE], kinds)


def rough_shares(seen: Rated, fitted: Singles, judged: Floats) -> Floats:
    """Kinds by raters: `judged`, and for newer raters what their agreement with a fit suggests."""
    counts, known = seen.per_rater(), judged.shape[1]
    score = agreement(seen.rater, seen.value, fitted, seen.n_raters)
    usual = np.average((score / np.sqrt(counts.clip(1)))[:known], weights=judged[SINCERE] + 1e-9)
    expected = np.outer([1, 0, 0, -1], LEAST_AGREEMENT * usual * np.sqrt(counts))
    log_odds = np.log(PRIOR_RATERS + judged.sum(axis=1))[:, None] - (score - expected) ** 2 / 2
    log_odds[SINCERE, counts < FEWEST_TO_JUDGE] = 1e9
    log_odds[CONSTANT] = np.where(_plainly_constant(seen, careless_evidence(seen)), 1e6, -np.inf)
    return np.hstack([judged, softmax(log_odds[:, known:], axis=0)])


def _plainly_constant(seen: Rated, evidence: Floats) -> Bools:
    level = np.rint(seen.value * seen.steps).astype(np.int64)
    like_crowd = seen.per_rater(np.log(np.bincount(level)[level] / len(seen)))
    return np.asarray(evidence[CONSTANT] - like_crowd > np.log(PLAIN_ODDS))


def agreement(
    rater: Ints | Indices, values: Floats, predicted: Floats | Singles, n_raters: int
) -> Floats:
    """Each rater's correlation with the predictions, in standard errors."""

    def total(terms: Floats | Singles | None) -> Floats:
        return np.bincount(rater, terms, n_raters).astype(float)

    counts = total(None).clip(1)
    one, other = (column - (total(column) / counts)[rater] for column in (values, predicted))
    scale: Floats = np.sqrt(counts / (total(one**2) * total(other**2) + 1e-12))
    return total(one * other) * scale


def meant_edges(seen: Rated, kinds: Ints) -> tuple[Indices, Indices]:
    """The edges around what each answer meant. A careless one means "somewhere on the scale"."""
    kind, last = kinds[seen.rater], np.uint32(len(seen.edges) - 1)
    lower = np.where(kind == REVERSED, last - seen.upper, seen.lower)
    upper = np.where(kind == REVERSED, last - seen.lower, seen.upper)
    careless = (kind == RANDOM) | (kind == CONSTANT)
    lower[careless], upper[careless] = 0, last
    return lower, upper
