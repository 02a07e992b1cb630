"""What the report says was done, for each estimator and source of answers."""

import json
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from pairgauge import Study, read_results
from pairgauge.campaign.ledger.tables import raters
from pairgauge.campaign.quality.exclusion import set_excluded
from pairgauge.campaign.views.export import export
from pairgauge.campaign.views.status import current_summary
from pairgauge.estimators import ESTIMATORS
from pairgauge.results.report.wording import percentage
from pairgauge_workers.facts import facts
from tests.support.campaigns import Driver, read_rows, true_distances, write_campaign, write_rows
from tests.support.command_line import pairgauge
from tests.support.results import grouped_points, report_text
from tests.support.venues import MTurkVenue

NAMED = {
    "latent": "a Bayesian model",
    "tri-exp": "with Tri-Exp (",
    "bl-random": "BL-Random",
    "ls-maxent-cg": "LS-MaxEnt-CG",
    "maxent-ips": "MaxEnt-IPS",
    "tri-exp-er": "Tri-Exp for entity resolution",
    "rand-er": "transitive closure",
}


def saved(study):
    study.estimate().save("out")
    return report_text("out")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_each_estimator_is_named_with_its_own_answers(estimator):
    study = Study("abcd", (0, 1), "different", estimator, tolerate_conflicts=True)
    study.tell([("w", a, b, 0.6) for a, b in ["ab", "bc", "cd"]])
    text = saved(study)
    assert NAMED[estimator] in text
    assert "of 4 records, given by 1 rater" in text or "of 4 items, given by 1 rater" in text
    assert "cover 3 of the 6 pairs" in text
    assert ("resolved into" in text) == estimator.endswith("-er")
    assert "were chosen" not in text


@pytest.mark.parametrize(
    ("selection", "words"), [("best", "by the estimator"), ("random", "at random")]
)
def test_a_study_says_how_it_chose_those_pairs_that_it_did(selection, words):
    study = Study("abcde", (0, 1), "different", "tri-exp", selection=selection)
    study.tell([(None, "a", "b", 0.5)])
    study.tell([(None, a, b, 0.5) for a, b in study.ask(3)])
    text = saved(study)
    assert "given by unidentified raters" in text
    assert f"The pairs for 3 of the ratings were chosen {words}" in text


def test_duplicates_and_careless_and_reversed_raters_are_told_apart():
    rng, truth, pairs = (
        np.random.default_rng(0),
        true_distances(12),
        list(combinations(range(12), 2)),
    )
    views = {f"w{n}": truth + rng.normal(0, 0.05, 66) for n in range(5)}
    views |= {"flat": np.full(66, 0.5), "mirror": 1 - truth + rng.normal(0, 0.05, 66)}
    rows = [
        (w, *pair, x)
        for w, view in views.items()
        for pair, x in zip(pairs, view.clip(0, 1), strict=True)
    ]
    study = Study(range(12), (0, 1), "different")
    study.tell(rows + rows[:40])
    text = saved(study)
    assert "502 ratings of pairs of 12 items, given by 7 raters." in text
    assert "left out 40 ratings that duplicated others" in text
    assert "no weight to 66 ratings by 1 rater" in text
    assert "That left 396 ratings by 6 raters" in text
    assert "mirrored 66 ratings by 1 rater" in text


@pytest.mark.parametrize("estimator", ["latent", "tri-exp"])
def test_equal_distances_make_no_clusters(estimator):
    study = Study("abc", (0, 7), "different", estimator)
    study.tell([(w, a, b, 4) for w in "uvw" for a, b in ["ab", "bc", "ac"]])
    assert "No clusters" in saved(study)
    assert read_results("out").clusters().tolist() == [1, 1, 1]


def test_sets_of_items_that_no_answer_connects_are_pointed_out():
    study = Study("abcde", (0, 7), "different", "tri-exp")
    study.tell([("w", "a", "b", 1), ("w", "c", "d", 6)])
    assert "2 sets of items that no answer connects" in saved(study)


def with_earlier_ratings(**settings):
    path = write_campaign(".", estimator="tri-exp", ratings="earlier.csv", **settings)
    rows = [row.values() for row in read_rows("ratings.csv")[:132]]
    write_rows("earlier.csv", [("worker", "a", "b", "rating"), *rows])
    return Driver(path)


