"""Split-half reliability and test-retest agreement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from pairgauge.answer_log import AnswerLog, Row
from pairgauge.answers import UNNAMED, Answers
from pairgauge.arrays import Bools, Floats
from pairgauge.errors import InputError
from pairgauge.inputs.pasted import pasted_again
from pairgauge.raters.by_rater import Cells, by_option, means
from pairgauge.replication.subsets import each_estimate
from pairgauge.results.estimate import Estimate

SPLITS = 5
MOST_SPLITS = 1000
RAW_SPLITS = 100
RESAMPLES = 1000
# Fewer pairs or repeats than this give a correlation that says nothing.
FEWEST_POINTS = 10
FEWEST_RATERS_RESAMPLED = 5


@dataclass(frozen=True)
class SplitHalf:
    """How well two random halves of the raters agree."""

    r: float
    """Pearson's correlation between the halves, averaged over the splits."""
    corrected: float
    """By Spearman and Brown: what two samples of the whole size would give."""
    lowest: float
    highest: float
    """The range of `r` over the splits."""
    splits: int
    pairs: int
    """How many pairs, or options of questions, a correlation is over, on average."""


@dataclass(frozen=True)
class Retest:
    """How well raters agree with themselves, when they meet a question again."""

    r: float
    """Pearson's correlation between first and second answers.

    For choices it is the share that stay the same, with chance as 0 and all as 1.
    """
    interval: tuple[float, float] | None
    """95%, by resampling the raters. None if they are too few."""
    difference: float
    """The mean absolute difference, on distances from 0 to 1, or the share of changed choices."""
    repeats: int
    raters: int


@dataclass(frozen=True)
class Reliability:
    """Each measure is None if the answers do not allow it."""

    matrix: SplitHalf | None
    """Between the matrices that are fitted to the halves, over all pairs."""
    raw: SplitHalf | None
    """With no model: between the halves' mean ratings, over the pairs that both rated.

    For choices, between the shares that each option got, over the questions that both answered.
    """
    retest: Retest | None


def reliability(
    estimate: Estimate, splits: int = SPLITS, repeats: Sequence[Row] = ()
) -> Reliability:
    """Split-half reliability over raters, and test-retest agreement within them.

    Args:
        estimate: From `Study.estimate`. Its seed fixes the splits.
        splits: How many times the matrix is split. Each takes two fits.
        repeats: Later answers that the study was not told, as rows for `tell`.
    """
    if not 0 <= splits <= MOST_SPLITS:
        raise InputError(f"splits is {splits}; give 0 to {MOST_SPLITS:,}.")
    for_fits, for_raw, for_retest = np.random.default_rng(estimate.settings.seed).spawn(3)
    can_split = len(estimate.workers) > 1
    return Reliability(
        _of_matrices(estimate, splits, for_fits) if can_split else None,
        _of_means(_by_question(estimate.answers), for_raw) if can_split else None,
        _retest(estimate, repeats, for_retest),
    )


def correlation(first: Floats, second: Floats) -> float:
    """Pearson's, or NaN if either does not vary."""
    if not (len(first) and np.ptp(first) and np.ptp(second)):
        return float("nan")
    return float(np.corrcoef(first, second)[0, 1])


def _by_question(answers: Answers) -> Answers:
    """Ratings as they are, and each option of a question of choice as if it were a pair."""
    if not answers.are_choices:
        return answers
    place = answers.offered.argsort().argsort()
    options = answers.questions()[:, None] * answers.options + place
    return replace(by_option(answers), pair=options.ravel())


