"""Reliability, matrices of groups, the test of two groups, and the way into rsatoolbox."""

import json
import re
import shlex
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import pairgauge as pg
from pairgauge.replication import grouping
from pairgauge.replication.group_test import Residuals
from tests.support.campaigns import Driver, true_distances, write_campaign, write_rows
from tests.support.command_line import pairgauge

N_ITEMS = 12
PAIRS = list(combinations(range(N_ITEMS), 2))
TRUTH = 0.2 + 0.6 * true_distances(N_ITEMS)
QUICK = {"high": "different", "estimator": "tri-exp"}


def rows_of(worker, view, noise, rng, count=None):
    asked = rng.permutation(len(PAIRS))[:count]
    given = (view[asked] + rng.normal(0, noise, len(asked))).clip(0, 1)
    return [(worker, *PAIRS[at], value) for at, value in zip(asked, given, strict=True)]


def estimate_of(rows, **settings):
    study = pg.Study(range(N_ITEMS), **QUICK | settings)
    study.tell(rows)
    return study.estimate()


def test_the_measures_match_their_theory():
    rng, noise = np.random.default_rng(0), 0.1
    rows = [row for worker in range(8) for row in rows_of(worker, TRUTH, noise, rng)]
    again = [row for worker in range(8) for row in rows_of(worker, TRUTH, noise, rng)]
    found = pg.reliability(estimate_of(rows), splits=2, repeats=again)

    def expected(raters):
        return TRUTH.var() / (TRUTH.var() + noise**2 / raters)

    assert (found.raw.r, found.raw.corrected) == pytest.approx((expected(4), expected(8)), abs=0.03)
    assert found.retest.interval[0] < expected(1) < found.retest.interval[1]
    assert found.retest.difference == pytest.approx(2 * noise / np.sqrt(np.pi), rel=0.1)
    assert (found.retest.repeats, found.retest.raters, found.matrix.splits) == (8 * 66, 8, 2)
    assert 0.7 < found.matrix.lowest <= found.matrix.r <= found.matrix.highest < 0.95


def test_noise_is_not_reliable_even_with_features_and_one_rater_cannot_be_split():
    rng, flat = np.random.default_rng(1), np.full(len(PAIRS), 0.5)
    rows = [row for worker in range(6) for row in rows_of(worker, flat, 0.2, rng)]
    found = pg.reliability(estimate_of(rows, features=rng.random((N_ITEMS, 2))), splits=1)
    assert (abs(found.matrix.r) < 0.3, abs(found.raw.r) < 0.3, found.retest) == (True, True, None)
    alone = pg.reliability(estimate_of(rows[:66]))
    assert (alone.matrix, alone.raw) == (None, None)
    [own] = pg.estimates_by(estimate_of(rows), {0: "first"}).values()
    assert (own.matrix == estimate_of(rows[:66]).matrix).all()


def test_pasted_rows_and_stand_ins_are_no_retest():
    rng = np.random.default_rng(1)
    first, second = (rows_of("unnamed-1", TRUTH, 0.1, rng) for _ in range(2))
    nobodys = [(None, *row[1:]) for row in first + second]
    for rows in (first + second, nobodys, rows_of("ada", TRUTH, 0.1, rng) * 2):
        assert pg.reliability(estimate_of(rows)).retest is None


def test_the_test_holds_its_level_when_one_group_is_smaller_noisier_and_on_another_scale():
    rng, labels, p_values = np.random.default_rng(2), np.arange(20) < 6, []
    for _ in range(200):
        study = pg.Study(range(N_ITEMS), **QUICK)
        for worker, odd in enumerate(labels):
            own = TRUTH + rng.normal(0, 0.05, len(PAIRS))
            view, noise = (0.3 + 0.5 * own, 0.12) if odd else (own, 0.05)
            study.tell(rows_of(worker, view, noise, rng, 15))
        residuals = Residuals.of(study._answers(), TRUTH, np.arange(20))
        p_values.append(residuals.compare(labels, rng, 99).p_value)
    assert 0.01 <= np.mean(np.array(p_values) <= 0.05) <= 0.08


