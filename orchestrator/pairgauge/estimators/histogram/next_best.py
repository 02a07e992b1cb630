"""Next-Best: ask the pair whose answer would leave least variance in the other unknown pairs."""

from dataclasses import dataclass

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.estimators.histogram.pdfs import means, point_masses, variances
from pairgauge.estimators.histogram.triangles import Propagator
from pairgauge.settings import Over

TIME_BUDGET = 0.2
"""The time allowed to choose one batch, in the seconds that `Propagator.cost` predicts."""

# The full look-ahead is the paper's method, so it may take this many times the budget.
_FULL_ALLOWANCE = 4
# Variances that agree to this many decimals are tied, whatever the rounding on this machine.
_DECIMALS = 9
_TIE = 10.0**-_DECIMALS


@dataclass(frozen=True)
class NextBest:
    """Chooses the question whose answer would leave the least variance in the unasked pairs."""

    estimator: Propagator
    over: Over = "mean"
    time_budget: float = TIME_BUDGET

    def choose(
        self, pdfs: Floats, known: Bools, pending: Ints, count: int, rng: np.random.Generator
    ) -> Ints:
        """Up to `count` pairs that are neither known nor pending, given the estimate `pdfs`.

        Each question is taken as answered at its mean before the next is chosen. The look-ahead
        covers every candidate if `time_budget` allows, and otherwise the longest shortlist it can.
        If it allows less than one estimate for each question, several come from one estimate.
        """
        pending = np.unique(pending[~known[pending]])
        pdfs, known = _anticipate(pdfs, known, pending)
        count = min(count, int((~known).sum()))
        chosen: list[int] = []
        while len(chosen) < count:
            if chosen or len(pending):
                pdfs = self.estimator.estimate(pdfs, known)
            runs = self.time_budget / count / self.estimator.cost(int(known.sum()))
            ranked = _most_uncertain(pdfs, known, rng)
            length = len(ranked) if len(ranked) <= _FULL_ALLOWANCE * runs else int(runs - 1)
            if length > 1:
                shortlist = np.sort(ranked[:length])
                remaining = self.look_ahead(pdfs, known, shortlist)
                step = shortlist[remaining <= remaining.min() + _TIE][:1]
            else:
                step = ranked[: min(int(1 / runs) + 1, count - len(chosen))]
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
        return remaining


def ask_again(pdfs: Floats, answers: Ints, expected: Ints, count: int, copies: int) -> Ints:
    """`count` pairs to repeat, ranked by the variance that `copies` more answers would remove.

    `answers` and `expected` count each pair's received and pending answers.
    """
    within_bucket = 1 / (12 * pdfs.shape[1] ** 2)
    total = np.maximum(answers + expected, 1)
    variance = (variances(pdfs) + within_bucket) * np.maximum(answers, 1) / total
    # Single precision, so that equal gains are tied whatever the rounding.
    gain = (variance * copies / (total + copies)).astype(np.float32)
    return np.resize(np.argsort(-gain, kind="stable"), count)


def _most_uncertain(pdfs: Floats, known: Bools, rng: np.random.Generator) -> Ints:
    """The unknown pairs by falling variance. Ties are shuffled to spread them over the items."""
    pairs = rng.permutation(np.flatnonzero(~known))
    return pairs[np.argsort(-variances(pdfs[pairs]).round(_DECIMALS), kind="stable")]


def _anticipate(pdfs: Floats, known: Bools, pairs: Ints) -> tuple[Floats, Bools]:
    pdfs, known = pdfs.copy(), known.copy()
    pdfs[pairs] = point_masses(means(pdfs[pairs]), pdfs.shape[1])
    known[pairs] = True
    return pdfs, known
