"""What the draws say about every pair, with what they leave out of the asked pairs added back."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints, Singles, pair_count, slots
from pairgauge.compiled import in_threads
from pairgauge.estimators.latent.convergence import probes
from pairgauge.estimators.latent.draws import Implied, implied_of
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.prior import COMPONENT
from pairgauge.estimators.latent.rater_effects import RaterEffects
from pairgauge.estimators.latent.sampling import Run
from pairgauge.raters.by_rater import Cells
from pairgauge.settings import Population

CHUNK = 8192
# No model is quite right. A pair's mean may differ from the model's by this share of an
# answer's variance, so that a pair which is asked very often tends to its plain average.
DISCREPANCY = 0.01
# About this share of the draws' variance is sampling error. The rest is the bias of shrinkage.
SAMPLING_SHARE = 0.6
# Chance alone gives a design effect up to this.
CHANCE_DESIGN_EFFECT = 1.25
FEWEST_FOR_DESIGN_EFFECT, ANSWERS_FOR_DESIGN_EFFECT, DRAWS_FOR_DESIGN_EFFECT = 1.5, 30_000, 64
# Leverages are estimates, and an error in one that is near 1 would be magnified without limit.
MOST_LEVERAGE = 0.7
TINY = 1e-9


class Moments(NamedTuple):
    """For each of some pairs, the mean of its distance and the variances about it."""

    mean: Floats
    shared: Floats
    """From the points and all else that pairs have in common."""
    private: Floats
    """From the pair's own residual, which only its own answers tell of."""
    unidentified: Floats
    """What may be the pair's own though it looks like noise. See `convergence.diagnose`."""
    crowd: Floats
    """From which raters happened to come."""
    noise: Floats
    """Of one answer."""

    @property
    def variance(self) -> Floats:
        return self.shared + self.private + self.unidentified + self.crowd


class EveryPair(NamedTuple):
    """Moments of all pairs, in condensed order."""

    mean: Floats
    variance: Floats
    crowd: Singles
    """The part of `variance` that is due to which raters came."""


