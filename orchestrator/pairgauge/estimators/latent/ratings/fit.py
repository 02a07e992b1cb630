"""The model's fit to ratings."""

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints, NamedArrays
from pairgauge.estimators.latent.fit import BLAS, LatentFit
from pairgauge.estimators.latent.ratings.observations import Rated
from pairgauge.estimators.latent.ratings.posterior import RatingPosterior
from pairgauge.estimators.latent.ratings.selection import choose
from pairgauge.estimators.latent.sampling import Run
from pairgauge.settings import Settings


class RatingFit(LatentFit):
    """A distance is the mean rating."""

    _posterior: RatingPosterior

    def __init__(self, answers: Answers, seen: Rated, run: Run, settings: Settings) -> None:
        super().__init__(RatingPosterior(seen, run))
        self._answers, self._over = answers, settings.over

    def left_out(self) -> Floats:
        return self._posterior.left_out(self._answers)

    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        moments = self._posterior.moments(pairs)
        noise = moments.noise - moments.unidentified
        return self._posterior.rater_effects.forecast(moments.mean, noise, raters)

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        with BLAS.limit(limits=1):
            return choose(self._posterior, self._over, count, pending, copies, rng)

    def repeats(self, count: int, rng: np.random.Generator) -> Ints:
        return rng.permutation(self._posterior.seen.pairs)[:count]

    def rater_table(self) -> NamedArrays:
        return self._posterior.rater_effects.table()
