"""Answers as a sparse table of raters by pairs, and the sums that are taken over it."""

from dataclasses import dataclass, replace

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.fit import Fit

_NO_SPREAD = 1e-9


@dataclass(frozen=True)
class Cells:
    """One entry for each rater and pair, so that nobody is confirmed by their own repeats."""

    n_raters: int
    rater: Ints
    pair: Ints
    """Numbered from zero without gaps, in ascending order."""
    value: Floats

    @classmethod
    def of(cls, answers: Answers) -> tuple["Cells", Ints]:
        """The cells, and the cell of each answer."""
        width = max(answers.n_raters, 1)
        keys, cell = np.unique(answers.pair * width + answers.rater, return_inverse=True)
        pair = np.unique(keys // width, return_inverse=True)[1]
        value = means(cell, answers.value, len(keys))
        return cls(answers.n_raters, keys % width, pair, value), cell

    def where(self, kept: Bools) -> "Cells":
        pair = np.unique(self.pair[kept], return_inverse=True)[1]
        return Cells(self.n_raters, self.rater[kept], pair, self.value[kept])

    def shared(self) -> "Cells":
        """Those on pairs that more than one rater answered."""
        return self.where(np.bincount(self.pair)[self.pair] > 1)

    def others_mean(self, counted: Bools) -> Floats:
        """For each cell, the mean of the other `counted` cells of its pair; NaN if none."""
        own = counted * self.value
        others = np.bincount(self.pair, counted)[self.pair] - counted
        total = np.bincount(self.pair, own)[self.pair] - own
        return np.asarray(total / np.where(others > 0, others, np.nan))


def only(answers: Answers, kept: Bools) -> Answers:
    """Some of the answers, with every rater keeping their number."""
    row = np.cumsum(kept) - 1
    return replace(
        answers,
        pair=answers.pair[kept],
        rater=answers.rater[kept],
        value=answers.value[kept],
        half_width=answers.half_width[kept],
        histograms={int(row[old]): pdf for old, pdf in answers.histograms.items() if kept[old]},
        choices=answers.choices[kept] if answers.are_choices else answers.choices,
        offered=answers.offered[kept] if answers.are_choices else answers.offered,
    )


def by_option(answers: Answers) -> Answers:
    """Each choice as a rating of every pair that it offered: 0 if chosen, and otherwise 1.

    Ratings stay as they are.
    """
    if not answers.are_choices:
        return answers
    options = answers.options
    value = np.tile(1 - np.eye(options)[0], len(answers))
    pair, rater = answers.offered.ravel(), answers.rater.repeat(options)
    return Answers(answers.n_items, pair, rater, value, 0 * value, answers.correctness)


def distances_by_option(answers: Answers, fit: Fit) -> Floats:
    """What the fit's distances predict for the rows of `by_option`, up to a straight line."""
    if not answers.are_choices:
        return fit.marginals(answers.pair).mean
    distances = fit.marginals(answers.offered.ravel()).mean
    return centred(distances.reshape(answers.offered.shape)).ravel()


def centred(options: Floats) -> Floats:
    """Only the differences between a question's options, along each row, bear on a choice."""
    return np.asarray(options - options.mean(axis=1, keepdims=True))


def means(group: Ints, values: Floats, size: int) -> Floats:
    """Each group's mean over the values that are not NaN; NaN if it has none."""
    known = ~np.isnan(values)
    counts = np.bincount(group[known], minlength=size)
    totals = np.bincount(group[known], values[known], size)
    return np.asarray(totals / np.where(counts > 0, counts, np.nan))


def standardise(group: Ints, values: Floats, size: int) -> Floats:
    """Z-scores within each group. They are zero where a group does not vary."""
    deviation = values - means(group, values, size)[group]
    spread = np.sqrt(means(group, deviation**2, size))[group]
    return np.asarray(deviation / np.where(spread > _NO_SPREAD, spread, np.inf))


def correlations(group: Ints, values: Floats, reference: Floats, size: int) -> tuple[Floats, Ints]:
    """Each group's correlation where `reference` is known, and how many values that is."""
    known = ~np.isnan(reference)
    group = group[known]
    products = standardise(group, values[known], size) * standardise(group, reference[known], size)
    return means(group, products, size), np.bincount(group, minlength=size)
