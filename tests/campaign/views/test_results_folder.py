"""What a campaign's results and status show of its raters' work, and to whom."""

import json
import stat

import pytest

from pairgauge.campaign.platform import Reply, Skip
from pairgauge.campaign.records.withdrawal import withdraw
from pairgauge.campaign.views.export import export
from pairgauge.campaign.views.status import current_summary
from pairgauge_tasks.platforms import PLATFORMS
from tests.support.campaigns import Driver, read_rows, write_campaign
from tests.support.oracle import Oracle


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setitem(PLATFORMS, "oracle", "tests.support.oracle:Oracle")
    settings = {"platform": "oracle", "crowd": None, "estimator": "tri-exp"}
    return Driver(write_campaign("study", budget={"answers": 30}, **settings))


def withdraw_task(driver, number):
    campaign = driver.campaign
    with campaign.write() as connection:
        withdraw(connection, campaign, [campaign.task_token(number)])


@pytest.mark.parametrize("collected", [False, True])
def test_withdrawn_work_leaves_the_results_and_is_still_paid(driver, collected):
    if collected:
        driver.finish()
    for _ in range(2):
        withdraw_task(driver, 2)
    driver.finish()
    answers = read_rows(driver.out / "answers.csv")
    assert sorted(row["task"] for row in answers) == ["1"] * 10 + ["3"] * 10
    assert sum(int(row["answers"]) for row in read_rows(driver.out / "distances.csv")) == 20
    assert json.loads((driver.out / "summary.json").read_text())["answers"] == 20
    assert [row["state"] for row in read_rows(driver.out / "payments.csv")] == ["paid"] * 3


def test_status_counts_skips_and_names_the_item_that_failed(driver, monkeypatch):
    def parse(_, raw):
        (a, b, _), (c, d, _), *rest = json.loads(raw)
        failed.append(a)
        return [Skip((a, b), failed=(a, 99)), Skip((c, d)), *(Reply((e, f), r) for e, f, r in rest)]

    failed = []
    monkeypatch.setattr(Oracle, "parse", parse)
    driver.finish()
    summary = current_summary(driver.campaign)
    assert summary["answers"] == 24
    assert summary["attention"][0] == "Raters skipped 6 of the questions."
    assert {note.split("'")[1] for note in summary["attention"][1:]} == {f"p{a}" for a in failed}


def test_only_status_has_the_link_and_only_the_owner_can_read_the_payments():
    driver = Driver(write_campaign("study", platform="panel", crowd=None))
    export(driver.context, driver.out, ["parquet"])
    secret = current_summary(driver.campaign)["join_url"].rpartition("/")[2].encode()
    others_can_read = [f for f in driver.out.iterdir() if f.stat().st_mode & stat.S_IROTH]
    names = {file.name for file in others_can_read}
    assert {"summary.json", "report.html"} <= names
    assert not names & {"payments.csv", "payments.parquet", "ledger.sqlite"}
    assert not [file for file in others_can_read if secret in file.read_bytes()]
