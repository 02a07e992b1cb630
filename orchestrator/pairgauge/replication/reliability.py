"""Split-half reliability and test-retest agreement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pairgauge.answer_log import AnswerLog, Row
from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats
from pairgauge.errors import InputError
from pairgauge.raters.by_rater import Cells, means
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
    """How many pairs a correlation is over, on average."""


@dataclass(frozen=True)
class Retest:
    """How well raters agree with themselves, when they meet a pair again."""

    r: float
    """Pearson's correlation between first and second answers."""
    interval: tuple[float, float] | None
    """95%, by resampling the raters. None if they are too few."""
    difference: float
    """The mean absolute difference, on distances from 0 to 1."""
    repeats: int
    raters: int


@dataclass(frozen=True)
class Reliability:
    """Each measure is None if the answers do not allow it."""

    matrix: SplitHalf | None
    """Between the matrices that are fitted to the halves, over all pairs."""
    raw: SplitHalf | None
    """With no model: between the halves' mean ratings, over the pairs that both rated."""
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
    can_split, is_rated = len(estimate.workers) > 1, estimate.told.kind.rated
    return Reliability(
        _of_matrices(estimate, splits, for_fits) if can_split else None,
        _of_means(estimate.answers, for_raw) if can_split and is_rated else None,
        _retest(estimate, repeats, for_retest) if is_rated else None,
    )


def correlation(first: Floats, second: Floats) -> float:
    """Pearson's, or NaN if either does not vary."""
    if not (len(first) and np.ptp(first) and np.ptp(second)):
        return float("nan")
    return float(np.corrcoef(first, second)[0, 1])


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
    """Of each rater's first two answers to a pair."""
    log, fitted = AnswerLog(estimate.item_ids, estimate.told.kind), set(estimate.workers)
    log.add([*estimate.told.rows(), *(row for row in repeats if row[0] in fitted)])
    answers = log.answers()
    table = pd.DataFrame({"rater": answers.rater, "pair": answers.pair, "value": answers.value})
    turn = table.groupby(["rater", "pair"]).cumcount()
    twice = table[turn == 0].merge(table[turn == 1], on=["rater", "pair"])
    first, second = twice["value_x"].to_numpy(), twice["value_y"].to_numpy()
    if len(twice) < FEWEST_POINTS or np.isnan(r := correlation(first, second)):
        return None
    raters, distinct = pd.factorize(twice["rater"])
    enough = len(distinct) >= FEWEST_RATERS_RESAMPLED
    interval = _interval(raters, first, second, rng) if enough else None
    return Retest(r, interval, float(np.abs(first - second).mean()), len(twice), len(distinct))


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
