"""The model's fit to choices."""

from functools import cached_property

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints, NamedArrays
from pairgauge.estimators.latent import kinds
from pairgauge.estimators.latent.choices.posterior import ChoicePosterior
from pairgauge.estimators.latent.choices.selection import choose
from pairgauge.estimators.latent.fit import BLAS, LatentFit
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.sampling import Run
from pairgauge.questions.choice import ChoiceKind
from pairgauge.raters.groups import NO_GROUP
from pairgauge.settings import Settings

# A rater's slope starts from this many typical answers.
PRIOR_ANSWERS = 20
SCALING_ANSWERS = 200
TINY = 1e-9


class ChoiceFit(LatentFit):
    """A distance is the chance that, beside a random third item, the pair is not the closest."""

    _posterior: ChoicePosterior

    def __init__(
        self, kind: ChoiceKind, answers: Answers, seen: Observations, run: Run, settings: Settings
    ) -> None:
        super().__init__(ChoicePosterior(kind, seen, run))
        self._answers, self._over = answers, settings.over

    def probability(self, rows: Ints, raters: Ints | None = None) -> Floats:
        return np.asarray(self._posterior.chances(rows, raters)[0][0])

    def misses(self, answers: Answers, unseen: slice) -> tuple[Floats, Floats, Floats]:
        """Brier scores, scaled from the variance of a question's chances to that of a distance."""
        chances, variance = self._posterior.chances(answers.choices[unseen], answers.rater[unseen])
        pairs = answers.offered[unseen][:SCALING_ANSWERS].ravel()
        scale = min(1, 2 * self.variance_of(pairs).mean() / (variance.mean() + TINY))
        noise = (1 - np.sum(chances**2, axis=0) - variance) / 2
        return scale * _brier_scores(chances), scale * variance / 2, scale * noise

    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        moments = self._posterior.moments(pairs)
        return moments.mean, moments.noise - moments.variance

    def left_out(self) -> Floats:
        return self._left_out.T

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        asked = self._posterior.kind.numbers(self._answers.n_items, self._answers.choices)
        with BLAS.limit(limits=1):
            return choose(self._posterior, self._over, count, asked, pending, copies, rng)

    def rater_table(self) -> NamedArrays:
        """The slope is that of a rater's choices against the crowd's chances: 0 if they guess."""
        seen, shares = self._posterior.seen, self.run.kind_shares
        chances = self._left_out[:, seen.row]
        lead, sincerity = chances - 1 / seen.options, shares[kinds.SINCERE]
        moment, leverage = seen.per_rater(lead[0]), seen.per_rater(np.sum(lead**2, axis=0))
        penalty = sincerity * PRIOR_ANSWERS * leverage.sum() / len(seen) + TINY
        slope = (moment + penalty) / (leverage + penalty)
        equals = self.run.groups != NO_GROUP
        return {
            "weight": kinds.weights(slope.clip(TINY) ** 2, shares, seen, equals),
            "slope": slope,
            "noise": np.sqrt(seen.per_rater(_brier_scores(chances)) / seen.per_rater().clip(1)),
            "flag": kinds.flags(shares),
        }

    @cached_property
    def _left_out(self) -> Floats:
        sincerity = self.run.kind_shares[kinds.SINCERE, self._answers.rater]
        return self._posterior.left_out(self._answers.choices, sincerity)


def _brier_scores(chances: Floats) -> Floats:
    return np.asarray((np.sum(chances**2, axis=0) - 2 * chances[0] + 1) / 2)
