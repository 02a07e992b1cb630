"""Whether the chains agree, and how far the real error could be from the claimed one."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from pairgauge.arrays import Ints, pair_count
from pairgauge.estimators.latent.draws import Draws, implied_of
from pairgauge.estimators.latent.observations import Observations

PROBES = 2000
GOOD_R_HAT = 1.2
ERROR_LEVEL = 0.99
# The variance includes this many standard errors of what repeats have not yet ruled out.
UNIDENTIFIED = 0.4
# Differences in a distance that are smaller than 0.001 do not count as disagreement.
NEGLIGIBLE = 1e-6


class Diagnostics(NamedTuple):
    """How far a run's draws can be relied on."""

    r_hat: float
    """Split R-hat of the distances: their sd over all draws, against that within half a chain."""
    inflation: float
    """The mean's squared error over the draws' variance. Finite chains make it more than one."""
    unidentified: float
    """The share of the noise that is counted as doubt about the pairs, for want of answers."""
    margin: float
    """The ERROR_LEVEL quantile of the real mean squared error, over its expected value."""

    @property
    def converged(self) -> bool:
        return self.r_hat <= GOOD_R_HAT


def probes(n_items: int, rng: np.random.Generator) -> Ints:
    """A sample of all pairs."""
    return rng.choice(pair_count(n_items), min(PROBES, pair_count(n_items)), replace=False)


def diagnose(
    draws: Draws, chains: int, seen: Observations, guessed: float, rng: np.random.Generator
) -> Diagnostics:
    """From a sample of all pairs. `draws` holds an even number from each chain in turn.

    `guessed` is the share of the answers that look like guesses, and may be another view.
    """
    pairs = probes(seen.n_items, rng)
    said = implied_of(draws, seen, pairs, seen.repeated)
    deviation = said.means - said.means.mean(axis=0)
    among = float(np.mean(deviation**2))
    halves = deviation.reshape(2 * chains, -1, len(pairs))
    omitted = float(said.residual.mean()) + NEGLIGIBLE
    within = float(halves.var(axis=1, ddof=1).mean())
    # The draws' variance lacks the Monte Carlo error of their mean, and the mean's error has it.
    monte_carlo = np.mean(deviation.reshape(chains, -1, len(pairs)).mean(axis=1) ** 2) / (
        chains - 1
    )
    inflation = 1 + 2 * float(monte_carlo) / (among + NEGLIGIBLE)
    # Each draw could be the truth, and gives the error that the estimate would then have.
    errors = inflation * np.mean(deviation**2, axis=1) + said.residual_by_draw + NEGLIGIBLE
    errors = errors[:, None] + said.crowd.mean() * rng.chisquare(1, (len(errors), 20))
    # Without repeats, only the prior says how much of what looks like noise belongs to the pairs.
    # The less of the structure the fit has found, the more could be hidden there.
    counts, claimed = np.bincount(seen.slot), float(errors.mean())
    spread, noise = float(said.means.mean(axis=0).var()), float(said.noise.mean()) + NEGLIGIBLE
    error = claimed / (claimed + spread) / float(np.sqrt(1 + counts @ (counts - 1) / 2))
    # Such a view would move the distances by that share of their spread, until answers rule it out.
    other_view = guessed**2 * spread / noise
    other_view /= 1 + other_view * len(seen.slot) / pair_count(seen.n_items)
    hidden = error * noise
    errors, claimed = errors + other_view * noise, claimed + other_view * noise
    bound = max(np.quantile(errors, ERROR_LEVEL), claimed + ndtri(ERROR_LEVEL) * hidden)
    return Diagnostics(
        r_hat=max(1.0, float(np.sqrt((among + omitted) / (within + omitted)))),
        inflation=inflation,
        unidentified=UNIDENTIFIED * error + other_view,
        margin=max(1.0, float(bound / (claimed + UNIDENTIFIED * hidden))),
    )
