"""How well each rater's answers follow the estimate from everyone else."""

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats
from pairgauge.fit import Fit
from pairgauge.raters.by_rater import Cells, by_option, centred, correlations, means, standardise
from pairgauge.raters.choice_views import others_view

FEWEST_ANSWERS = 5
LEAST_SPREAD = 0.02


def flagged(answers: Answers, fit: Fit) -> Bools:
    """The raters whom the estimator has set aside as careless."""
    return np.asarray(fit.rater_table().get("flag", np.full(answers.n_raters, "")) != "")


def others_estimate(answers: Answers, fit: Fit | None) -> Floats:
    """For each answer, its pair's distance without that rater's answers to it; NaN if unknown.

    It is the mean of the other raters, unless the fit can say more. A choice has an entry for each
    option, as in `by_option`, which says how much less likely it is than the question's average.
    """
    left_out = None if fit is None else fit.left_out()
    if answers.are_choices:
        return -centred(others_view(answers) if left_out is None else left_out).ravel()
    if left_out is not None:
        return left_out
    cells, cell = Cells.of(answers)
    return cells.others_mean(np.ones(len(cells.value), dtype=bool))[cell]


def agreement(answers: Answers, fit: Fit | None) -> Floats:
    """Each rater's correlation with `others_estimate`; NaN with too few answers to tell.

    Entity resolution asks most pairs once, and gives its own measure: agreement with the clusters.
    """
    if fit is not None and "agreement" in (table := fit.rater_table()):
        return np.asarray(table["agreement"])
    rows, reference = _compared(answers, fit)
    correlation, compared = correlations(rows.rater, rows.value, reference, rows.n_raters)
    return np.where(compared >= FEWEST_ANSWERS * answers.options, correlation, np.nan)


def answer_scores(answers: Answers, fit: Fit | None) -> Floats:
    """Scores whose mean for a rater is (1 + agreement) / 2, so that guessing earns a half."""
    rows, reference = _compared(answers, fit)
    rater, size = rows.rater, rows.n_raters
    given = standardise(rater, np.where(np.isnan(reference), np.nan, rows.value), size)
    wanted = standardise(rater, reference, size)
    constant = (means(rater, given**2, size) == 0)[rater] & ~np.isnan(reference)
    scores = np.where(constant, 0.5, 1 - (given - wanted) ** 2 / 4)
    return np.asarray(scores.reshape(-1, answers.options).mean(axis=1))


def _compared(answers: Answers, fit: Fit | None) -> tuple[Answers, Floats]:
    """A rater whose pairs are all alike, as in a page of non-matches, cannot be judged by them."""
    rows, reference = by_option(answers), others_estimate(answers, fit)
    rater, size = rows.rater, rows.n_raters
    spread = means(rater, (reference - means(rater, reference, size)[rater]) ** 2, size)
    return rows, np.where(spread[rater] > LEAST_SPREAD**2, reference, np.nan)
