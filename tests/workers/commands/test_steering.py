import json
from itertools import combinations
from pathlib import Path
from unittest import mock

import boto3
import pytest
from moto.server import ThreadedMotoServer
from sqlalchemy import select

from pairgauge.campaign.ledger.tables import changes
from pairgauge.campaign.platform import PlatformError, RefusedError
from pairgauge.campaign.records import control
from pairgauge.campaign.views.status import current_summary
from pairgauge_tasks.mturk.platform import MTurk
from pairgauge_tasks.sandbox.platform import Sandbox
from pairgauge_workers.s3 import upload_folder
from tests.support.campaigns import Driver, read_rows, write_campaign, write_rows
from tests.support.command_line import pairgauge
from tests.support.sandbox import check_books, read_books

OUT = Path("runs/points")
FILE = "campaign.yaml"
NOBODY = {"replay": "ratings.csv", "raters": 0}


def write(**settings):
    return write_campaign(".", **{"estimator": "tri-exp", **settings})


def start(until, **settings):
    driver = Driver(write(**settings), OUT)
    driver.run_until(lambda: until(current_summary(driver.campaign)))
    return driver


def status():
    return json.loads(pairgauge("status", FILE, "--json").output)


def test_pause_withdraws_open_tasks_and_resume_plans_them_again():
    driver = start(lambda summary: summary["tasks"]["open"], crowd=NOBODY)
    assert status()["reserved"] == "0.72"
    pairgauge("pause", FILE)
    assert (status()["state"], status()["reserved"]) == ("paused", "0.00")
    assert "pairgauge resume" in pairgauge("run", write()).output
    assert read_books(OUT / "sandbox").spent == 0

    pairgauge("resume", FILE)
    pairgauge("run", FILE)
    assert len(check_books(driver.campaign).assignments) == 10


def test_stop_collects_pays_and_finishes_with_no_runner_alive():
    driver = start(lambda summary: summary["round"] == 2 and summary["tasks"]["open"])
    assert "Nothing is left open" in pairgauge("stop", FILE).output
    assert (status()["state"], status()["stopped_because"]) == ("finished", "user")
    assert len(read_rows(OUT / "answers.csv")) == 10 * len(check_books(driver.campaign).assignments)


def test_stop_names_work_that_may_still_come_and_keeps_its_money():
    slow = {"replay": "ratings.csv", "delay_seconds": 500}
    start(lambda summary: summary["tasks"]["in_progress"], crowd=slow)
    assert "work may still come in" in pairgauge("stop", FILE).output
    assert (status()["state"], status()["reserved"]) == ("stopping", "0.72")


def test_stop_before_anything_is_posted_posts_nothing():
    start(lambda summary: summary["tasks"]["planned"])
    pairgauge("stop", FILE)
    assert (status()["state"], status()["spent"]) == ("finished", "0.00")
    assert read_books(OUT / "sandbox").hits == []


def test_stop_withdraws_a_task_whose_posting_had_an_unknown_outcome():
    driver = start(lambda summary: summary["tasks"]["planned"], crowd=NOBODY)
    with mock.patch.object(MTurk, "post", side_effect=PlatformError("No reply.")):
        driver.step("post")
    assert "Nothing is left open" in pairgauge("stop", FILE).output
    assert (status()["state"], status()["reserved"]) == ("finished", "0.00")


def test_failed_payments_are_counted_and_fail_the_command_until_they_are_made():
    driver = start(lambda summary: summary["answers"])
    with mock.patch.object(MTurk, "pay", side_effect=RefusedError("Not allowed.")):
        for command in ("stop", "retry"):
            outcome = pairgauge(command, FILE, expect=1)
            assert "Steps that failed: 2" in outcome.errors
            assert "2 pay steps are parked" in outcome.output
    assert (status()["state"], status()["spent"], status()["owed"]) == ("stopping", "0.00", "0.60")
    pairgauge("retry", FILE)
    assert check_books(driver.campaign).spent == 72


def test_export_works_in_mid_run_and_changes_nothing():
    start(lambda summary: summary["answers"])
    before = status()
    pairgauge("export", FILE, "--to", "so-far", "--format", "parquet")
    assert len(read_rows("so-far/answers.csv")) == before["answers"]
    assert Path("so-far/distances.parquet").exists()
    assert status()["tasks"] == before["tasks"]


def test_a_hundred_thousand_answers_are_exported():
    pairs = list(combinations(range(33), 2))[:500]
    given = [(f"w{w}", f"p{a}", f"p{b}", (w + b) % 11) for w in range(200) for a, b in pairs]
    write_rows("given.csv", [("worker", "a", "b", "rating"), *given])
    Driver(write(n_items=33, ratings="given.csv"), OUT)
    pairgauge("export", FILE)
    exported = [
        (row["a"], row["b"], float(row["rating"])) for row in read_rows(OUT / "answers.csv")
    ]
    assert exported == [row[1:] for row in given]


def test_export_writes_to_s3(monkeypatch):
    start(lambda summary: summary["answers"])
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    try:
        assert "s3://results" in pairgauge("export", FILE, "--to", "s3://results", expect=1).errors
        s3 = boto3.client("s3")
        s3.create_bucket(Bucket="results")
        pairgauge("export", FILE, "--to", "s3://results/points/")
        Path("nested/participants").mkdir(parents=True)
        Path("nested/participants/survey.csv").touch()
        upload_folder(Path("nested"), "s3://results/points")
        keys = {entry["Key"] for entry in s3.list_objects_v2(Bucket="results")["Contents"]}
    finally:
        server.stop()
    assert {"points/summary.json", "points/distances.csv", "points/report.html"} <= keys
    assert "points/participants/survey.csv" in keys
    assert not any("/." in key for key in keys)