def _halves(answers: Answers, rng: np.random.Generator) -> Bools:
    """Of every two raters who are next in the number of their answers, one goes to each half."""
    counts = np.bincount(answers.rater, minlength=answers.n_raters)
    order = np.lexsort([rng.random(len(counts)), -counts])
    first = np.repeat(rng.random((len(counts) + 1) // 2) < 0.5, 2)[: len(counts)]
    half = np.empty(len(counts), bool)
    half[order] = first ^ (np.arange(len(counts)) % 2 == 1)
    return half


def _of_matrices(estimate: Estimate, splits: int, rng: np.random.Generator) -> SplitHalf | None:
    found = []
    for _ in range(splits):
        halves = dict(zip(estimate.workers, _halves(estimate.answers, rng), strict=True))
        first, second = (half.fit.mean for _, half in each_estimate(estimate, halves))
        found.append((correlation(first, second), len(first)))
    return _summed_up(found)


def _of_means(answers: Answers, rng: np.random.Generator) -> SplitHalf | None:
    cells = Cells.of(answers)[0].shared()
    size, found = int(cells.pair.max(initial=-1)) + 1, []
    for _ in range(RAW_SPLITS):
        side = _halves(answers, rng)[cells.rater]
        first, second = (means(cells.pair[h], cells.value[h], size) for h in (side, ~side))
        both = ~np.isnan(first + second)
        if both.sum() >= FEWEST_POINTS:
            found.append((correlation(first[both], second[both]), int(both.sum())))
    return _summed_up(found)


def _summed_up(found: Sequence[tuple[float, int]]) -> SplitHalf | None:
    if not (usable := [each for each in found if not np.isnan(each[0])]):
        return None
    values, pairs = np.transpose(usable)
    r = float(values.mean())
    corrected = 2 * r / (1 + r) if r > 0 else 0.0
    low, high = float(values.min()), float(values.max())
    return SplitHalf(r, corrected, low, high, len(usable), round(pairs.mean()))


def _retest(estimate: Estimate, repeats: Sequence[Row], rng: np.random.Generator) -> Retest | None:
    """Of each rater's first two answers to a question."""
    log, fitted = AnswerLog(estimate.item_ids, estimate.told.kind), set(estimate.workers)
    rows = list(estimate.told.rows())
    # Neither a row that was pasted again nor a stand-in's repeat is one person's second answer.
    rows = [row for row in compress(rows, ~pasted_again(rows)) if not _is_stand_in(row[0])]
    if not rows:
        return None
    log.add([*rows, *(row for row in repeats if row[0] in fitted)])
    options, answers = estimate.answers.options, _by_question(log.answers())
    table = pd.DataFrame({"rater": answers.rater, "pair": answers.pair, "value": answers.value})
    turn = table.groupby(["rater", "pair"]).cumcount()
    twice = table[turn == 0].merge(table[turn == 1], on=["rater", "pair"])
    first, second = twice["value_x"].to_numpy(), twice["value_y"].to_numpy()
    if len(twice) < FEWEST_POINTS * options or np.isnan(r := correlation(first, second)):
        return None
    raters, distinct = pd.factorize(twice["rater"])
    enough = len(distinct) >= FEWEST_RATERS_RESAMPLED
    interval = _interval(raters, first, second, rng) if enough else None
    # Another choice changes two options.
    difference = float(np.abs(first - second).mean()) * max(options / 2, 1)
    return Retest(r, interval, difference, len(twice) // options, len(distinct))


def _is_stand_in(worker: Any) -> bool:
    return worker is None or str(worker).startswith(UNNAMED)


def _interval(raters: Any, x: Floats, y: Floats, rng: np.random.Generator) -> tuple[float, float]:
    """A correlation is a function of six sums, so each rater's are taken once."""
    terms = (np.ones(len(x)), x, y, x * x, y * y, x * y)
    sums = np.stack([np.bincount(raters, term) for term in terms], axis=1)
    drawn = rng.multinomial(len(sums), np.full(len(sums), 1 / len(sums)), RESAMPLES) @ sums
    _, mx, my, xx, yy, xy = (drawn / drawn[:, :1]).T
    with np.errstate(invalid="ignore", divide="ignore"):
        values = (xy - mx * my) / np.sqrt((xx - mx**2) * (yy - my**2))
    low, high = np.quantile(values[np.isfinite(values)], [0.025, 0.975]).clip(-1, 1)
    return float(low), float(high)
