"""Telling sincere raters from those who click at random, never vary or reverse the scale."""

import numpy as np
from scipy.special import softmax

from pairgauge.arrays import Bools, Floats, Ints, Singles
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.simd import Indices

FLAGS = ("", "random", "constant", "reversed")
SINCERE, RANDOM, CONSTANT, REVERSED = range(len(FLAGS))
PRIOR_RATERS = np.array([12, 0.3, 0.3, 0.3])
# How often a constant rater gives another answer.
SLIP = 0.01
# With fewer answers, carelessness cannot be told from noise, and the rater counts as sincere.
FEWEST_TO_JUDGE = 6
PLAIN_ODDS, PLAIN_SCORE = 1000, 2.5
# A sincere newcomer is expected to reach this share of the correlation of raters who were fitted.
LEAST_AGREEMENT = 0.6


def careless_evidence(seen: Observations) -> Floats:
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


def plain_cases(seen: Observations, evidence: Floats, separation: Floats, kinds: Ints) -> Ints:
    """`kinds`, but with raters who plainly are constant, reversed or sincere marked so.

    A rater's parameters adapt to the wrong kind, and a chain is then slow to see the right one.
    """
    constant = _plainly_constant(seen, evidence)
    score = agreement(seen.rater, seen.value, separation, seen.n_raters)
    cases = [constant, score < -PLAIN_SCORE, score > PLAIN_SCORE]
    return np.select(cases, [CONSTANT, REVERSED, SINCERE], kinds)


def rough_shares(seen: Observations, fitted: Singles, judged: Floats) -> Floats:
    """Kinds by raters: `judged`, and for newer raters what their agreement with a fit suggests."""
    counts, known = seen.per_rater(), judged.shape[1]
    score = agreement(seen.rater, seen.value, fitted, seen.n_raters)
    usual = np.average((score / np.sqrt(counts.clip(1)))[:known], weights=judged[SINCERE] + 1e-9)
    expected = np.outer([1, 0, 0, -1], LEAST_AGREEMENT * usual * np.sqrt(counts))
    log_odds = np.log(PRIOR_RATERS + judged.sum(axis=1))[:, None] - (score - expected) ** 2 / 2
    log_odds[SINCERE, counts < FEWEST_TO_JUDGE] = 1e9
    log_odds[CONSTANT] = np.where(_plainly_constant(seen, careless_evidence(seen)), 1e6, -np.inf)
    return np.hstack([judged, softmax(log_odds[:, known:], axis=0)])


def _plainly_constant(seen: Observations, evidence: Floats) -> Bools:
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


def draw_kinds(evidence: Floats, kinds: Ints, judged: Bools, rng: np.random.Generator) -> Ints:
    """New `kinds` for the `judged` raters, given kinds by raters of log-likelihood."""
    shares = rng.dirichlet(PRIOR_RATERS + np.bincount(kinds[judged], minlength=len(FLAGS)))
    # The majority says which way the scale runs.
    shares[REVERSED] = min(shares[REVERSED], shares[SINCERE] / 2)
    gumbel = np.log(shares + 1e-30)[:, None] + rng.gumbel(size=evidence.shape)
    return np.where(judged, np.argmax(evidence + gumbel, axis=0), SINCERE)


def are_backwards(seen: Observations, kinds: Ints) -> bool:
    """Whether the sincere have no lead over the reversed, as raters or by their answers."""
    lead = (kinds == SINCERE).astype(float) - (kinds == REVERSED)
    return bool(REVERSED in kinds and lead.sum() <= 0 and lead @ seen.per_rater() <= 0)


def meant_edges(seen: Observations, kinds: Ints) -> tuple[Indices, Indices]:
    """The edges around what each answer meant. A careless one means "somewhere on the scale"."""
    kind, last = kinds[seen.rater], np.uint32(len(seen.edges) - 1)
    lower = np.where(kind == REVERSED, last - seen.upper, seen.lower)
    upper = np.where(kind == REVERSED, last - seen.lower, seen.upper)
    careless = (kind == RANDOM) | (kind == CONSTANT)
    lower[careless], upper[careless] = 0, last
    return lower, upper
