"""The default method: the latent-point model, with questions chosen to lower its variance."""

from functools import cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from pairgauge.answers import Answers
from pairgauge.arrays import EVERY_PAIR, Floats, Ints, NamedArrays, pair_count
from pairgauge.estimators.base import Estimator
from pairgauge.estimators.even_spread import spread_evenly
from pairgauge.estimators.latent.basis import Basis
from pairgauge.estimators.latent.compact import LatentModel
from pairgauge.estimators.latent.convergence import GOOD_R_HAT
from pairgauge.estimators.latent.near_pairs import first_pairs
from pairgauge.estimators.latent.observations import Observations, observe
from pairgauge.estimators.latent.posterior import Posterior
from pairgauge.estimators.latent.predictor import Predictor
from pairgauge.estimators.latent.repeats import plan_repeats, with_repeats
from pairgauge.estimators.latent.sampling import Run, sample
from pairgauge.estimators.latent.selection import choose
from pairgauge.estimators.uniform import UniformModel
from pairgauge.fit import SAMPLES, Fit, Marginals, normal_interval
from pairgauge.settings import Settings

UNIFORM_VARIANCE = 1 / 12
NEAR_SHARE = 0.5

# The matrices are small, so BLAS threads would only fight the chains for the cores.
_BLAS = ThreadpoolController()


class Latent(Estimator):
    """Samples the latent-point model by Markov chains."""

    @cached_property
    def _basis(self) -> Basis:
        return Basis.of(self.settings.features)

    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        if not len(answers):
            return Unanswered(answers.n_items, self._basis)
        seen, start = (
            observe(answers, self._basis),
            previous.run if isinstance(previous, LatentFit) else None,
        )
        with _BLAS.limit(limits=1):
            run = sample(answers, seen, self.settings.population, start, rng)
        return LatentFit(answers, seen, run, self.settings)

    def restore(self, answers: Answers, state: NamedArrays, rng: np.random.Generator) -> Fit:
        if not state:
            return self.fit(answers, None, rng)
        return LatentFit(
            answers, observe(answers, self._basis), Run.from_arrays(state), self.settings
        )


class LatentFit(Fit):
    """The posterior after at least one answer."""

    varies_smoothly = True

    def __init__(self, answers: Answers, seen: Observations, run: Run, settings: Settings) -> None:
        self.run, self._answers, self._over, self._basis = run, answers, settings.over, seen.basis
        self._posterior = Posterior(seen, run, settings.population)
        self.r_hat, self.margin = run.diagnostics.r_hat, run.diagnostics.margin
        self.converged = run.diagnostics.converged
        if not self.converged:
            self.notes = [
                f"The sampler's chains still disagree (R-hat {self.r_hat:.2f}, where {GOOD_R_HAT} "
                "or less is good), so the sds are rough and no target counts as met."
            ]

    @property
    def mean(self) -> Floats:  # type: ignore[override]
        return self._posterior.every_pair.mean

    @property
    def variance(self) -> Floats:  # type: ignore[override]
        return self._posterior.every_pair.variance

    def marginals(self, pairs: Ints) -> Marginals:
        posterior = self._posterior
        if len(pairs) >= self._answers.n_pairs or "every_pair" in vars(posterior):
            return Marginals._make(column[pairs] for column in posterior.every_pair)
        moments = posterior.moments(pairs)
        return Marginals(moments.mean, moments.variance, moments.crowd.astype(np.float32))

    def model(self) -> LatentModel:
        return LatentModel.of(self._posterior)

    @cached_property
    def feature_share(self) -> float | None:  # type: ignore[override]
        return self._posterior.feature_share() if self._basis.features else None

    def predictor(self) -> Predictor | None:
        return Predictor.of(self._basis, self.run.draws, self._posterior.widening)

    def sample(self, pairs: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
        moments, shared = self._posterior.moments(pairs), self._posterior.deviations(pairs)
        shared = shared[np.linspace(0, len(shared) - 1, SAMPLES).astype(int)]
        rest = np.sqrt(moments.variance - moments.shared) * rng.standard_normal(shared.shape)
        return moments.mean, (moments.mean + shared + rest).clip(0, 1)

    def left_out(self) -> Floats:
        return self._posterior.left_out(self._answers)

    def interval(self, level: float, pairs: Ints | slice = EVERY_PAIR) -> tuple[Floats, Floats]:
        if isinstance(pairs, slice):
            return normal_interval(level, self.mean[pairs], np.sqrt(self.variance[pairs]))
        mean, variance, _ = self.marginals(pairs)
        return normal_interval(level, mean, np.sqrt(variance))

    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        moments = self._posterior.moments(pairs)
        noise = moments.noise - moments.unidentified
        return self._posterior.rater_effects.forecast(moments.mean, noise, raters)

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        with _BLAS.limit(limits=1):
            return choose(self._posterior, self._over, count, pending, copies, rng)

    def rater_table(self) -> NamedArrays:
        return self._posterior.rater_effects.table()

    def state(self) -> NamedArrays:
        return self.run.arrays()


class Unanswered(Fit):
    """Before any answer, every distance could be anything."""

    varies_smoothly = True

    def __init__(self, n_items: int, basis: Basis) -> None:
        self._n_items, self._basis = n_items, basis
        self.mean = np.broadcast_to(0.5, pair_count(n_items))
        self.variance = np.broadcast_to(UNIFORM_VARIANCE, pair_count(n_items))

    def model(self) -> UniformModel:
        return UniformModel(self._n_items)

    def interval(self, level: float, pairs: Ints | slice = EVERY_PAIR) -> tuple[Floats, Floats]:
        return self.mean[pairs] - level / 2, self.mean[pairs] + level / 2

    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        return self.mean[pairs], np.zeros(len(pairs))

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        depths = plan_repeats(self._n_items, count * (copies == 1), 0, 0, rng)
        count, near = count - depths.sum(), np.empty(0, np.int64)
        if self._basis.features is not None:
            # Random pairs are nearly all far apart, which says little about the features.
            near = first_pairs(self._basis, int(NEAR_SHARE * count), rng)
            near = near[~np.isin(near, pending)]
        far = spread_evenly(self._n_items, count - len(near), np.append(pending, near), rng)
        fresh = np.insert(far, np.linspace(0, len(far), len(near), dtype=int), near)
        return with_repeats(fresh, depths, fresh, None, rng)

    def rater_table(self) -> NamedArrays:
        numbers: NamedArrays = dict.fromkeys(("weight", "offset", "slope", "noise"), np.empty(0))
        return numbers | {"flag": np.empty(0, str)}