class Posterior:
    """The mean and variance of any pair's distance."""

    def __init__(self, seen: Observations, run: Run, population: Population) -> None:
        self.seen, self.run = seen, run
        self._excess = 0.0
        prior = self._of_draws(seen.pairs)
        self.rater_effects = RaterEffects(seen, prior.mean[seen.slot], prior.noise[seen.slot], run)
        if population == "crowd" and not seen.exact:
            self._excess = SAMPLING_SHARE * max(
                0.0, self._design_effect(prior.noise[seen.slot]) - CHANCE_DESIGN_EFFECT
            )
            prior.crowd[:] += self._excess * prior.shared
        self._asked = self._as_given(prior) if seen.exact else self._updated(prior)
        self._prior = prior
        self._shrinkage = np.sqrt(self._asked.shared / (prior.shared + TINY))

    @cached_property
    def every_pair(self) -> EveryPair:
        """Computed on first use: it is the one thing that takes time quadratic in the items."""
        size = pair_count(self.seen.n_items)
        every = EveryPair(np.empty(size), np.empty(size), np.empty(size, np.float32))

        def fill(start: int) -> None:
            part = slice(start, min(start + CHUNK, size))
            moments = self.moments(np.arange(part.start, part.stop))
            every.mean[part], every.variance[part] = moments.mean, moments.variance
            every.crowd[part] = moments.crowd

        in_threads(fill, range(0, size, CHUNK))
        return every

    def moments(self, pairs: Ints) -> Moments:
        slot = slots(self.seen.pairs, pairs)
        columns = np.empty((len(Moments._fields), len(pairs)))
        columns[:, slot < 0] = self._of_draws(pairs[slot < 0])
        for column, asked in zip(columns, self._asked, strict=True):
            column[slot >= 0] = asked[slot[slot >= 0]]
        return Moments(*columns)

    def deviations(self, pairs: Ints) -> Singles:
        """Draws by pairs, about each pair's mean."""
        means, slot = self._implied(pairs).means, slots(self.seen.pairs, pairs)
        means -= means.mean(axis=0)
        means *= np.where(slot < 0, 1, self._shrinkage[slot]).astype(np.float32)
        return means

    @property
    def widening(self) -> tuple[float, float]:
        """What `moments` makes of the draws' variance, and of an answer's, for an unasked pair."""
        diagnostics = self.run.diagnostics
        own = 1.0 if self.seen.exact else diagnostics.unidentified
        return diagnostics.inflation * (1 + self._excess), own

    def feature_share(self) -> float:
        """The share of the distances' variance that the features' part of the model explains."""
        seen, draws, basis = self.seen, self.run.draws, self.seen.basis
        pairs, none = probes(seen.n_items, np.random.default_rng(0)), np.empty(0, np.int64)
        weights = draws.factors[:, None, COMPONENT:]
        described = draws._replace(
            points=basis.components * weights + basis.functions @ draws.map,
            offsets=np.zeros_like(draws.offsets) + draws.offsets.mean(axis=1, keepdims=True),
        )
        said, part = self._implied(pairs), implied_of(described, seen, pairs, none).means
        whole, part = (means - means.mean(axis=1, keepdims=True) for means in (said.means, part))
        explained = np.mean(whole * part, axis=1).clip(0) ** 2 / (part.var(axis=1) + TINY)
        shares = explained / (whole.var(axis=1) + said.residual_by_draw + TINY)
        # With few answers the typical draw shows only the prior, so this is a cautious figure.
        return float(np.quantile(shares, 0.1))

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

    def _implied(self, pairs: Ints) -> Implied:
        return implied_of(self.run.draws, self.seen, pairs, self.run.repeated)

    def _of_draws(self, pairs: Ints) -> Moments:
        moments = Moments(*np.empty((len(Moments._fields), len(pairs))))

        def fill(start: int) -> None:
            part = slice(start, start + CHUNK)
            said = self._implied(pairs[part])
            moments.mean[part] = mean = said.means.mean(axis=0)
            deviation = np.subtract(said.means, mean, out=said.means)
            squares = np.einsum("dp,dp->p", deviation, deviation)
            moments.shared[part] = squares * self.run.diagnostics.inflation / len(deviation)
            moments.private[part] = said.residual
            moments.unidentified[part] = self.run.diagnostics.unidentified * said.noise
            moments.crowd[part] = said.crowd + self._excess * moments.shared[part]
            moments.noise[part] = said.noise

        in_threads(fill, range(0, len(pairs), CHUNK))
        if self.seen.exact:
            # What looked like noise belongs to the pair. Raters who all agree are their crowd.
            moments.private[:] += moments.noise
            moments.noise[:] = moments.unidentified[:] = 0
            moments.crowd[:] *= self.seen.n_raters == 1
        moments.mean.clip(0, 1, out=moments.mean)
        return moments

    def _design_effect(self, noise: Floats) -> float:
        """How many times larger the variance is because one rater's residuals go together.

        They do wherever a rater sees the items in a way of their own. It is the ratio of the
        cluster-robust to the plain variance of the score, along the directions of the draws.
        """
        seen, effects = self.seen, self.rater_effects
        weight = effects.sincerity * seen.per_rater()
        raters = weight.sum() ** 2 / (weight @ weight + TINY)
        if raters < FEWEST_FOR_DESIGN_EFFECT:
            return 1.0
        every = min(-(-len(seen) // ANSWERS_FOR_DESIGN_EFFECT), max(1, int(raters) // 10))
        rows = np.flatnonzero(seen.rater % every == 0)[: 4 * ANSWERS_FOR_DESIGN_EFFECT]
        rater = seen.rater[rows]
        score = (
            effects.sincerity[rater]
            * effects.unexplained[rows]
            / (noise[rows] + noise.mean() + TINY)
        )
        means = self._implied(seen.pairs[seen.slot[rows]]).means
        terms = (means - means.mean(axis=0))[:: -(-len(means) // DRAWS_FOR_DESIGN_EFFECT)] * score
        # What all raters have in common is no sign that they differ.
        terms -= terms.mean(axis=1, keepdims=True)
        clustered = sum(np.sum(np.bincount(rater, term) ** 2) for term in terms)
        return float(clustered / (np.sum(terms**2) + TINY**2) * raters / (raters - 1))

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