def test_the_test_tells_a_different_view_from_an_offset():
    rng = np.random.default_rng(3)
    other = 0.2 + 0.6 * pdist(rng.random((N_ITEMS, 2))) / 1.2
    views = {"a": TRUTH, "b": (TRUTH + other) / 2, "c": TRUTH + 0.1}
    groups = {name: [f"{name}{at}" for at in range(10)] for name in views}
    rows = [
        r for g, view in views.items() for w in groups[g] for r in rows_of(w, view, 0.05, rng, 20)
    ]
    estimate = estimate_of(rows)
    assert pg.compare_groups(estimate, groups["a"], groups["b"]).p_value < 0.01
    shifted = pg.compare_groups(estimate, groups["a"], groups["c"])
    assert (shifted.p_value > 0.05, shifted.offset_p_value < 0.01) == (True, True)
    assert shifted.offset == pytest.approx(0.1, abs=0.03)
    assert pg.compare_groups(estimate, ["a0", "a1"], ["b0", "b1"]).smallest_p_value == 1 / 3
    for first, problem in ((["a0", "b0"], "both groups"), (["a0", "nobody"], "two or more")):
        with pytest.raises(pg.InputError, match=problem):
            pg.compare_groups(estimate, first, groups["b"])


def test_a_survey_groups_by_choice_or_by_cuts():
    survey = pd.DataFrame({"worker": list("abcd"), "age": ["19", "40", None, "65.5"]})
    assert grouping.by_survey(survey, "age", [60, 40]) == {
        "a": "under 40",
        "b": "40 to under 60",
        "d": "60 and over",
    }
    with pytest.raises(pg.InputError, match="Did you mean 'age'"):
        grouping.by_survey(survey, "aeg")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    settings = {"pay": {"pairs_per_task": 50}, "budget": {"answers": 400}, "tasks_per_round": 8}
    raters = {"screening": {"repeats_per_task": 2}}
    crowd = {"replay": "ratings.csv", "noise": 0.05}
    path = write_campaign(folder, **settings, raters=raters, crowd=crowd, estimator="tri-exp")
    Driver(path, folder / "runs/points").finish()
    return folder


def test_the_commands_agree_on_a_campaign_and_on_its_shared_folder(finished, monkeypatch):
    monkeypatch.chdir(finished)
    pairgauge("export", "campaign.yaml", "--share", "--to", "shared")
    own, shared = (
        json.loads(pairgauge("reliability", source, "--splits", 1, "--json").output)
        for source in ("campaign.yaml", "shared")
    )
    assert (own, own["simulated"], own["retest"]["repeats"] >= 16) == (shared, True, True)
    assert "Spearman-Brown" in pairgauge("reliability", "shared", "--splits", 0).output
    into_shared = pairgauge("groups", "campaign.yaml", "--parts", 2, "--to", "shared", expect=2)
    assert "outside the shared one" in into_shared.errors

    arms = [(f"Rater-{n:04}", f"=arm {n % 2}") for n in range(1, 9)]
    write_rows("arms.csv", [("My conditions",), ("Worker", "Group"), *arms])
    said = pairgauge("groups", "campaign.yaml", "--by", "arms.csv").output
    assert "'=arm 0' against '=arm 1'" in said
    assert len(list(Path("runs/points/groups").glob("matrix-of-*.csv"))) == 2
    write_rows("arms.csv", [("worker", "group"), ("A1B2C3", "x")])
    assert "line 2" in pairgauge("groups", "campaign.yaml", "--by", "arms.csv", expect=2).errors


def test_the_rsatoolbox_guide_runs_as_it_is_written(finished, monkeypatch):
    monkeypatch.chdir(finished)
    guide = (Path(__file__).parents[2] / "docs/guides/rsatoolbox.md").read_text()
    command, code = re.findall(r"```\w+\n(.*?)```", guide, flags=re.DOTALL)
    pairgauge(*shlex.split(command)[1:])
    ids = pd.Index([f"p{at}" for at in range(N_ITEMS)], name="id")
    # In another order than the items', which the guide must put right.
    pd.DataFrame(squareform(TRUTH), ids, ids).iloc[::-1, ::-1].to_csv("model.csv")
    exec(code, names := {})
    assert (names["data"].n_rdm, names["data"].n_cond) == (4, N_ITEMS)
    assert 0.5 < names["lower"] < names["upper"] < 1
    assert names["result"].get_means()[0] > names["lower"] - 0.02


def test_an_error_of_the_fit_that_noise_dilutes_in_one_group_is_no_difference():
    rng, labels, p_values = np.random.default_rng(3), np.arange(20) < 6, []
    fitted = TRUTH + rng.normal(0, 0.1, len(PAIRS))
    for _ in range(40):
        study = pg.Study(range(N_ITEMS), **QUICK)
        study.tell(r for w in range(20) for r in rows_of(w, TRUTH, 0.03 + 0.2 * labels[w], rng, 40))
        residuals = Residuals.of(study._answers(), fitted, np.arange(20))
        p_values.append(residuals.compare(labels, rng, 99).p_value)
    assert np.mean(np.array(p_values) <= 0.05) <= 0.15
