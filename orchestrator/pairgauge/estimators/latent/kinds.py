"""Telling sincere raters from those who click at random, never vary or reverse the scale."""

import numpy as np

from pairgauge.arrays import Floats, Ints
from pairgauge.estimators.latent.kernels import Indices, Singles
from pairgauge.estimators.latent.observations import Observations

FLAGS = ("", "random", "constant", "reversed")
SINCERE, RANDOM, CONSTANT, REVERSED = range(len(FLAGS))
PRIOR_RATERS = np.array([12, 0.3, 0.3, 0.3])
# How often a constant rater gives another answer.
SLIP = 0.01
PLAIN_ODDS, PLAIN_SCORE = 1000, 2.5


def careless_evidence(seen: Observations) -> Floats:
    """Kinds by raters: the log-likelihood of a rater's answers, for kinds that ignore the items."""
    n_levels = seen.steps + 1
    covered = np.ceil((seen.edges[seen.upper] - seen.edges[seen.lower]) * seen.steps - 0.01)
    level = np.rint(seen.value * seen.steps).astype(np.int64)
    keys, counts = np.unique(seen.rater.astype(np.int64) * n_levels + level, return_counts=True)
    favourite = np.zeros(seen.n_raters)
    np.maximum.at(favourite, keys // n_levels, counts)
    slips = seen.per_rater() - favourite

    evidence = np.zeros((len(FLAGS), seen.n_raters))
    evidence[RANDOM] = seen.per_rater(np.log(covered / n_levels))
    evidence[CONSTANT] = slips * np.log(SLIP / seen.steps) - (favourite > 0) * np.log(n_levels)
    return evidence


def plain_cases(seen: Observations, evidence: Floats, apart: Singles, kinds: Ints) -> Ints:
    """`kinds`, but with raters who plainly are constant or reversed marked so.

    Taken as sincere, such a rater gets a flat slope, and a chain is then slow to see the truth.
    """
    _, level, counts = np.unique(
        np.rint(seen.value * seen.steps), return_inverse=True, return_counts=True
    )
    like_crowd = seen.per_rater(np.log(counts[level] / len(seen)))
    constant = evidence[CONSTANT] - like_crowd > np.log(PLAIN_ODDS)
    backwards = agreement(seen.rater, seen.value, apart[seen.slot], seen.n_raters) < -PLAIN_SCORE
    return np.select([constant, backwards], [CONSTANT, REVERSED], kinds)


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


def draw_kinds(evidence: Floats, kinds: Ints, rng: np.random.Generator) -> Ints:
    shares = rng.dirichlet(PRIOR_RATERS + np.bincount(kinds, minlength=len(FLAGS)))
    # The majority says which way the scale runs.
    shares[REVERSED] = min(shares[REVERSED], shares[SINCERE] / 2)
    gumbel = np.log(shares + 1e-30)[:, None] + rng.gumbel(size=evidence.shape)
    return np.asarray(np.argmax(evidence + gumbel, axis=0))


def are_backwards(seen: Observations, kinds: Ints) -> bool:
    """Whether the reversed outnumber the sincere, both as raters and by their answers."""
    lead = (kinds == REVERSED).astype(float) - (kinds == SINCERE)
    return bool(lead.sum() > 0 and lead @ seen.per_rater() > 0)


def meant_edges(seen: Observations, kinds: Ints) -> tuple[Indices, Indices]:
    """The edges around what each answer meant. A careless one means "somewhere on the scale"."""
    kind, last = kinds[seen.rater], np.uint32(len(seen.edges) - 1)
    lower = np.where(kind == REVERSED, last - seen.upper, seen.lower)
    upper = np.where(kind == REVERSED, last - seen.lower, seen.upper)
    careless = (kind == RANDOM) | (kind == CONSTANT)
    lower[careless], upper[careless] = 0, last
    return lower, upper
