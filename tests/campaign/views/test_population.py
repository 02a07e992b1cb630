"""Whose distances a campaign estimates, and what it says when a target is out of reach."""

import json
import math
from pathlib import Path

from pairgauge.estimators.latent import convergence
from tests.support.campaigns import write_campaign
from tests.support.command_line import pairgauge

MORE_PEOPLE = "needs more people"
TWO_RATERS = {
    "crowd": {"replay": "ratings.csv", "raters": 2},
    "raters": {"max_tasks": 100},
    "budget": {"answers": 200},
    "target": {"variance": 0.001},
}


def summary(folder="runs/points"):
    return json.loads(Path(folder, "summary.json").read_text())


def test_two_raters_say_more_of_themselves_than_of_the_crowd():
    path = write_campaign(".", **TWO_RATERS)
    assert MORE_PEOPLE in pairgauge("run", path).output
    crowd = summary()
    assert (crowd["population"], crowd["stopped_because"]) == ("crowd", "budget")
    assert 0.001 < crowd["crowd_variance"] < crowd["variance"]
    assert 0.9 < crowd["r_hat"] < 1.5
    status = pairgauge("status", path).output
    assert f"at least {crowd['raters_needed']}" in status
    assert crowd["raters_needed"] > 2

    pairgauge("run", write_campaign(".", **TWO_RATERS, population="raters"))
    own = summary()
    assert (own["population"], own["crowd_variance"], own["answers"]) == ("raters", 0, 200)
    assert own["variance"] < 0.5 * crowd["variance"]
    assert MORE_PEOPLE not in pairgauge("status", path).output
    assert "mean answer of these raters" in Path("runs/points/report.html").read_text()

    scale = ["--scale", 0, 10, "--high", "different"]
    pairgauge("estimate", "runs/points/answers.csv", *scale, "--population", "raters", "--out", "x")
    assert (summary("x")["population"], summary("x")["crowd_variance"]) == ("raters", 0)
    assert 0.5 < summary("x")["variance"] / own["variance"] < 2


def test_the_raters_needed_are_reckoned_from_those_who_count():
    three = {"crowd": {"replay": "ratings.csv", "raters": 3}, "budget": {"answers": 30}}
    path = write_campaign(".", 6, **TWO_RATERS | three | {"target": {"variance": 1e-5}})
    pairgauge("run", path)
    pairgauge("exclude", path, "rater-0001")
    now = summary()
    assert now["raters_needed"] == math.ceil((now["raters"] - 1) * now["crowd_variance"] / 1e-5)


def test_check_says_when_a_panel_is_too_small_for_the_target():
    def check(**settings):
        few = {"platform": {"kind": "panel", "invitations": 2}, "target": {"variance": 0.001}}
        return pairgauge("check", write_campaign(".", 6, crowd=None, **few, **settings)).output

    assert MORE_PEOPLE in check()
    assert MORE_PEOPLE not in check(population="raters")


def test_a_fit_that_has_not_converged_is_named_as_the_reason(monkeypatch):
    monkeypatch.setattr(convergence, "GOOD_R_HAT", 0)
    path = write_campaign(".", 6, target={"variance": 0.5}, budget={"answers": 40})
    pairgauge("run", path)
    assert summary()["stopped_because"] == "budget"
    assert "chains still disagree (R-hat" in pairgauge("status", path).output


def test_a_variance_within_the_target_that_is_not_trusted_yet_says_why():
    path = write_campaign(".", 6, target={"variance": 0.5}, budget={"answers": 10})
    pairgauge("run", path)
    assert "within the target, but the errors on fresh answers" in pairgauge("status", path).output
