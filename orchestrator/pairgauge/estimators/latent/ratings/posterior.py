"""What the draws say about every pair, with what they leave out of the asked pairs added back."""

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints, Singles, slots
from pairgauge.estimators.latent.posterior import Moments, Posterior
from pairgauge.estimators.latent.ratings.observations import Rated
from pairgauge.estimators.latent.ratings.rater_effects import RaterEffects
from pairgauge.estimators.latent.sampling import Run
from pairgauge.raters.by_rater import Cells

# No model is quite right. A pair's mean may differ from the model's by this share of an
# answer's variance, so that a pair which is asked very often tends to its plain average.
DISCREPANCY = 0.01
# Leverages are estimates, and an error in one that is near 1 would be magnified without limit.
MOST_LEVERAGE = 0.7
TINY = 1e-9


class RatingPosterior(Posterior):
    """A pair's own ratings say more of it than the draws hold."""

    seen: Rated

    def __init__(self, seen: Rated, run: Run) -> None:
        super().__init__(seen, run)
        # Raters who all agree are their crowd.
        self._has_crowd = not seen.exact or seen.n_raters == 1
        prior = self._of_draws(seen.pairs)
        self.rater_effects = RaterEffects(seen, prior.mean[seen.slot], prior.noise[seen.slot], run)
        self._asked = self._as_given(prior) if seen.exact else self._updated(prior)
        self._prior = prior
        self._shrinkage = np.sqrt(self._asked.shared / (prior.shared + TINY))

    def moments(self, pairs: Ints) -> Moments:
        slot = slots(self.seen.pairs, pairs)
        columns = np.empty((len(Moments._fields), len(pairs)))
        columns[:, slot < 0] = self._of_draws(pairs[slot < 0])
        for column, asked in zip(columns, self._asked, strict=True):
            column[slot >= 0] = asked[slot[slot >= 0]]
        return Moments(*columns)

    def deviations(self, pairs: Ints) -> Singles:
        means, slot = super().deviations(pairs), slots(self.seen.pairs, pairs)
        means *= np.where(slot < 0, 1, self._shrinkage[slot]).astype(np.float32)
        return means

    @property
    def weights(self) -> Floats:
        weights = super().weights
        if self.seen.exact:
            weights[2:] = self._has_crowd, 1
        return weights

    def left_out(self, answers: Answers) -> Floats:
        """For each of the study's answers, its pair's mean without that rater's answers to it.

        Their pull on the draws is taken back out as if the model were Gaussian. It starts from the
        draws, which a pair's only answer moves less than it moves the estimate.
        """
        seen, effects, prior = self.seen, self.rater_effects, self._prior
        slot = slots(seen.pairs, answers.pair)
        mean, noise = prior.mean[slot], prior.noise[slot]
        expected, _ = effects.forecast(mean, noise, answers.rater)
        cells, cell = Cells.of(answers)
        counted = np.bincount(
            cell[seen.row[seen.row < self.run.n_answers]], minlength=len(cells.value)
        )
        spread = effects.noise_left * noise + prior.private[slot] + TINY
        leverage = effects.sincerity[answers.rater] * counted[cell] * prior.shared[slot] / spread
        leverage = np.minimum(leverage, MOST_LEVERAGE)
        return np.asarray(
            (mean - leverage / (1 - leverage) * (cells.value[cell] - expected)).clip(0, 1)
        )

    def _of_draws(self, pairs: Ints) -> Moments:
        moments = super().moments(pairs)
        if self.seen.exact:
            # What looked like noise belongs to the pair.
            moments.private[:] += moments.noise
            moments.noise[:] = moments.unidentified[:] = 0
            moments.crowd[:] *= self._has_crowd
        return moments

    def _as_given(self, prior: Moments) -> Moments:
        nothing, given = np.zeros_like(prior.mean), np.empty_like(prior.mean)
        given[self.seen.slot] = self.seen.value
        return prior._replace(mean=given, shared=nothing, private=nothing)

    def _updated(self, prior: Moments) -> Moments:
        """Two Kalman updates of each asked pair by its own answers.

        Those that the draws have seen tell only of the private part. Later ones tell of both parts.
        """
        is_late = self.seen.row >= self.run.n_answers
        gain, miss = self._gain(~is_late, prior.private + DISCREPANCY * prior.noise, prior.noise)
        shared = (1 - gain) ** 2 * prior.shared
        private = (1 - gain) * (prior.private + gain * DISCREPANCY * prior.noise)
        shift = gain * miss
        if is_late.any():
            gain, miss = self._gain(is_late, shared + private, prior.noise)
            shift += gain * (miss - shift)
            shared, private = (1 - gain) * shared, (1 - gain) * private
        return prior._replace(mean=(prior.mean + shift).clip(0, 1), shared=shared, private=private)

    def _gain(self, counted: Bools, variance: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """For each asked pair, the weight that these answers earn, and their mean residual."""
        seen, effects = self.seen, self.rater_effects
        weight = effects.sincerity[seen.rater] * counted
        count = np.bincount(seen.slot, weight)
        miss = np.bincount(seen.slot, weight * effects.unexplained) / (count + TINY)
        return count * variance / (count * variance + effects.noise_left * noise + TINY), miss
