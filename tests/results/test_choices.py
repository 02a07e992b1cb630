"""The results, the comparison of features and the reliability, when the answers are choices."""

import json
import re
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import pairgauge as pg
from pairgauge.comparison.choice_scores import RawChoices
from pairgauge.questions import KINDS
from pairgauge_tasks.serving import Server
from pairgauge_workers.dashboard.app import dashboard
from tests.support.campaigns import Driver, write_campaign
from tests.support.choices import CHOICE_KINDS, crowd, triples
from tests.support.command_line import pairgauge
from tests.support.results import report_text
from tests.support.tally import TallyFit

N = 12
POINTS, OTHER = np.random.default_rng(0).normal(size=(2, N, 2))


def told(kind, rows, estimator="tally"):
    study = pg.Study(range(N), kind=kind, estimator=estimator)
    study.tell(rows)
    return study


def test_the_files_say_what_a_distance_is_and_score_features_by_the_choices():
    rows = crowd("triplet", [(POINTS, 0.3)] * 6, 60)
    study = told("triplet", rows, "latent")
    study.estimate().save("out")
    text = report_text("out")
    assert "360 choices on triplets of 12 items, given by 6 raters" in text
    assert "as the anchor, a random third item is chosen over the other" in text
    assert not re.search("rating|the scale|mean answer", text)
    assert json.loads(Path("out/summary.json").read_text())["kind"] == "triplet"
    assert pd.read_csv("out/answers.csv").equals(study.answers)
    assert (
        pd.read_csv("out/distances.csv")["answers"].sum(),
        len(pd.read_csv("out/pdfs.csv")),
    ) == (
        2 * len(rows),
        0,
    )

    study.save("study.zip")
    assert np.array_equal(pg.Study.load("study.zip").estimate().matrix, study.estimate().matrix)

    found = pg.compare("out", {"other": OTHER, "true": POINTS})
    assert (found.scores.index.tolist(), found.chance) == (["true", "other"], 0.5)
    assert found.scores.loc["other", "behind_low"] > 0.1
    assert 0.8 < found.scores.loc["true", "score"] < found.ceiling.high


@pytest.mark.parametrize("name", CHOICE_KINDS)
def test_a_score_is_the_share_predicted_and_the_truth_stays_under_the_ceiling(name):
    kind, shown = KINDS[name](), [triples(N, 300, np.random.default_rng(0))]
    for raters, slack in ((2, 0.05), (20, 0.02)):
        rows = np.array(
            [row[1:] for row in crowd(name, [(POINTS, 0.6)] * raters, 0, 0, shown * 20)]
        )
        raw = RawChoices(kind, np.arange(raters).repeat(300), rows)
        true = np.linalg.norm(np.subtract(*POINTS[np.array(raw.ends)]), axis=1)
        scores = raw.scores({"true": true, "flat": np.ones(len(true))}, 0.95)["score"]
        assert scores["flat"] == pytest.approx(1 / len(kind.options))
        assert -0.03 < raw.ceiling(0.95).value - scores["true"] < slack + 0.02
    if name == "triplet":
        gaps = abs(np.diff(true.reshape(-1, 2))) / 0.6 / np.sqrt(2)
        assert scores["true"] == pytest.approx(norm.cdf(gaps).mean(), abs=0.02)


@pytest.mark.parametrize("kind", CHOICE_KINDS)
def test_reliability_counts_the_same_choice_of_the_same_question(kind, toys):
    questions = np.unique(np.sort(triples(N, 100, np.random.default_rng(0))), axis=0)
    first, again = (crowd(kind, [(POINTS, 0.5)] * 8, 0, s, [questions] * 8) for s in (0, 1))
    found = pg.reliability(told(kind, first).estimate(), 1, again)
    same = np.mean([a == b for a, b in zip(first, again, strict=True)])
    chance = 1 / len(KINDS[kind].options)
    assert found.retest.r == pytest.approx((same - chance) / (1 - chance))
    assert (found.retest.difference, found.retest.repeats) == (pytest.approx(1 - same), len(first))
    assert found.retest.r < found.raw.r < 1
    assert found.matrix.r > 0.4


