"""What the model's fits offer, whatever the kind of answer."""

from functools import cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from pairgauge.arrays import EVERY_PAIR, Floats, Ints, NamedArrays, pair_count
from pairgauge.estimators.latent.compact import LatentModel
from pairgauge.estimators.latent.convergence import GOOD_R_HAT
from pairgauge.estimators.latent.posterior import Posterior
from pairgauge.estimators.latent.predictor import Predictor
from pairgauge.fit import SAMPLES, Fit, Marginals, normal_interval

# The matrices are small, so BLAS threads would only fight the chains for the cores.
BLAS = ThreadpoolController()


class LatentFit(Fit):
    """The posterior after at least one answer."""

    varies_smoothly = True

    def __init__(self, posterior: Posterior) -> None:
        self._posterior, self._basis = posterior, posterior.seen.basis
        self.run = run = posterior.run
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
        if len(pairs) >= pair_count(posterior.seen.n_items) or "every_pair" in vars(posterior):
            return Marginals._make(column[pairs] for column in posterior.every_pair)
        moments = posterior.moments(pairs)
        return Marginals(moments.mean, moments.variance, moments.crowd.astype(np.float32))

    def model(self) -> LatentModel:
        return LatentModel.of(self._posterior)

    @cached_property
    def feature_share(self) -> float | None:  # type: ignore[override]
        return self._posterior.feature_share() if self._basis.features else None

    def predictor(self) -> Predictor | None:
        return Predictor.of(self._basis, self.run.draws, self._posterior.weights)

    def sample(self, pairs: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
        moments, shared = self._posterior.moments(pairs), self._posterior.deviations(pairs)
        shared = shared[np.linspace(0, len(shared) - 1, SAMPLES).astype(int)]
        shared *= np.sqrt(self.run.diagnostics.inflation)
        rest = np.sqrt(moments.variance - moments.shared) * rng.standard_normal(shared.shape)
        return moments.mean, (moments.mean + shared + rest).clip(0, 1)

    def interval(self, level: float, pairs: Ints | slice = EVERY_PAIR) -> tuple[Floats, Floats]:
        if isinstance(pairs, slice):
            return normal_interval(level, self.mean[pairs], np.sqrt(self.variance[pairs]))
        mean, variance, _ = self.marginals(pairs)
        return normal_interval(level, mean, np.sqrt(variance))

    def state(self) -> NamedArrays:
        return self.run.arrays()
