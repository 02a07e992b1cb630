"""The default method: the latent-point model, with questions chosen to lower its variance."""

import numpy as np
from scipy.special import ndtri
from threadpoolctl import ThreadpoolController

from pairgauge.answers import Answers
from pairgauge.arrays import EVERY_PAIR, Floats, Ints, NamedArrays, pair_count
from pairgauge.estimators.base import Estimator
from pairgauge.estimators.even_spread import spread_evenly
from pairgauge.estimators.latent.low_rank import blend_with_completion
from pairgauge.estimators.latent.observations import Observations, observe
from pairgauge.estimators.latent.posterior import Posterior
from pairgauge.estimators.latent.sampling import Run, sample
from pairgauge.estimators.latent.selection import choose
from pairgauge.fit import Fit
from pairgauge.settings import Over

UNIFORM_VARIANCE = 1 / 12

# The matrices are small, so BLAS threads would only fight the chains for the cores.
_BLAS = ThreadpoolController()


class Latent(Estimator):
    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        if not len(answers):
            return Unanswered(answers.n_items)
        seen = observe(answers)
        with _BLAS.limit(limits=1):
            if isinstance(previous, LatentFit):
                new_share = 1 - previous.n_answers / len(answers)
                run = sample(answers, seen, previous.run, new_share, rng)
            else:
                run = sample(answers, seen, None, 1, rng)
        return LatentFit(len(answers), seen, run, self.settings.over)

    def restore(self, answers: Answers, state: NamedArrays, rng: np.random.Generator) -> Fit:
        if not state:
            return self.fit(answers, None, rng)
        run = Run.from_arrays(state)
        return LatentFit(len(answers), observe(answers), run, self.settings.over)


class LatentFit(Fit):
    def __init__(self, n_answers: int, seen: Observations, run: Run, over: Over) -> None:
        self.n_answers, self.run, self._over = n_answers, run, over
        self._posterior = Posterior(seen, run)
        mean, self.variance, _ = self._posterior.moments(np.arange(pair_count(seen.n_items)))
        with _BLAS.limit(limits=1):
            self.mean = blend_with_completion(
                seen, self._posterior.rater_effects.sincerity, mean, self.variance
            )

    def interval(self, level: float, pairs: Ints | slice = EVERY_PAIR) -> tuple[Floats, Floats]:
        mean, reach = self.mean[pairs], ndtri(0.5 + level / 2) * np.sqrt(self.variance[pairs])
        return (mean - reach).clip(0, 1), (mean + reach).clip(0, 1)

    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        _, _, noise = self._posterior.moments(pairs)
        return self._posterior.rater_effects.forecast(self.mean[pairs], noise, raters)

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        with _BLAS.limit(limits=1):
            return choose(self._posterior, self.variance, self._over, count, pending, copies, rng)

    def rater_table(self) -> NamedArrays:
        return self._posterior.rater_effects.table()

    def state(self) -> NamedArrays:
        return self.run.arrays()


class Unanswered(Fit):
    """Before any answer, every distance could be anything."""

    def __init__(self, n_items: int) -> None:
        self._n_items = n_items
        self.mean = np.full(pair_count(n_items), 0.5)
        self.variance = np.full_like(self.mean, UNIFORM_VARIANCE)

    def interval(self, level: float, pairs: Ints | slice = EVERY_PAIR) -> tuple[Floats, Floats]:
        return self.mean[pairs] - level / 2, self.mean[pairs] + level / 2

    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        return self.mean[pairs], np.zeros(len(pairs))

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        return spread_evenly(self._n_items, count, pending, rng)

    def rater_table(self) -> NamedArrays:
        numbers: NamedArrays = dict.fromkeys(("weight", "offset", "slope", "noise"), np.empty(0))
        return numbers | {"flag": np.empty(0, str)}