@pytest.mark.parametrize("kind", CHOICE_KINDS)
def test_groups_that_choose_differently_are_told_from_those_that_are_only_noisier(kind, toys):
    workers = [f"w{at}" for at in range(16)]
    for second, differs in (((OTHER, 0.3), True), ((POINTS, 1.0), False)):
        estimate = told(kind, crowd(kind, [(POINTS, 0.3)] * 8 + [second] * 8, 60)).estimate()
        found = pg.compare_groups(estimate, workers[:8], workers[8:])
        assert (found.p_value < 0.01, found.offset) == (differs, None)


def test_a_rater_with_no_weight_and_no_flag_is_marked_as_methods_counts_them(toys, monkeypatch):
    monkeypatch.setattr(TallyFit, "rater_table", lambda _: {"weight": np.array([1, 0, 1])})
    told("triplet", crowd("triplet", [(POINTS, 0.3)] * 3, 20)).estimate().save("out")
    text = report_text("out")
    assert "almost no weight to 20 choices by 1 rater" in text
    assert re.search("1 of 3 raters flagged, ignored or excluded.* Rater 2 ignored", text)


def test_a_campaign_changes_mode_gains_items_loses_a_rater_and_is_shared_whole(toys):
    def campaign(prompt, answers, **more):
        question = {"kind": "odd-one-out", "prompt": prompt} | more.pop("question", {})
        settings = {"crowd": {"raters": 3}, "raters": {"screening": {"repeats_per_task": 2}}}
        settings |= {"estimator": "tally", "question": question, "budget": {"answers": answers}}
        return write_campaign(".", **settings, **more)

    driver = Driver(campaign("Which is odd?", 40, selection="random", mode="offline"))
    driver.finish()
    question = {"instructions": "Ask Dr Lovelace"}
    later = campaign("Which differs?", 80, question=question, mode="online", n_items=14)
    pairgauge("run", later, "--out", "out")
    given = pd.read_csv("out/answers.csv")
    assert {"p12", "p13"} <= set(given[["odd", "a", "b"]].to_numpy().ravel())
    assert len({frozenset(row) for row in given[["odd", "a", "b"]].to_numpy()[:32]}) == 32
    with Server(dashboard(driver.ledger, "token")) as server:
        for path in ("", "/raters"):
            page = httpx.get(
                f"{server.url}/campaigns/points{path}", headers={"Authorization": "Bearer token"}
            )
            assert not re.search(r"\b(ratings?|scale)\b", page.text.partition("<main")[2])
        assert "rater-0003" in page.text
    text = report_text("out")
    assert "The question was at first \u201cWhich is odd?\u201d" in text
    assert "The triples were at first chosen at random. After 32 collected answers" in text
    assert "question.prompt from \u201cWhich is odd?\u201d to \u201cWhich differs?\u201d" in text
    assert ("question.instructions" in text, "Lovelace" in text) == (True, False)

    pairgauge("export", "campaign.yaml", "--out", "out", "--share", "--to", "shared")
    book = Path("shared/codebook.md").read_text()
    assert "one of the two is called the odd one" in book
    assert "After 32 collected answers" in book
    assert not re.search(
        "[Rr]ating|scale|A parameter", book + Path("shared/study.json").read_text()
    )
    pairgauge("estimate", "shared", "--out", "again")
    assert Path("again/matrix.csv").read_bytes() == Path("out/matrix.csv").read_bytes()
    said = pairgauge("reliability", "shared", "--splits", 0).output
    assert re.search(r"over 16 repeats by \d raters. The choice changed in \d+%", said)

    pairgauge("erase", "campaign.yaml", "rater-0002", "--out", "out", "--yes")
    kept = given[given["worker"] != "rater-0002"].reset_index(drop=True)
    assert 0 < len(kept) < len(given)
    assert pd.read_csv("out/answers.csv").equals(kept)
    assert pd.read_csv("out/distances.csv")["answers"].sum() == 3 * len(kept)
    assert set(pd.read_csv("out/trials.csv")["worker"]) == set(kept["worker"])
