"""How each rater's answers relate to the estimate, in the units of the rating scale."""

import numpy as np

from pairgauge.arrays import Floats, Ints, NamedArrays
from pairgauge.estimators.latent.kinds import SINCERE, flags, weights
from pairgauge.estimators.latent.ratings.observations import Rated
from pairgauge.estimators.latent.sampling import Run
from pairgauge.raters.groups import NO_GROUP

PRIOR_ANSWERS = 5
LEAST_OFFSET_SPREAD, LEAST_SLOPE_SPREAD = 0.03, 0.2
LEAST_KEPT = 0.1
TINY = 1e-9


class RaterEffects:
    """A line through each rater's answers against the estimate, shrunk towards the crowd's."""

    def __init__(self, seen: Rated, fitted: Floats, noise: Floats, run: Run) -> None:
        """`fitted` and `noise` are the model's mean and variance for each answer."""
        self._kind_shares, self._equals = run.kind_shares, run.groups != NO_GROUP
        self._seen = seen
        self.sincerity: Floats = run.kind_shares[SINCERE]
        self._middle = fitted.mean()
        counts, miss, lever = seen.per_rater(), seen.value - fitted, fitted - self._middle
        self._offset, per_answer = self._shrunk(
            seen.per_rater(miss), counts, noise.mean(), LEAST_OFFSET_SPREAD
        )
        level_miss = miss - self._offset[seen.rater]
        self._tilt, per_lever = self._shrunk(
            seen.per_rater(level_miss * lever),
            seen.per_rater(lever**2),
            noise.mean(),
            LEAST_SLOPE_SPREAD,
        )
        kept = (1 - per_answer[seen.rater]) * (1 - per_lever[seen.rater] * lever**2)
        self.unexplained: Floats = (level_miss - self._tilt[seen.rater] * lever) / kept.clip(
            LEAST_KEPT
        )
        """Each answer less the line through its rater's other answers."""

        trust = self.sincerity[seen.rater] + TINY
        typical = np.average(self.unexplained**2, weights=trust) + TINY
        squares = seen.per_rater(self.unexplained**2)
        self._variance = (squares + PRIOR_ANSWERS * typical) / (counts + PRIOR_ANSWERS)
        explained = np.average(miss**2, weights=trust) - typical
        self.noise_left = float(
            np.clip(1 - explained / (np.average(noise, weights=trust) + TINY), 0, 1)
        )
        """The share of an answer's variance that remains once its rater is known."""
        self._stray = seen.per_rater(miss**2) / counts.clip(1)
        self._crowd_sincerity = trust.mean()
        self._crowd_stray = np.average(miss**2, weights=1 + 2 * TINY - trust)

    def forecast(self, mean: Floats, noise: Floats, raters: Ints) -> tuple[Floats, Floats]:
        """The expected answers of these raters, and their variances. Newcomers are the crowd."""
        place = np.minimum(raters, len(self.sincerity))
        sincerity = np.append(self.sincerity, self._crowd_sincerity)[place]
        offset, tilt = np.append(self._offset, 0)[place], np.append(self._tilt, 0)[place]
        stray = np.append(self._stray, self._crowd_stray)[place]
        noise = np.where(place < len(self.sincerity), self.noise_left * noise, noise)
        expected = mean + sincerity * (offset + tilt * (mean - self._middle))
        return expected.clip(0, 1), sincerity * noise + (1 - sincerity) * stray

    def table(self) -> NamedArrays:
        slope = 1 + self._tilt
        information = slope.clip(0) ** 2 / self._variance
        return {
            "weight": weights(information, self._kind_shares, self._seen, self._equals),
            "offset": self._offset,
            "slope": slope,
            "noise": np.sqrt(self._variance),
            "flag": flags(self._kind_shares),
        }

    def _shrunk(
        self, moment: Floats, leverage: Floats, noise: float, least: float
    ) -> tuple[Floats, Floats]:
        """Ridge estimates, with the penalty set by how much sincere raters differ.

        Also gives one over each rater's penalised leverage.
        """
        excess = moment**2 / (leverage + TINY) - noise * (leverage > 0)
        spread = max(float(self.sincerity @ excess / (self.sincerity @ leverage + TINY)), least**2)
        inverse = 1 / (leverage + self.sincerity * noise / spread + TINY)
        return moment * inverse, inverse
