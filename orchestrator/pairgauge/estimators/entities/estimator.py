"""Entity resolution. A pair's distance is the chance that its records are different entities."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from scipy.spatial.distance import squareform

from pairgauge.answers import Answers
from pairgauge.arrays import (
    EVERY_PAIR,
    Bools,
    Floats,
    Ints,
    NamedArrays,
    Singles,
    pair_items,
    pair_numbers,
)
from pairgauge.estimators.base import Estimator
from pairgauge.estimators.entities.clustering import resolve, transitive_closure
from pairgauge.estimators.entities.evidence import Links, says_same
from pairgauge.estimators.entities.selection import Corrections
from pairgauge.estimators.entities.similarity import text_similarities
from pairgauge.fit import Fit


class EntityFit(Fit):
    """Records grouped into entities."""

    clusters: Ints

    def __init__(self, answers: Answers, clusters: Ints, error_rate: float) -> None:
        self.clusters = clusters
        self._answers = answers
        self._error_rate = error_rate

    @abstractmethod
    def _mismatch_probabilities(self) -> Floats:
        """A matrix over the clusters; the diagonal is for two records of one cluster."""

    @cached_property
    def mean(self) -> Floats:  # type: ignore[override]
        chances = self._mismatch_probabilities()
        rows = [chances[own][self.clusters[item + 1 :]] for item, own in enumerate(self.clusters)]
        return np.concatenate(rows, dtype=np.float64)

    @cached_property
    def variance(self) -> Floats:  # type: ignore[override]
        return self.mean * (1 - self.mean)

    def interval(self, level: float, pairs: Ints | slice = EVERY_PAIR) -> tuple[Floats, Floats]:
        """The truth is 0 or 1, so the interval extends to each that is likelier than the tail."""
        mean, tail = self.mean[pairs], (1 - level) / 2
        return np.where(mean < 1 - tail, 0, mean), np.where(mean > tail, 1, mean)

    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        error = self._error_rate
        expected = error + (1 - 2 * error) * self.mean[pairs]
        return expected, np.maximum(expected * (1 - expected) - self.variance[pairs], 0)

    def rater_table(self) -> NamedArrays:
        answers = self._answers
        first, second = pair_items(answers.n_items, answers.pair)
        agrees = says_same(answers) == (self.clusters[first] == self.clusters[second])
        agreement = np.bincount(answers.rater, agrees) / np.bincount(answers.rater)
        return {"weight": np.ones(answers.n_raters), "agreement": agreement}


class TriExpERFit(EntityFit):
    def __init__(self, answers: Answers, similarities: Singles) -> None:
        resolution = resolve(answers.n_items, Links.of_records(answers, similarities))
        super().__init__(answers, resolution.clusters, resolution.model.error_rate)
        self._corrections = Corrections(resolution, similarities)
        self.settled = not self._corrections.unresolved.any()

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        return self._corrections.questions(count, self._answers.pair, pending, rng)

    def _mismatch_probabilities(self) -> Floats:
        chances: Floats = squareform(1 - self._corrections.p_match)
        np.fill_diagonal(chances, self._corrections.mismatch_within)
        return chances


class TriExpER(Estimator):
    """Entity resolution that allows for wrong answers."""

    kinds = ("same",)

    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        return TriExpERFit(answers, self._similarities)

    @cached_property
    def _similarities(self) -> Singles:
        return text_similarities(self.settings.texts or [""] * self.settings.n_items)


class RandERFit(EntityFit):
    """Rand-ER: takes answers as correct, and compares clusters' representatives in random order."""

    def __init__(self, answers: Answers, order: Ints) -> None:
        self.order = order
        rank = np.argsort(order)
        first, second = pair_items(answers.n_items, answers.pair)
        same = says_same(answers)
        clusters = transitive_closure(answers.n_items, rank[first[same]], rank[second[same]])[rank]
        super().__init__(answers, clusters, error_rate=0)
        self._open = self._without(~np.eye(clusters.max() + 1, dtype=np.bool_), answers.pair)
        self.settled = not self._open.any()

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        still_open = squareform(self._without(self._open, pending), checks=False)
        a, b = pair_items(len(self._open), np.flatnonzero(still_open)[:count])
        representatives = self.order[np.unique(self.clusters[self.order], return_index=True)[1]]
        needed = pair_numbers(len(self.order), representatives[a], representatives[b])
        return np.append(needed, rng.integers(self._answers.n_pairs, size=count - len(needed)))

    def state(self) -> NamedArrays:
        return {"order": self.order}

    def _without(self, still_open: Bools, pairs: Ints) -> Bools:
        a, b = self.clusters[np.array(pair_items(len(self.order), pairs))]
        still_open = still_open.copy()
        still_open[a, b] = still_open[b, a] = False
        return still_open

    def _mismatch_probabilities(self) -> Floats:
        return 1 - self._open / 2 - np.eye(len(self._open))


class RandER(Estimator):
    """The baseline for entity resolution, which asks in a random order."""

    kinds = ("same",)

    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        if isinstance(previous, RandERFit):
            return RandERFit(answers, previous.order)
        return RandERFit(answers, rng.permutation(answers.n_items))

    def restore(self, answers: Answers, state: NamedArrays, rng: np.random.Generator) -> Fit:
        return RandERFit(answers, state["order"])
