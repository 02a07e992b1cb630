"""Answers that come after their task's time and grace period are over."""

import json

import pytest

from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.records import control, tasks
from pairgauge.campaign.views.audit import audit
from pairgauge.campaign.views.status import current_summary
from tests.support.campaigns import read_rows
from tests.support.command_line import pairgauge
from tests.support.page import hosted, is_thanks, shown_pairs

QUICK = {"n_items": 8, "estimator": "tri-exp"}


def lapsed(driver, name="Late"):
    rater = driver.rater(name)
    rater.start()
    driver.let_lapse()
    assert driver.campaign.peek().reserved == 0
    return rater


def paid(driver):
    assert not audit(driver.context).findings
    return [row["worker"].split()[1] for row in read_rows(driver.out / "payments.csv")]


def test_late_work_reopens_a_finished_campaign_and_is_paid_once(tmp_path):
    with hosted(tmp_path, **QUICK) as driver:
        rater = lapsed(driver)
        control.stop(driver.campaign)
        driver.finish()
        page = rater.task().text
        assert shown_pairs(page) == rater.pairs
        assert '<p id="overdue">' in page
        assert all([is_thanks(rater.submit()), is_thanks(rater.submit())])
        driver.finish()
        assert paid(driver) == ["Late"]
        assert len(read_rows(driver.out / "answers.csv")) == 10


def test_late_work_is_not_lost_to_the_step_that_is_ending_its_task(tmp_path, monkeypatch):
    with hosted(tmp_path, **QUICK) as driver:
        rater, collect = driver.rater("Late"), driver.platform.collect
        rater.start()

        def overtaken(task):
            progress = collect(task)
            assert is_thanks(rater.submit())
            return progress

        with monkeypatch.context() as patch:
            patch.setattr(driver.platform, "collect", overtaken)
            driver.let_lapse()
        driver.step("collect")
        totals = driver.campaign.peek()
        assert (totals.answers, totals.reserved, totals.places) == (10, 30, 1)


@pytest.mark.parametrize("budget", [{"money": 0.30}, {"answers": 10}, {"raters": 1}])
def test_late_work_with_no_room_is_kept_but_breaks_no_limit(tmp_path, budget):
    with hosted(tmp_path, budget=budget, **QUICK) as driver:
        rater = lapsed(driver)
        assert driver.rater("Next").work()
        reply = rater.submit()
        assert (reply.status_code, "no room for them" in reply.text) == (409, True)
        assert driver.rows(visits)[0].raw
        rater.rate = lambda a, b: 0
        assert "changes were not saved" in rater.submit().text
        with driver.ledger.read() as connection:
            assert tasks.count_in_flight(connection, driver.campaign) == 1
        assert driver.campaign.peek().places == 1
        assert "1 of the tasks came late" in str(current_summary(driver.campaign))


def test_somebody_whose_work_has_no_room_is_debriefed_all_the_same(tmp_path):
    with hosted(tmp_path, budget={"raters": 1}, **QUICK) as driver:
        driver.change(question={"debrief": "It was about kinship."})
        rater = lapsed(driver)
        driver.rater("Next").start()
        assert "kinship" not in driver.rater("Turned away").start().text + rater.task().text
        reply = rater.submit()
        assert (reply.status_code, "kinship" in reply.text) == (409, True)


@pytest.mark.parametrize("event", ["start", "beat", "finish"])
def test_waiting_work_gets_the_first_room_that_comes_free(tmp_path, event):
    with hosted(tmp_path, budget={"money": 0.30}, **QUICK) as driver:
        rater = lapsed(driver)
        driver.rater("Gone").start()
        assert not is_thanks(rater.submit())
        driver.let_lapse()
        if event == "start":
            assert driver.rater("Next").start().status_code == 409
        elif event == "beat":
            driver.platform.page_alive()
        else:
            control.stop(driver.campaign)
        driver.finish()
        assert paid(driver) == ["Late"]
        assert is_thanks(rater.task())


def test_a_lapse_is_no_way_round_the_cap_on_tasks(tmp_path):
    with hosted(tmp_path, raters={"max_tasks": 1}, **QUICK) as driver:
        rater = lapsed(driver)
        first_url, first_answers = rater.task_url, rater.answers()
        assert rater.work()
        assert rater.http.post(first_url, data=first_answers).status_code == 409


def test_the_owner_sees_who_waits_and_a_raised_budget_pays_them_with_no_page(tmp_path):
    platform = {"kind": "panel", "linger_minutes": 0}
    with hosted(tmp_path, platform=platform, budget={"money": 0.30}, **QUICK) as driver:
        rater = lapsed(driver)
        assert driver.rater("Next").work()
        rater.submit()
        driver.finish()
        driver.page.close()
        [waiting] = read_rows(driver.out / "late.csv")
        assert (waiting["worker"].split()[1], float(waiting["amount"])) == ("Late", 0.30)
        assert waiting["worker"] in str(current_summary(driver.campaign)["attention"])
        assert waiting["worker"] not in (driver.out / "summary.json").read_text()
        assert (driver.out / "late.csv").stat().st_mode & 0o077 == 0

        settings = json.loads(driver.path.read_text()) | {"budget": {"money": 0.60}}
        driver.path.write_text(json.dumps(settings))
        for command in ("update", "run"):
            pairgauge(command, driver.path, "--out", driver.out, "--yes")
        assert paid(driver) == ["Next", "Late"]
        assert not (driver.out / "late.csv").exists()
