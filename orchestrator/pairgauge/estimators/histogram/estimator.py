"""Tri-Exp, BL-Random, LS-MaxEnt-CG and MaxEnt-IPS as estimators, each asking by Next-Best."""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtri

from pairgauge.answers import Answers
from pairgauge.arrays import EVERY_PAIR, Bools, Floats, Ints, NamedArrays, pair_count
from pairgauge.errors import InputError
from pairgauge.estimators.base import Estimator
from pairgauge.estimators.histogram import average, convolution, max_entropy
from pairgauge.estimators.histogram.cells import MAX_CELLS, Cells, too_many_cells
from pairgauge.estimators.histogram.next_best import NextBest, ask_again
from pairgauge.estimators.histogram.options import HistogramOptions
from pairgauge.estimators.histogram.pdfs import means, quantiles, variances
from pairgauge.estimators.histogram.tri_exp import TrianglePropagator, propagation_cost
from pairgauge.estimators.histogram.triangles import Propagator
from pairgauge.fit import Fit
from pairgauge.settings import Settings

_MAX_COST = propagation_cost(n_items=1000, buckets=4, n_known=0)


class ConflictError(InputError):
    """No distribution that obeys the triangle inequality matches the answers."""


class HistogramFit(Fit):
    """`pdfs` has a row for each pair, in condensed order, and a column for each bucket."""

    pdfs: Floats

    def __init__(self, answers: Answers, pdfs: Floats, next_best: NextBest) -> None:
        self.pdfs = pdfs
        self.mean = means(pdfs)
        self.variance = variances(pdfs)
        self._answers = answers
        self._next_best = next_best

    def interval(self, level: float, pairs: Ints | slice = EVERY_PAIR) -> tuple[Floats, Floats]:
        pdfs = self.pdfs[pairs]
        return quantiles(pdfs, (1 - level) / 2), quantiles(pdfs, (1 + level) / 2)

    def predict(self, pairs: Ints, raters: Ints) -> tuple[Floats, Floats]:
        return self.mean[pairs], np.full(len(pairs), self._noise)

    def choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        answered = self._answers.counts()
        fresh = self._next_best.choose(self.pdfs, answered > 0, pending, count, rng)
        if len(fresh) == count:
            return fresh
        expected = np.bincount(pending, minlength=len(answered))
        expected[fresh] += copies
        again = ask_again(self.pdfs, answered, expected, count - len(fresh), copies)
        return np.concatenate([fresh, again])

    def rater_table(self) -> NamedArrays:
        return {"weight": self._answers.correctness}

    @cached_property
    def _noise(self) -> float:
        """A 95% lower bound on the variance among answers to one pair.

        Overstated noise would hide forecast errors, and so stop a campaign before its target.
        """
        values = self._answers.value
        _, row, counts = np.unique(self._answers.pair, return_inverse=True, return_counts=True)
        repeats = len(values) - len(counts)
        if not repeats:
            return 0.0
        deviations = values - (np.bincount(row, values) / counts)[row]
        return float((deviations**2).sum() / chdtri(repeats, 0.05))


class HistogramEstimator(Estimator):
    """Gives each pair a histogram: from its answers, or else from the triangle inequality."""

    Options = HistogramOptions
    options: HistogramOptions

    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        propagator = self._propagator(rng)
        next_best = NextBest(propagator, self.settings.over)
        return HistogramFit(answers, propagator.estimate(*self._aggregate(answers)), next_best)

    @abstractmethod
    def _propagator(self, rng: np.random.Generator) -> Propagator: ...

    def _aggregate(self, answers: Answers) -> tuple[Floats, Bools]:
        """Pdfs for all pairs, and which of them are known."""
        buckets = self.options.buckets
        method = average if self.options.aggregation == "average" else convolution
        pairs, aggregated = method.aggregate(answers, buckets)
        pdfs = np.zeros((answers.n_pairs, buckets))
        pdfs[pairs] = aggregated
        return pdfs, answers.counts() > 0


class TriExp(HistogramEstimator):
    """Fills in the unasked pairs one triangle at a time, best known first."""

    def __init__(self, settings: Settings, options: Mapping[str, Any]) -> None:
        super().__init__(settings, options)
        sizes = range(2, settings.n_items + 1)
        most = 1 + bisect_right(
            sizes, _MAX_COST, key=lambda size: propagation_cost(size, self.options.buckets, 0)
        )
        if settings.n_items > most:
            raise InputError(
                f"With {self.options.buckets} buckets, tri-exp and bl-random take up to {most:,} "
                f"items, not {settings.n_items:,}. Use the estimator 'latent'."
            )

    def _propagator(self, rng: np.random.Generator) -> Propagator:
        settings = self.settings
        return TrianglePropagator(settings.n_items, self.options.buckets, self.options.relaxation)


class BLRandom(TriExp):
    """The baseline that fills them in a random order."""

    def _propagator(self, rng: np.random.Generator) -> Propagator:
        settings = self.settings
        order = rng.permutation(pair_count(settings.n_items))
        return TrianglePropagator(
            settings.n_items, self.options.buckets, self.options.relaxation, order
        )


class LSMaxEntCG(HistogramEstimator):
    """The joint distribution by least squares and maximum entropy, with conjugate gradients."""

    def __init__(self, settings: Settings, options: Mapping[str, Any]) -> None:
        super().__init__(settings, options)
        if too_many_cells(settings.n_items, self.options.buckets, self.options.relaxation):
            raise InputError(
                f"{settings.n_items:,} items with {self.options.buckets} buckets are too many for "
                f"ls-maxent-cg and maxent-ips, which take up to {MAX_CELLS:,} valid cells (6 items "
                "with 4 buckets, or 11 with 2). Use the estimator 'tri-exp' or 'latent'."
            )

    def _propagator(self, rng: np.random.Generator) -> Propagator:
        return self._least_squares

    @cached_property
    def _least_squares(self) -> max_entropy.LeastSquares:
        settings = self.settings
        cells = Cells(settings.n_items, self.options.buckets, self.options.relaxation)
        return max_entropy.LeastSquares(cells, self.options.least_squares_weight)


class MaxEntIPS(LSMaxEntCG):
    """The joint distribution of maximum entropy, by iterative proportional scaling."""

    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        pdfs, known = self._aggregate(answers)
        scaling = max_entropy.IterativeScaling(self._least_squares)
        if (matched := scaling.match(pdfs, known)) is not None:
            return HistogramFit(answers, matched, NextBest(scaling, self.settings.over))

        conflict = self._describe_conflict(pdfs, known)
        if not self.settings.tolerate_conflicts:
            raise ConflictError(
                f"{conflict}, so maxent-ips has no solution. "
                "Use the estimator 'ls-maxent-cg', or raise the relaxation."
            )
        fit = super().fit(answers, previous, rng)
        fit.notes = [f"{conflict}, so these results come from ls-maxent-cg, not maxent-ips."]
        return fit

    def _describe_conflict(self, pdfs: Floats, known: Bools) -> str:
        settings = self.settings
        items = max_entropy.conflicting_items(
            settings.n_items, self.options.relaxation, pdfs, known
        )
        names = ", ".join(repr(settings.item_ids[item]) for item in items)
        where = "the triangle" if len(items) == 3 else "the triangles among"
        return f"The answers conflict: they break the triangle inequality in {where} {names}"
