"""How well each rater's answers follow the estimate from everyone else."""

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats
from pairgauge.methods.base import Fit
from pairgauge.raters.cells import Cells, correlations, means, standardise

FEWEST_ANSWERS = 5
# Where one answer is nearly all that is known of a pair, removing it leaves only rounding error.
MOST_LEVERAGE = 0.8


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
    gain /= np.maximum(slope * gain / MOST_LEVERAGE, 1)
    return np.asarray(
        (mean - gain / (1 - slope * gain) * (cells.value[cell] - expected)).clip(0, 1)
    )


def agreement(answers: Answers, fit: Fit | None) -> Floats:
    """Each rater's correlation with `others_estimate`; NaN with too few answers to tell."""
    correlation, compared = correlations(
        answers.rater, answers.value, others_estimate(answers, fit), answers.n_raters
    )
    return np.where(compared >= FEWEST_ANSWERS, correlation, np.nan)


def answer_scores(answers: Answers, fit: Fit | None) -> Floats:
    """Scores whose mean for a rater is (1 + agreement) / 2, so that guessing earns a half."""
    reference, rater, size = others_estimate(answers, fit), answers.rater, answers.n_raters
    given = standardise(rater, np.where(np.isnan(reference), np.nan, answers.value), size)
    wanted = standardise(rater, reference, size)
    both_vary = (means(rater, given**2, size) * means(rater, wanted**2, size) > 0)[rater]
    return np.where(both_vary | np.isnan(reference), 1 - (given - wanted) ** 2 / 4, 0.5)


def _slopes(answers: Answers, expected: Floats, mean: Floats) -> Floats:
    """How steeply the fit believes that each rater follows the distance."""
    rater, size = answers.rater, answers.n_raters
    deviation = mean - means(rater, mean, size)[rater]
    spread = means(rater, deviation**2, size)
    return np.asarray((means(rater, deviation * expected, size) + 1e-12) / (spread + 1e-12))
