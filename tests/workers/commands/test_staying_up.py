"""When `run` keeps its rating page up, and what commands say during an outage."""

import re
import sqlite3
from itertools import chain, repeat
from pathlib import Path
from unittest import mock

import httpx
import pytest
from sqlalchemy.exc import OperationalError

from pairgauge.campaign.platform import PlatformError, RefusedError
from pairgauge.campaign.records import control
from pairgauge.campaign.views.status import current_summary
from pairgauge_tasks.hosting import linger_seconds
from pairgauge_tasks.mturk.platform import MTurk
from pairgauge_tasks.panel.platform import Panel
from pairgauge_workers import step_loop
from pairgauge_workers.commands import enrolling
from tests.support.campaigns import Driver, read_rows, write_campaign
from tests.support.command_line import pairgauge, running
from tests.support.page import PageRater, is_thanks, join_url
from tests.support.services import wait_until

OUT = Path("runs/points")
FILE = "campaign.yaml"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(step_loop, "REFRESH_SECONDS", 0.02)
    monkeypatch.setattr(step_loop, "CATCH_UP_SECONDS", 0.1)
    monkeypatch.setattr(enrolling, "PREPARE_SECONDS", 0)


def write(**settings):
    return write_campaign(".", **{"estimator": "tri-exp", "budget": {"answers": 10}, **settings})


def panel(linger_minutes, answers=10):
    platform = {"kind": "panel", "linger_minutes": linger_minutes}
    return write(platform=platform, budget={"answers": answers})


def link_in(output):
    return wait_until(lambda: re.findall(r"http://\S+", output()))[0]


def test_a_just_finished_campaign_keeps_its_page_and_goes_on_if_it_is_reopened():
    with running("run", panel(0), "--yes") as output:
        rater = PageRater(link_in(output), "Ada")
        assert rater.work()
    with pytest.raises(httpx.ConnectError):
        rater.open()

    campaign = Driver(panel(10), OUT).campaign
    with running("run", FILE) as output:
        wait_until(lambda: "stays up for 10 min" in output())
        assert is_thanks(rater.http.get(rater.task_url))
        assert PageRater(rater.url).open().status_code == 410
        Driver(panel(0.005, answers=20), OUT)
        control.resume(campaign)
        assert PageRater(rater.url, "Ben").work()
    assert output().count("The results are in") == 2
    assert len(read_rows(OUT / "answers.csv")) == 20


def test_by_default_a_person_gets_half_an_hour_and_a_script_a_minute():
    campaign = Driver(panel(None)).campaign
    assert [linger_seconds(campaign, attended) for attended in (True, False)] == [1800, 60]


def test_a_run_that_finds_its_campaign_paused_serves_the_page_until_it_goes_on():
    driver = Driver(panel(0), OUT)
    control.pause(driver.campaign)
    with running("run", FILE, "--yes") as output:
        wait_until(lambda: "is paused" in output())
        wait_until(lambda: not current_summary(driver.campaign)["queue"]["depth"])
        rater = PageRater(join_url(driver.campaign), "Ada")
        assert [rater.open().status_code for _ in range(10)] == [409] * 10
        control.resume(driver.campaign)
        assert rater.work()


def test_a_parked_step_does_not_close_the_page_on_somebody_at_work():
    campaign = Driver(panel(0), OUT).campaign
    with running("run", FILE, "--yes") as output:
        rater = PageRater(link_in(output), "Ada")
        with mock.patch.object(Panel, "collect", side_effect=RefusedError("No.")):
            rater.start()
            control.stop(campaign)
            wait_until(lambda: "parked" in output())
            assert [rater.open().status_code for _ in range(10)] == [200] * 10
        assert is_thanks(rater.submit())
        control.stop(campaign)


@pytest.mark.parametrize("command", ["pause", "stop"])
def test_a_halt_during_an_outage_says_what_is_still_on_offer(command):
    driver = Driver(write(crowd={"raters": 0}), OUT)
    driver.run_until(lambda: current_summary(driver.campaign)["tasks"]["open"])
    with mock.patch.object(MTurk, "close", side_effect=PlatformError("No reply.")):
        assert "not withdrawn yet: 1" in pairgauge(command, FILE, expect=1).errors
    assert "not withdrawn yet: 1" in pairgauge("status", FILE).output
    pairgauge(command, FILE)
    assert "on offer" not in pairgauge("status", FILE).output


def test_a_started_campaign_is_resumed_through_outages_of_its_platform_and_ledger():
    Driver(write(), OUT)
    locked = OperationalError("", None, sqlite3.OperationalError("database is locked"))
    turns = chain([locked], repeat(mock.DEFAULT))
    with (
        mock.patch.object(MTurk, "prepare", side_effect=PlatformError("No reply.")),
        mock.patch.object(step_loop.queue, "due", wraps=step_loop.queue.due, side_effect=turns),
    ):
        output = pairgauge("run", FILE).output
    assert "platform is not answering" in output
    assert "ledger is unavailable" in output
    assert len(read_rows(OUT / "answers.csv")) == 10
