"""How well each rater's answers follow the estimate from everyone else."""

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats
from pairgauge.fit import Fit
from pairgauge.raters.by_rater import Cells, correlations, means, standardise

FEWEST_ANSWERS = 5
LEAST_SPREAD = 0.02
# Where one answer is nearly all that is known of a pair, removing it leaves only rounding error.
MOST_LEVERAGE = 0.8


def flagged(answers: Answers, fit: Fit) -> Bools:
    """The raters whom the estimator has set aside as careless."""
    return np.asarray(fit.rater_table().get("flag", np.full(answers.n_raters, "")) != "")


def others_estimate(answers: Answers, fit: Fit | None) -> Floats:
    """For each answer, its pair's distance without that rater's answers to it; NaN if unknown.

    A histogram estimator takes an asked pair from its own answers, so there, as with no fit, this
    is the mean of the other raters. Otherwise the answers' pull is taken back out of the fit, as
    if the model were Gaussian, which saves a fit for each rater.
    """
    cells, cell = Cells.of(answers)
    if fit is None or fit.pdfs is not None or fit.clusters is not None:
        return cells.others_mean(np.ones(len(cells.value), dtype=bool))[cell]
    mean, variance = fit.mean[answers.pair], fit.variance[answers.pair]
    expected, noise = fit.predict(answers.pair, answers.rater)
    slope = _slopes(answers, expected, mean)[answers.rater]
    gain = slope * variance * np.bincount(cell)[cell] / np.maximum(noise, 1e-12)
    gain[flagged(answers, fit)[answers.rater]] = 0
    gain /= np.maximum(slope * gain / MOST_LEVERAGE, 1)
    return np.asarray(
        (mean - gain / (1 - slope * gain) * (cells.value[cell] - expected)).clip(0, 1)
    )


def agreement(answers: Answers, fit: Fit | None) -> Floats:
    """Each rater's correlation with `others_estimate`; NaN with too few answers to tell."""
    correlation, compared = correlations(
        answers.rater, answers.value, _reference(answers, fit), answers.n_raters
    )
    return np.where(compared >= FEWEST_ANSWERS, correlation, np.nan)


def answer_scores(answers: Answers, fit: Fit | None) -> Floats:
    """Scores whose mean for a rater is (1 + agreement) / 2, so that guessing earns a half."""
    reference, rater, size = _reference(answers, fit), answers.rater, answers.n_raters
    given = standardise(rater, np.where(np.isnan(reference), np.nan, answers.value), size)
    wanted = standardise(rater, reference, size)
    constant = (means(rater, given**2, size) == 0)[rater] & ~np.isnan(reference)
    return np.where(constant, 0.5, 1 - (given - wanted) ** 2 / 4)


def _reference(answers: Answers, fit: Fit | None) -> Floats:
    """A rater whose pairs are all alike, as in a page of non-matches, cannot be judged by them."""
    reference, rater, size = others_estimate(answers, fit), answers.rater, answers.n_raters
    spread = means(rater, (reference - means(rater, reference, size)[rater]) ** 2, size)
    return np.where(spread[rater] > LEAST_SPREAD**2, reference, np.nan)


def _slopes(answers: Answers, expected: Floats, mean: Floats) -> Floats:
    """How steeply the fit believes that each rater follows the distance."""
    rater, size = answers.rater, answers.n_raters
    deviation = mean - means(rater, mean, size)[rater]
    spread = means(rater, deviation**2, size)
    return np.asarray((means(rater, deviation * expected, size) + 1e-12) / (spread + 1e-12))
