"""Telling sincere raters from those who click at random, never vary or reverse the scale."""

import numpy as np

from pairgauge.arrays import Floats, Ints
from pairgauge.estimation.latent.observations import Observations

KINDS = ("", "random", "constant", "reversed")
SINCERE, RANDOM, CONSTANT, REVERSED = range(len(KINDS))
PRIOR_RATERS = np.array([12, 0.15, 0.15, 0.15])
SLIP = 0.01


def careless_evidence(seen: Observations) -> Floats:
    """Kinds by raters: the log-likelihood of a rater's answers, for kinds that ignore the items."""
    levels = np.rint(seen.value * seen.steps).astype(np.int64)
    width = np.rint((seen.edges[seen.upper] - seen.edges[seen.lower]) * seen.steps + 0.01).clip(1)
    evidence = np.zeros((len(KINDS), seen.n_raters))
    evidence[RANDOM] = np.bincount(seen.rater, np.log(width / (seen.steps + 1)), seen.n_raters)
    keys, counts = np.unique(
        seen.rater.astype(np.int64) * (seen.steps + 1) + levels, return_counts=True
    )
    favourite = np.ones(seen.n_raters)
    np.maximum.at(favourite, keys // (seen.steps + 1), counts)
    others = np.bincount(seen.rater, minlength=seen.n_raters) - favourite
    evidence[CONSTANT] = others.clip(0) * np.log(SLIP / seen.steps) - np.log(seen.steps + 1)
    return evidence


def draw_kinds(evidence: Floats, kinds: Ints, rng: np.random.Generator) -> Ints:
    shares = rng.dirichlet(PRIOR_RATERS + np.bincount(kinds, minlength=len(KINDS)))
    shares[REVERSED] = min(shares[REVERSED], shares[SINCERE] / 2)
    luck = np.log(shares + 1e-30)[:, None] + rng.gumbel(size=evidence.shape)
    return np.asarray(np.argmax(evidence + luck, axis=0))
