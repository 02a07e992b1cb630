"""Faults that the chaos and the sequences have found in ledgers restored from a backup."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from pairgauge.campaign.reconciliation import reconcile
from pairgauge.campaign.records import control, erasure, payroll
from pairgauge_tasks.hosting import host_page
from tests.support.campaigns import Driver
from tests.support.command_line import pairgauge
from tests.support.prolific import to_the_end
from tests.support.trial import Backup
from tests.support.venues import MTurkVenue, ProlificVenue


@pytest.fixture(autouse=True)
def no_result_files(monkeypatch):
    monkeypatch.setattr("pairgauge.campaign.views.export.export", lambda *_, **__: None)


def back_up(driver, venue):
    name = {"name": "points", "people_on_the_page": set}
    return Backup([SimpleNamespace(campaign=driver.campaign, venue=venue, **name)])


def test_an_erased_persons_later_work_is_not_paid_again(toys):
    with ExitStack() as stack:
        settings = {"mode": "online", "budget": {"answers": 10}, "estimator": "tally"}
        venue = MTurkVenue(".", stack, crowd={"raters": 1}, **settings)
        driver = Driver(venue.path)
        driver.run_until(lambda: driver.campaign.peek().answers)
        assert driver.campaign.peek().places == 1
        erasure.erase(driver.campaign, [worker := "ASIMULATED00001"])
        venue.erased.add(worker)
        backup = back_up(driver, venue)
        driver.finish()
        backup.restore()
        reconcile(driver.context)
        driver.finish()
        assert venue.check(driver.campaign) == 2


@pytest.mark.parametrize("erased", [(True, False), (False, True)], ids=["first", "second"])
def test_a_bonus_is_the_same_one_whichever_grant_follows_an_erasure(toys, erased):
    with ExitStack() as stack:
        settings = {"budget": {"answers": 5}, "estimator": "tally"}
        venue = MTurkVenue(".", stack, crowd={"raters": 1}, **settings)
        (driver := Driver(venue.path)).finish()
        backup, campaign = back_up(driver, venue), driver.campaign
        spent = campaign.peek().spent
        for is_erased in erased:
            backup.restore()
            reconcile(driver.context)
            erasure.erase(campaign, ["ASIMULATED00001"] * is_erased)
            assert payroll.grant_bonus(campaign, driver.platform.terms, "rater-0001", 50, "Thanks")
            driver.step("pay")
            assert venue.committed() == campaign.peek().spent == spent + 60


def test_an_account_that_forgotten_tasks_have_emptied_stops_only_a_new_campaign(toys):
    with ExitStack() as stack:
        settings = {"budget": {"answers": 5}, "estimator": "tally"}
        venue = MTurkVenue(".", stack, crowd={"faults": {"funds": 0.45}}, **settings)
        backup = back_up(driver := Driver(venue.path), venue)
        driver.run_until(lambda: driver.campaign.peek().answers)
        backup.restore()
        assert "too little" in pairgauge("run", venue.path, "--out", "new", expect=1).errors
        pairgauge("run", venue.path, "--out", driver.out)
        assert venue.check(driver.campaign) == 1


def test_a_pause_that_the_backup_lacks_is_taken_for_the_owners_until_a_resume(toys):
    with ExitStack() as stack:
        venue = ProlificVenue(".", stack, budget={"answers": 10}, estimator="tally")
        driver, market = Driver(venue.path), venue.fake.market
        with host_page(driver.campaign):
            driver.run_until(lambda: market.fillable)
            backup = back_up(driver, venue)
        assert not market.fillable  # Closing the page has paused the study.
        backup.restore()
        with host_page(driver.campaign):
            driver.run_until(lambda: driver.campaign.peek().state == "paused", seconds=10)
            assert (
                "was paused on Prolific" in pairgauge("status", venue.path, "--out", "out").output
            )
            control.resume(driver.campaign)
            to_the_end(driver, venue.crowd)
        assert venue.check(driver.campaign) == 2
