"""Telling sincere raters from those who click at random, never vary or answer in reverse."""

import numpy as np
from numpy.typing import NDArray

from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.estimators.latent.observations import Observations
from pairgauge.settings import Population

FLAGS = ("", "random", "constant", "reversed")
SINCERE, RANDOM, CONSTANT, REVERSED = range(len(FLAGS))
DIRECTIONS = np.array([1, 0, 0, -1], np.float32)
PRIOR_RATERS = np.array([12, 0.3, 0.3, 0.3])
# With fewer answers, carelessness cannot be told from noise, and the rater counts as sincere.
FEWEST_TO_JUDGE = 6
FLAG_ABOVE = 0.75
TINY = 1e-9


def draw_kinds(evidence: Floats, kinds: Ints, judged: Bools, rng: np.random.Generator) -> Ints:
    """New `kinds` for the `judged` raters, given kinds by raters of log-likelihood."""
    shares = rng.dirichlet(PRIOR_RATERS + np.bincount(kinds[judged], minlength=len(FLAGS)))
    # The majority says which way the answers run.
    shares[REVERSED] = min(shares[REVERSED], shares[SINCERE] / 2)
    gumbel = np.log(shares + 1e-30)[:, None] + rng.gumbel(size=evidence.shape)
    return np.where(judged, np.argmax(evidence + gumbel, axis=0), SINCERE)


def flags(kind_shares: Floats) -> NDArray[np.str_]:
    """For each rater who is probably not sincere, the name of their likeliest kind."""
    suspicion = 1 + np.argmax(kind_shares[1:], axis=0)
    return np.array(FLAGS)[np.where(1 - kind_shares[SINCERE] > FLAG_ABOVE, suspicion, SINCERE)]


def weights(information: Floats, kind_shares: Floats, seen: Observations, equals: Bools) -> Floats:
    """What each rater's answer is worth beside a typical one. The `equals` share alike."""
    sincerity = kind_shares[SINCERE]
    if equals.any():
        information = np.where(equals, information[equals].mean(), information)
    typical = np.average(information, weights=sincerity + TINY) + TINY**3
    return np.asarray(sincerity * seen.originality * information / typical)


def are_backwards(seen: Observations, kinds: Ints) -> bool:
    """Whether the sincere have no lead over the reversed, as raters or by their answers."""
    lead = (kinds == SINCERE).astype(float) - (kinds == REVERSED)
    return bool(REVERSED in kinds and lead.sum() <= 0 and lead @ seen.per_rater() <= 0)


def shares(counts: Floats, kinds: Ints, population: Population) -> Floats:
    """How much each rater counts, given their numbers of answers. They sum to one."""
    weight = (counts > 0).astype(float)
    if population == "raters":
        # Those who answer more count for more, but only beyond what chance explains.
        uneven = max(0, 1 - counts.mean() / (counts.var() + 1e-9))
        weight *= counts.mean() + uneven * (counts - counts.mean())
    weight[DIRECTIONS[kinds] == 0] *= 1e-9
    return np.asarray(weight / weight.sum())
