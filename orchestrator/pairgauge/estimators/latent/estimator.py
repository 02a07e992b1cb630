"""The default method: the latent-point model, with questions chosen to lower its variance."""

from functools import cached_property

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import EVERY_PAIR, Floats, Ints, NamedArrays, pair_count
from pairgauge.estimators.base import Estimator
from pairgauge.estimators.even_spread import spread_evenly
from pairgauge.estimators.latent.basis import Basis
from pairgauge.estimators.latent.choices import observations as chosen
from pairgauge.estimators.latent.choices.fit import ChoiceFit
from pairgauge.estimators.latent.fit import BLAS, LatentFit
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.opening import near_in_features, with_pivots
from pairgauge.estimators.latent.ratings import observations as rated
from pairgauge.estimators.latent.ratings.fit import RatingFit
from pairgauge.estimators.latent.ratings.repeats import plan_repeats, with_repeats
from pairgauge.estimators.latent.sampling import Run, sample
from pairgauge.estimators.uniform import UniformModel
from pairgauge.fit import Fit
from pairgauge.questions import kind_type
from pairgauge.questions.choice import ChoiceKind
from pairgauge.settings import Over

UNIFORM_VARIANCE = 1 / 12


class Latent(Estimator):
    """Samples the latent-point model by Markov chains."""

    kinds = ("rating", "same", "triplet", "odd-one-out")

    @cached_property
    def _choice(self) -> ChoiceKind | None:
        kind = kind_type(self.settings.kind)()
        return kind if isinstance(kind, ChoiceKind) else None

    @cached_property
    def _basis(self) -> Basis:
        with BLAS.limit(limits=1):
            return Basis.of(self.settings.features)

    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        if not len(answers):
            return Unanswered(answers.n_items, self._basis, self._choice, self.settings.over)
        start = previous.run if isinstance(previous, LatentFit) else None
        with BLAS.limit(limits=1):
            seen = self._observe(answers)
            run = sample(answers, self._observe, seen, self.settings.population, start, rng)
        return self._fitted(answers, seen, run)

    def restore(self, answers: Answers, state: NamedArrays, rng: np.random.Generator) -> Fit:
        if not state:
            return self.fit(answers, None, rng)
        return self._fitted(answers, self._observe(answers), Run.from_arrays(state))

    def _observe(self, answers: Answers) -> Observations:
        if self._choice is None:
            return rated.observe(answers, self._basis)
        return chosen.observe(answers, self._basis)

    def _fitted(self, answers: Answers, seen: Observations, run: Run) -> Fit:
        if isinstance(seen, rated.Rated):
            return RatingFit(answers, seen, run, self.settings)
        assert self._choice is not None
        return ChoiceFit(self._choice, answers, seen, run, self.settings)


class Unanswered(Fit):
    """Before any answer, every distance could be anything."""

    varies_smoothly = True

    def __init__(self, n_items: int, basis: Basis, choice: ChoiceKind | None, over: Over) -> None:
        self._n_items, self._basis, self._choice, self._over = n_items, basis, choice, over
        self._usual = 1 - 1 / len(choice.options) if choice else 0.5
        self.mean = np.broadcast_to(self._usual, pair_count(n_items))
        self.variance = np.broadcast_to(UNIFORM_VARIANCE, pair_count(n_items))

    def model(self) -> UniformModel:
        return UniformModel(self._n_items, self._usual)

    def interval(self, level: float, pairs: Ints | slice = EVERY_PAIR) -> tuple[Floats, Floats]:
        return self.model().interval(level, self.mean[pairs], np.sqrt(self.variance[pairs]))

    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        return self.mean[pairs], np.zeros(len(pairs))

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        if self._choice is not None:
            return self._choice.least_asked(self._n_items, count, pending, rng)
        depths = plan_repeats(self._n_items, count * (copies == 1), 0, 0, rng)
        count -= depths.sum()
        if self._basis.features is None:
            first = with_pivots(self._n_items, count, pending, rng)
        else:
            first = near_in_features(self._basis, self._over, count, rng)
            first = first[~np.isin(first, pending)]
        rest = spread_evenly(self._n_items, count - len(first), np.append(pending, first), rng)
        fresh = np.insert(rest, np.linspace(0, len(rest), len(first), dtype=int), first)
        return with_repeats(fresh, depths, fresh, None, rng)

    def probability(self, rows: Ints, raters: Ints | None = None) -> Floats:
        assert self._choice is not None
        return np.full(len(rows), 1 / len(self._choice.options))

    def rater_table(self) -> NamedArrays:
        numbers: NamedArrays = dict.fromkeys(("weight", "offset", "slope", "noise"), np.empty(0))
        if self._choice:
            del numbers["offset"]
        return numbers | {"flag": np.empty(0, str)}
