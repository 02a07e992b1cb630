"""Finding answers that merely copy others: a second account, or rows that were pasted twice.

Taken as independent, they would agree too well, and make their rater seem free of noise.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array, tril

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Ints, recurring_runs
from pairgauge.raters.by_rater import only

ACCIDENT = 1e-6
# An answer that more raters gave says little of who copied whom, and costs their number squared.
MOST_ALIKE = 12
# Chance does not repeat this many different rows in the same order.
RUN = 8
# Choices that are easy get the same answer from every sincere rater.
LEAST_CHANCE_OF_SAME_CHOICE = 0.85
# The fit, the raters' profiles and the report all ask about the same answers.
_found: WeakKeyDictionary[Answers, Bools] = WeakKeyDictionary()


def copied(answers: Answers) -> Bools:
    """Rows that were told again, and the answers of raters who match others beyond chance."""
    if answers not in _found:
        _found[answers] = _copied(answers)
    return _found[answers].copy()


def _copied(answers: Answers) -> Bools:
    if answers.are_choices:
        level = (answers.offered < answers.offered[:, :1]).sum(axis=1)
        answers = replace(answers, pair=answers.questions())
    else:
        level = np.searchsorted(np.unique(answers.value), answers.value)
    copies = _told_again(answers, level)
    if answers.n_raters > 1:
        copies[~copies] = _matching(only(answers, ~copies), level[~copies])
    return copies


def _told_again(answers: Answers, level: Ints) -> Bools:
    """The surplus of a table that holds every row several times, and runs of rows that recur."""
    again = np.zeros(len(answers), bool)
    key = (answers.pair * answers.n_raters + answers.rater) * (level.max(initial=0) + 1) + level
    if np.count_nonzero(np.diff(np.sort(key)) == 0) < RUN:
        return again
    order = np.argsort(key, kind="stable")
    _, starts, counts = np.unique(key[order], return_index=True, return_counts=True)
    if answers.n_raters == 1 and len(counts) == len(np.unique(answers.pair)):
        return again  # One source that always repeats itself is exact.
    if len(counts) >= RUN:
        turn = np.arange(len(key)) - starts.repeat(counts)
        again[order] = turn >= (counts // np.gcd.reduce(counts)).repeat(counts)
    rows = np.flatnonzero(~again)
    if len(rows) > RUN:
        runs, recurs = sliding_window_view(key[rows], RUN), recurring_runs(key[rows], RUN)
        recurs[recurs] = np.diff(np.sort(runs[recurs]), axis=1).all(axis=1)
        again[rows] = np.convolve(recurs, np.ones(RUN, bool))
    return again


def _matching(answers: Answers, level: Ints) -> Bools:
    """The answers of raters who always match themselves, or one earlier rater, beyond chance."""
    rater, size = answers.rater, answers.n_raters
    cells, firsts, cell = np.unique(
        answers.pair * size + rater, return_index=True, return_inverse=True
    )
    repeat = firsts[cell] != np.arange(len(answers))
    of_self = _beyond_chance(answers, level, repeat, firsts[cell])

    _, reply, alike = np.unique(
        (answers.pair * len(level) + level)[firsts], return_inverse=True, return_counts=True
    )
    rare = (alike[reply] > 1) & (alike[reply] <= MOST_ALIKE)
    gave = csr_array((np.ones(rare.sum()), (rater[firsts][rare], reply[rare])), (size, len(alike)))
    model = _likest(tril(gave @ gave.T, -1, format="csr"))[rater]
    wanted = answers.pair * size + model
    place = np.searchsorted(cells, wanted).clip(max=len(cells) - 1)
    shared = (model != rater) & (cells[place] == wanted) & ~repeat
    of_others = _beyond_chance(answers, level, shared, firsts[place])
    # Where most raters match another, the question simply has one right answer.
    involved = np.isin(rater, [rater[of_others], model[of_others]])
    is_exact = involved.all() or (involved.mean() > 0.5 and len(np.unique(rater[of_others])) > 1)
    return of_self if is_exact else of_self | of_others


def _likest(matches: csr_array) -> Ints:
    """For each row, the column of its largest entry; the row's own number if it has none."""
    likest, entries = np.arange(matches.shape[0]), matches.tocoo()
    order = np.lexsort((-entries.col, entries.data))
    likest[entries.row[order]] = entries.col[order]
    return likest


def _beyond_chance(answers: Answers, level: Ints, compared: Bools, source: Ints) -> Bools:
    """Those `compared` with a `source` answer, by raters who always match it, beyond chance."""
    rater, size = answers.rater, answers.n_raters
    differs = compared & (level != level[source])
    faithful = compared & (np.bincount(rater, differs, size) == 0)[rater]
    # A match is likely on a rater's favourite level, and wherever others match often too.
    _, habit, uses = np.unique(rater * len(level) + level, return_inverse=True, return_counts=True)
    others = compared & ~faithful
    usual = ((others & ~differs).sum() + 0.5) / (others.sum() + 1)
    usual = max(usual, LEAST_CHANCE_OF_SAME_CHOICE * answers.are_choices)
    chance = np.maximum(uses[habit] / np.bincount(rater)[rater], usual)
    surprise = np.bincount(rater, faithful * np.log(chance), size)
    return np.asarray(faithful & (surprise < np.log(ACCIDENT))[rater])
