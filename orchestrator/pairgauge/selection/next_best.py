"""Next-Best: ask the pair whose answer would leave least variance in the other unknown pairs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pairgauge.aggregation.histograms import means, point_masses, variances
from pairgauge.arrays import Bools, Floats, Ints, pair_items
from pairgauge.estimation.triangles import HistogramEstimator

EFFORT = 0.4
"""The work allowed for one batch of questions, in the estimators' rough seconds."""

# Variances that agree to this many places are tied, whatever the rounding on this machine.
_PLACES = 10


@dataclass(frozen=True)
class NextBest:
    estimator: HistogramEstimator
    n_items: int
    over: Literal["mean", "max"] = "mean"
    effort: float = EFFORT

    def choose(
        self, pdfs: Floats, known: Bools, pending: Ints, count: int, rng: np.random.Generator
    ) -> Ints:
        """Up to `count` pairs that are neither known nor pending, given the estimate `pdfs`.

        Each question is taken as answered at its mean before the next is chosen. The look-ahead
        covers every candidate if `effort` allows, and otherwise as long a shortlist as it does.
        With less than one estimate to spend on each question, several share one.
        """
        pending = np.unique(pending[~known[pending]])
        pdfs, known = _anticipate(pdfs, known, pending)
        count = min(count, int((~known).sum()))
        chosen: list[int] = []
        while len(chosen) < count:
            if chosen or len(pending):
                pdfs = np.where(known[:, None], pdfs, self.estimator.estimate(pdfs, known))
            runs = self.effort / count / self.estimator.work(int(known.sum()))
            ranked = self._most_uncertain(pdfs, known, rng)
            if runs >= 3:
                shortlist = np.sort(ranked[: int(min(runs - 1, len(ranked)))])
                step = shortlist[[self.look_ahead(pdfs, known, shortlist).argmin()]]
            else:
                step = ranked[: min(int(np.ceil(1 / runs)), count - len(chosen))]
            pdfs, known = _anticipate(pdfs, known, step)
            chosen += step.tolist()
        return np.array(chosen, dtype=np.int64)

    def look_ahead(self, pdfs: Floats, known: Bools, candidates: Ints) -> Floats:
        """The AggrVar that would remain if each candidate were answered at its mean."""
        remaining = np.zeros(len(candidates))
        if (~known).sum() > 1:
            for row, candidate in enumerate(candidates[:, None]):
                answered, now_known = _anticipate(pdfs, known, candidate)
                left = variances(self.estimator.estimate(answered, now_known)[~now_known])
                remaining[row] = left.max() if self.over == "max" else left.mean()
        return remaining.round(_PLACES)

    def _most_uncertain(self, pdfs: Floats, known: Bools, rng: np.random.Generator) -> Ints:
        """The unknown pairs by falling variance, with the items taking turns.

        Pairs that share an item share triangles, so one answer would change the other's variance.
        """
        pairs = rng.permutation(np.flatnonzero(~known))
        pairs = pairs[np.argsort(-variances(pdfs[pairs]).round(_PLACES), kind="stable")]
        ends = np.column_stack(pair_items(self.n_items, pairs)).ravel()
        by_item = np.argsort(ends, kind="stable")
        turn = np.empty_like(ends)
        turn[by_item] = np.arange(len(ends)) - np.searchsorted(ends[by_item], ends[by_item])
        return pairs[np.argsort(turn.reshape(-1, 2).max(axis=1), kind="stable")]


def ask_again(pdfs: Floats, answers: Ints, expected: Ints, count: int, copies: int) -> Ints:
    """`count` pairs for when all have been asked, by the variance that `copies` answers remove.

    `answers` and `expected` count each pair's answers that are in, and that are still to come.
    """
    within_bucket = 1 / (12 * pdfs.shape[1] ** 2)
    total = np.maximum(answers + expected, 1)
    variance = (variances(pdfs) + within_bucket) * np.maximum(answers, 1) / total
    gain = (variance * copies / (total + copies)).round(_PLACES)
    return np.resize(np.argsort(-gain, kind="stable"), count)


def _anticipate(pdfs: Floats, known: Bools, pairs: Ints) -> tuple[Floats, Bools]:
    pdfs, known = pdfs.copy(), known.copy()
    pdfs[pairs] = point_masses(means(pdfs[pairs]), pdfs.shape[1])
    known[pairs] = True
    return pdfs, known