def test_earlier_simulated_and_excluded_answers_are_counted_apart():
    driver = with_earlier_ratings(crowd={"raters": 4})
    driver.finish()
    set_excluded(driver.campaign, ["rater-0001"], True)
    driver.finish()
    text, summary = report_text("out"), json.loads(Path("out/summary.json").read_text())
    simulated = summary["raters"] - 2
    assert (
        "232 ratings of pairs of 12 items: 132 given earlier by 2 raters and 100 given by "
        f"{simulated} simulated raters" in text
    )
    assert "The pairs for 100 of the ratings were chosen adaptively" in text
    assert "We excluded 66 ratings by 1 rater. That left 166 ratings" in text
    assert "say nothing about your items" in text
    assert "For each of the 100 new answers in answers.csv $0.0360" in text
    assert (summary["answers"], summary["excluded"]) == (232, {"raters": 1, "answers": 66})
    assert "232 answers, 132 earlier, 66 excluded" in text
    shown = dict(facts(current_summary(driver.campaign)))
    assert shown["Answers"] == "100 of 100, and 132 earlier; 66 excluded"

    scale = ["--scale", 0, 10, "--high", "different", "--estimator", "tri-exp"]
    pairgauge("estimate", Path("out/answers.csv").rename("moved.csv"), *scale, "--out", "again")
    assert json.loads(Path("again/summary.json").read_text())["simulated"]
    assert f"66 given by 1 rater and 100 given by {simulated} simulated" in report_text("again")


def test_people_and_simulated_raters_on_an_mturk_endpoint_are_counted_apart():
    with ExitStack() as stack:
        driver = Driver(
            MTurkVenue(".", stack, budget={"answers": 10}, raters={"max_tasks": 1}).path
        )
        driver.run_until(lambda: driver.campaign.peek().answers == 10)
        with driver.campaign.write() as connection:
            connection.execute(
                raters.update().filter_by(pseudonym="rater-0001").values(worker="A1")
            )
        export(driver.context, driver.out)
    text = report_text("out")
    assert (
        "5 given by 1 rater through a Mechanical Turk endpoint and 5 given by 1 simulated" in text
    )


def test_an_item_that_only_its_features_place_is_on_the_map_and_in_no_cluster():
    points = grouped_points(9)
    study = Study(range(9), (0, 3), "different", features=points)
    study.tell(
        [("w", a, b, np.linalg.norm(points[a] - points[b])) for a, b in combinations(range(8), 2)]
    )
    text = saved(study)
    assert "placed by its features" in text
    assert "1 item that nobody rated" in text
    assert ">8<" in Path("out/map.svg").read_text("utf-8")
    assert study.estimate().clusters().tolist() == [1, 2, 3, 1, 2, 3, 1, 2, 0]


def test_a_panel_that_nobody_joined_claims_no_raters_of_its_own():
    driver = with_earlier_ratings(platform={"kind": "panel"}, crowd=None)
    export(driver.context, driver.out)
    text = report_text("out")
    assert "132 ratings of pairs of 12 items, given earlier by 2 raters." in text
    assert not any(words in text for words in ("web page", "were chosen", "imulated", "For each"))


def test_a_round_counts_the_pay_for_its_answers_before_that_is_sent():
    driver = Driver(write_campaign(".", estimator="tri-exp", mode="offline", tasks_per_round=2))
    while current_summary(driver.campaign)["round"] < 2:
        driver.step("post", "collect", "plan")
    export(driver.context, driver.out)
    last = read_rows("out/rounds.csv")[-1]
    assert driver.campaign.peek().spent == 0
    assert (last["answers"], last["spent"]) == ("40", "1.44")
    text = report_text("out")
    assert "Earned, and still to be paid $1.44" in text
    assert "The simulated cost was $1.44, including any fees. The campaign had not finished" in text
    assert "The pairs were planned by the estimator in advance." in text
    assert "made-up" not in text


def test_only_none_and_all_of_the_pairs_are_0_and_100_per_cent():
    shares = (0, 1 / 45_000, 0.05, 0.5, 0.9996, 1)
    assert list(map(percentage, shares)) == ["0%", "0.0022%", "5.0%", "50%", "99.960%", "100%"]


def test_people_on_the_sandbox_cost_no_real_money():
    driver = Driver(write_campaign(".", estimator="tri-exp", crowd={"raters": 0}))
    export(driver.context, driver.out)
    assert "No real money" in Path("out/report.html").read_text("utf-8")


def test_notes_that_name_raters_files_stay_out_of_the_report():
    Path("given").mkdir()
    for name, rating in (("ada", 1), ("bob", 2)):
        rows = [("", *"xyz"), ("x", 0, rating, 3), ("y", 4, 0, 5), ("z", 3, 5, 0)]
        write_rows(f"given/{name}-lovelace.csv", rows)
    scale = ["--scale", 0, 7, "--high", "different", "--estimator", "tri-exp"]
    assert "lovelace" in pairgauge("estimate", "given", *scale, "--out", "out").output
    assert "summary.json has 1 note" in report_text("out")
    for file in Path("out").iterdir():
        assert b"lovelace" not in file.read_bytes() or not file.stat().st_mode & 0o077
