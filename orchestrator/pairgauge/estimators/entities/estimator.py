"""Entity resolution. A pair's distance is the chance that its records are different entities."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from scipy.special import expit

from pairgauge.answers import Answers
from pairgauge.arrays import (
    EVERY_PAIR,
    Floats,
    Ints,
    NamedArrays,
    in_pieces,
    pair_count,
    pair_items,
    pair_numbers,
)
from pairgauge.estimators.base import Estimator
from pairgauge.estimators.entities import merges
from pairgauge.estimators.entities.clustering import resolve, transitive_closure
from pairgauge.estimators.entities.compact import EntityModel
from pairgauge.estimators.entities.evidence import Links, says_same
from pairgauge.estimators.entities.merges import Merges
from pairgauge.estimators.entities.selection import Corrections
from pairgauge.estimators.entities.similarity import TextIndex
from pairgauge.fit import Fit, Marginals

_UNLISTED_SAMPLE = 5_000


class EntityFit(Fit):
    """Records grouped into entities."""

    clusters: Ints

    def __init__(self, answers: Answers, clusters: Ints, error_rate: float) -> None:
        self.clusters = clusters
        self._answers = answers
        self._error_rate = error_rate

    @abstractmethod
    def model(self) -> EntityModel: ...

    @cached_property
    def mean(self) -> Floats:  # type: ignore[override]
        pieces = in_pieces(self._answers.n_pairs)
        return np.concatenate([self.marginals(pairs).mean for pairs in pieces])

    @cached_property
    def variance(self) -> Floats:  # type: ignore[override]
        return self.mean * (1 - self.mean)

    def marginals(self, pairs: Ints) -> Marginals:
        return Marginals(*self.model().moments(pairs), np.zeros(len(pairs)))

    def total_variance(self) -> float:
        model, sizes = self.model(), np.bincount(self.clusters)
        distances = np.append(model.within, model.between)
        counts = np.append(sizes * (sizes - 1) // 2, model.pairs_between(sizes))
        return float(counts @ (distances * (1 - distances)))

    def interval(self, level: float, pairs: Ints | slice = EVERY_PAIR) -> tuple[Floats, Floats]:
        mean = self.mean[pairs] if isinstance(pairs, slice) else self.marginals(pairs).mean
        return self.model().interval(level, mean, np.sqrt(mean * (1 - mean)))

    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        error, (mean, variance, _) = self._error_rate, self.marginals(pairs)
        expected = error + (1 - 2 * error) * mean
        return expected, np.maximum(expected * (1 - expected) - variance, 0)

    def rater_table(self) -> NamedArrays:
        answers = self._answers
        first, second = pair_items(answers.n_items, answers.pair)
        agrees = says_same(answers) == (self.clusters[first] == self.clusters[second])
        agreement = np.bincount(answers.rater, agrees) / np.bincount(answers.rater)
        return {"weight": np.ones(answers.n_raters), "agreement": agreement}


class TriExpERFit(EntityFit):
    """Among many clusters, it looks beyond the records' neighbours only when those run out."""

    def __init__(self, answers: Answers, index: TextIndex) -> None:
        resolution = resolve(answers.n_items, Links.of_records(answers, index))
        super().__init__(answers, resolution.clusters, resolution.model.error_rate)
        self._resolution, self._index = resolution, index
        near = None
        if pair_count(len(resolution.sizes)) > merges.MOST_LISTED:
            near = Corrections(resolution, index, Merges.of_records(resolution, index.neighbours))
        self._corrections = near if near and near.unresolved.any() else self._among_all
        self._is_near = self._corrections is near
        self.settled = not self._corrections.unresolved.any()

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        are_enough = self._corrections.unresolved.sum() >= count + len(pending)
        corrections = self._corrections if are_enough else self._among_all
        return corrections.questions(count, self._answers.pair, pending, rng)

    def model(self) -> EntityModel:
        return self._model

    @cached_property
    def _among_all(self) -> Corrections:
        resolution, index = self._resolution, self._index
        return Corrections(resolution, index, Merges.riskiest(resolution, index))

    @cached_property
    def _model(self) -> EntityModel:
        known, index = self._corrections, self._index
        listed = known.merges
        if self._is_near:  # A record may have more twins than it has neighbours.
            listed = Merges.of_records(self._resolution, index.neighbours, index.most_similar)
        between = 1 - np.append(listed.p_match(self._resolution), self._unlisted_match(listed))
        return EntityModel(self.clusters, known.mismatch_within, listed.pairs, between)

    def _unlisted_match(self, listed: Merges) -> float:
        """The mean chance of a match among the other pairs, from a sample."""
        ends = np.random.default_rng(0).integers(len(self.clusters), size=(2, _UNLISTED_SAMPLE))
        a, b = self.clusters[ends]
        places = listed.places(pair_numbers(len(self._resolution.sizes), a, b))
        similarity = self._index.of_pairs(*ends[:, (a != b) & (places < 0)])
        chances = expit(self._resolution.model.text_log_odds(similarity))
        return float(chances.sum() / max(len(chances), 1))


class TriExpER(Estimator):
    """Entity resolution that allows for wrong answers."""

    kinds = ("same",)

    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        return TriExpERFit(answers, self._index)

    @cached_property
    def _index(self) -> TextIndex:
        return TextIndex(self.settings.texts or [""] * self.settings.n_items)


class RandERFit(EntityFit):
    """Rand-ER: takes answers as correct, and compares clusters' representatives in random order."""

    def __init__(self, answers: Answers, order: Ints) -> None:
        self.order = order
        rank = np.argsort(order)
        first, second = pair_items(answers.n_items, answers.pair)
        same = says_same(answers)
        clusters = transitive_closure(answers.n_items, rank[first[same]], rank[second[same]])[rank]
        super().__init__(answers, clusters, error_rate=0)
        self._count = int(clusters.max()) + 1
        self._compared = self._across(answers.pair)
        self.settled = len(self._compared) == pair_count(self._count)

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        closed = np.union1d(self._compared, self._across(pending))
        earliest = np.arange(min(count + len(closed), pair_count(self._count)))
        a, b = pair_items(self._count, np.setdiff1d(earliest, closed)[:count])
        representatives = self.order[np.unique(self.clusters[self.order], return_index=True)[1]]
        needed = pair_numbers(len(self.order), representatives[a], representatives[b])
        return np.append(needed, rng.integers(self._answers.n_pairs, size=count - len(needed)))

    def state(self) -> NamedArrays:
        return {"order": self.order}

    def model(self) -> EntityModel:
        between = np.append(np.ones(len(self._compared)), 0.5)
        return EntityModel(self.clusters, np.zeros(self._count), self._compared, between)

    def _across(self, pairs: Ints) -> Ints:
        """The pairs of clusters that these pairs of records lie between, each once."""
        a, b = self.clusters[np.array(pair_items(len(self.order), pairs))]
        return np.unique(pair_numbers(self._count, a, b)[a != b])


class RandER(Estimator):
    """The baseline for entity resolution, which asks in a random order."""

    kinds = ("same",)

    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        if isinstance(previous, RandERFit):
            return RandERFit(answers, previous.order)
        return RandERFit(answers, rng.permutation(answers.n_items))

    def restore(self, answers: Answers, state: NamedArrays, rng: np.random.Generator) -> Fit:
        return RandERFit(answers, state["order"])