@pytest.mark.parametrize("command", ["status", "pause", "resume", "stop", "export", "audit"])
def test_a_campaign_that_has_not_started_is_a_clear_mistake(command):
    assert "No campaign named 'points'" in pairgauge(command, write(), expect=2).errors
    assert not OUT.exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"question": {"prompt": "?", "scale": {"min": 0, "max": 20, "high": "different"}}},
            "scale.max: 10 -> 20",
        ),
        ({"pay": {"per_task": 0.5, "pairs_per_task": 10}}, "pay.per_task: 0.3 -> 0.5"),
        ({"platform": {"kind": "mturk", "endpoint": "http://127.0.0.1:1"}}, "sandbox -> mturk"),
        ({"n_items": 11}, "the item 'p11' is gone"),
        ({"ratings": "ratings.csv"}, "other ratings"),
        ({"budget": {"money": 0.50}}, "cannot go below 0.72"),
        ({"budget": {"answers": 10}}, "cannot go below 20"),
    ],
)
def test_a_change_that_would_corrupt_the_run_is_refused_with_the_difference(settings, message):
    driver = start(lambda summary: summary["tasks"]["open"])
    assert message in pairgauge("run", write(**settings), "--yes", expect=2).errors
    assert driver.campaign.revision == 0


def test_a_changed_item_is_refused_but_another_order_is_not():
    start(lambda summary: summary["answers"])
    rows = [(row["id"], row["label"]) for row in read_rows("items.csv")]
    write_rows("items.csv", [("id", "label"), ("p0", "Another"), *rows[1:]])
    assert "label of item 'p0' was 'Point p0'" in pairgauge("update", FILE, expect=2).errors
    write_rows("items.csv", [("id", "label"), *rows[::-1]])
    assert "already matches" in pairgauge("update", FILE).output


def test_a_running_campaign_follows_a_lowered_budget_and_records_it():
    driver = start(lambda summary: summary["answers"], budget={"money": 20})
    pairgauge("update", write(budget={"money": 2.60}))
    driver.finish()
    assert check_books(driver.campaign).spent == 252
    with driver.ledger.read() as connection:
        assert "budget.money: 20 -> 2.6" in connection.scalars(select(changes.c.what)).all()


def test_a_finished_campaign_goes_on_with_more_money_and_more_items():
    pairgauge("run", write(budget={"money": 1.50}, crowd=None))
    before = read_rows(OUT / "answers.csv")
    pairgauge("run", write(budget={"money": 5}, crowd=None, n_items=14))
    after = read_rows(OUT / "answers.csv")
    assert (after[:40], len(after)) == (before, 130)
    assert any(row["b"] == "p13" for row in after)
    assert len(read_rows(OUT / "distances.csv")) == 91


def test_a_raised_budget_is_used_even_if_the_platform_was_down_at_the_first_try():
    pairgauge("run", write(budget={"answers": 10}))
    with mock.patch.object(Sandbox, "prepare", side_effect=OSError):
        pairgauge("run", write(budget={"answers": 20}), expect=1)
    pairgauge("run", FILE)
    assert status()["answers"] == 20


def test_resume_does_not_call_a_campaign_running_that_never_began():
    with mock.patch.object(control, "begin"):
        Driver(write(), OUT)
    assert "pairgauge launch" in pairgauge("resume", FILE, expect=1).errors


def test_a_bonus_is_paid_once_and_only_from_the_budget():
    pairgauge("run", write(budget={"money": 1}))
    bonus = ("bonus", FILE, "rater-0001", "0.50", "--reason", "Sorry for the trouble")
    assert "no room" in pairgauge(*bonus, expect=2).errors
    pairgauge("update", write(budget={"money": 5}))
    pairgauge(*bonus)
    assert "not paid twice" in pairgauge(*bonus).output
    books = read_books(OUT / "sandbox")
    assert ([paid["BonusAmount"] for paid in books.bonuses], books.spent) == (["0.50"], 132)
    assert json.loads((OUT / "summary.json").read_text())["spent"] == "1.32"


def test_status_projects_the_cost_of_the_target():
    settings = {"estimator": "latent", "budget": {"answers": 5000}, "target": {"variance": 0.001}}
    start(lambda summary: summary["round"] == 5, population="raters", **settings)
    ahead = status()["to_target"]
    assert float(ahead["money"]) == pytest.approx(ahead["answers"] * 0.036, abs=0.05)
    assert "To the target" in pairgauge("status", FILE).output


def test_a_slip_in_the_file_does_not_keep_a_campaign_from_stopping():
    path = write_campaign(".", platform={"kind": "panel"}, estimator="tri-exp")
    campaign = Driver(path).campaign
    path.write_text(path.read_text().replace('"budget"', '"budgte"'))
    pairgauge("stop", path, "--out", "out")
    assert campaign.peek().state == "finished"
    assert "Did you mean 'budget'" in pairgauge("status", path, "--out", "other", expect=2).errors
    for broken in (
        path.read_text()[:-5],
        "# Mine\r\nitems: [a\r\nname: 'points' # Not: this\r\nsurvey:\r\n  name: age",
        "name: points\nbudget:\nbudget: 5\n\tpay: \x00",
    ):
        path.write_text(broken)
        assert "finished" in pairgauge("stop", path, "--out", "out").output
    for nameless in ("pay: [\n  name: points", "name: points\nname: other", "nmae: points"):
        path.write_text(nameless)
        assert "give its name" in pairgauge("stop", path, "--out", "out", expect=2).errors
    assert "finished" in pairgauge("stop", "points", "--out", "out").output
