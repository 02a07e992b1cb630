import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from benchmarks.comparison import DESIGNS, trial, truths
from pairgauge import InputError, compare
from tests.support.command_line import pairgauge

IDS = ["007", "NA", "=1+1", *"abcdefghi"]
RNG = np.random.default_rng(0)
POINTS = RNG.random((len(IDS), 2))
BLURRED = RNG.normal(POINTS, 0.4)
RATINGS = RNG.normal(1 + 5 * pdist(POINTS), 0.7, (6, 66)).clip(1, 7).round()


def estimated(ratings=RATINGS, high="different", more=()):
    rows = [
        (f"w{rater}", a, b, rating)
        for rater, given in enumerate(ratings)
        for (a, b), rating in zip(combinations(IDS, 2), given, strict=True)
    ]
    pd.DataFrame(rows, columns=["worker", "a", "b", "rating"]).to_csv("ratings.csv", index=False)
    options = ["--scale", 1, 7, "--high", high, "--estimator", "tri-exp", *more]
    pairgauge("estimate", "ratings.csv", *options, "--out", "results")
    return "results"


@pytest.mark.parametrize(("ratings", "high"), [(RATINGS, "different"), (8 - RATINGS, "similar")])
def test_the_score_is_the_rank_correlation_with_single_answers(ratings, high):
    comparison = compare(estimated(ratings, high), {"blurred": BLURRED, "exact": POINTS})
    exact, blurred = (
        spearmanr(np.tile(pdist(points), 6), RATINGS.ravel()).statistic
        for points in (POINTS, BLURRED)
    )
    scores, ceiling = comparison.scores, comparison.ceiling
    assert list(scores.index) == ["exact", "blurred"]
    assert scores["score"].tolist() == pytest.approx([exact, blurred])
    assert scores["behind"].tolist() == pytest.approx([0, exact - blurred])
    assert scores.loc["blurred", "behind_low"] > 0
    assert ceiling.low < exact < ceiling.high


def test_excluded_answers_do_not_count():
    before = compare(estimated(), POINTS)
    answers = pd.read_csv("results/answers.csv", dtype=str, keep_default_na=False)
    spam = answers.assign(worker="spammer", rating=1, excluded=True)
    pd.concat([answers.assign(excluded=False), spam]).to_csv("results/answers.csv", index=False)
    assert compare("results", POINTS).scores.equals(before.scores)


def test_sets_are_scored_on_the_answers_that_all_of_them_cover():
    partial = pd.DataFrame(POINTS, IDS)[:10]
    comparison = compare(estimated(), [POINTS, partial])
    assert (comparison.items, comparison.answers) == (10, 6 * 45)
    assert comparison.scores["behind"].tolist() == pytest.approx([0, 0])
    assert "Left out 126 answers on 2 items" in comparison.notes[0]
    with pytest.raises(InputError, match="10 pairs of 5 items"):
        compare("results", partial[:5])


def test_one_rater_gives_no_ceiling_and_the_command_says_why():
    np.save("points.npy", POINTS)
    pd.DataFrame(BLURRED, IDS).to_csv("blurred.csv", index_label="id")
    command = ["compare", estimated(RATINGS[:1]), "blurred.csv", "points.npy"]
    assert "points.npy has no ids" in pairgauge(*command, expect=2).errors
    pd.DataFrame({"id": IDS}).to_csv("items.csv", index=False)
    estimated(RATINGS[:1], more=["--items", "items.csv"])
    output = pairgauge(*command).output
    assert "There is no noise ceiling" in output
    assert "rows are taken to be the items '007', 'NA', '=1+1'" in output
    report = json.loads(pairgauge(*command, "--json").output)
    assert report["ceiling"] is None
    assert [row["features"] for row in report["scores"]] == ["points.npy", "blurred.csv"]
    assert f"{report['scores'][0]['score']:.3f}" in output


def test_altered_answers_are_refused_by_line():
    path = Path(estimated(), "answers.csv")
    path.write_text(path.read_text() + "w,a,stranger,3,,,\n")
    with pytest.raises(InputError, match=r"answers\.csv, line 398"):
        compare("results", POINTS)


def test_intervals_hold_their_level_when_a_few_raters_answer_a_lot():
    truth = truths(np.random.default_rng(0))
    trials = np.array([trial(DESIGNS["few-raters"], truth, seed) for seed in range(150)])
    covered = (trials[..., 1] <= 0) & (trials[..., 2] >= 0)
    assert covered.mean(axis=0) == pytest.approx([0.95] * 3, abs=0.045)
