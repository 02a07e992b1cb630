"""What the draws say about every pair."""

import numpy as np

from pairgauge.arrays import Floats, Ints, pair_count, pair_items
from pairgauge.estimators.latent.draws import implied_means
from pairgauge.estimators.latent.kernels import Singles, f32
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.rater_effects import RaterEffects
from pairgauge.estimators.latent.sampling import Run

CHUNK = 16_384
# No model is quite right. A pair's mean may differ from the model's by this share of an
# answer's variance, so that a pair which is asked very often tends to its plain average.
DISCREPANCY = 0.02


class Posterior:
    def __init__(self, seen: Observations, run: Run) -> None:
        self.seen, self.draws = seen, run.draws
        self._slot = np.full(pair_count(seen.n_items), -1, np.int32)
        self._slot[seen.pairs] = np.arange(len(seen.pairs))
        # One more than the asked pairs: slot -1, which all unasked pairs share, stays zero.
        size = len(seen.pairs) + 1
        self._pull = self._correction = np.zeros(size, f32)
        self._sampling_share = 0.0
        fitted, _, noise = self.moments(seen.pairs)
        self.rater_effects = RaterEffects(seen, fitted[seen.slot], noise[seen.slot], run)
        # While newcomers keep arriving, the raters so far are only a sample of the crowd.
        self._sampling_share = run.turnover * self.rater_effects.sampling_share
        weight = DISCREPANCY * self.rater_effects.sincerity[seen.rater]
        self._pull = np.bincount(seen.slot, weight, size).astype(f32)
        missed = np.bincount(seen.slot, weight * self.rater_effects.unexplained, size)
        self._correction = (missed / (1 + self._pull)).astype(f32)

    def sample(self, pairs: Ints) -> tuple[Singles, Singles, Singles]:
        """Draws by pairs of the mean rating; each pair's further variance; that of one answer."""
        first, second = (ends.astype(np.uint32) for ends in pair_items(self.seen.n_items, pairs))
        slot = self._slot[pairs]
        means, private, noise = implied_means(self.draws, first, second, slot)
        if self.seen.exact:
            asked = slot >= 0
            means[:, asked] = self.seen.value[slot[asked]]
            return means, np.where(asked, 0, private + noise), np.zeros_like(noise)
        means += self._correction[slot]
        return means, private + DISCREPANCY * noise / (1 + self._pull[slot]), noise

    def moments(self, pairs: Ints) -> tuple[Floats, Floats, Floats]:
        """Each pair's mean and variance, and the variance of one answer about that mean."""
        mean, variance, noise = np.empty((3, len(pairs)))
        for start in range(0, len(pairs), CHUNK):
            part = slice(start, start + CHUNK)
            means, private, noise[part] = self.sample(pairs[part])
            mean[part], variance[part] = means.mean(axis=0), means.var(axis=0) + private
            variance[part] += self._sampling_share * noise[part]
        if self.seen.exact:
            slot = self._slot[pairs]
            mean[slot >= 0], variance[slot >= 0] = self.seen.value[slot[slot >= 0]], 0
        return mean.clip(0, 1, out=mean), variance, noise
