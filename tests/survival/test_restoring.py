"""Faults that the chaos and the sequences have found in ledgers restored from a backup."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from pairgauge.campaign.reconciliation import reconcile
from pairgauge.campaign.records import erasure
from tests.support.campaigns import Driver
from tests.support.trial import Backup
from tests.support.venues import MTurkVenue


@pytest.fixture(autouse=True)
def no_result_files(monkeypatch):
    monkeypatch.setattr("pairgauge.campaign.views.export.export", lambda *_, **__: None)


def test_an_erased_persons_later_work_is_not_paid_again(toys):
    with ExitStack() as stack:
        settings = {"mode": "online", "budget": {"answers": 10}, "estimator": "tally"}
        venue = MTurkVenue(".", stack, crowd={"raters": 1}, **settings)
        driver = Driver(venue.path)
        driver.run_until(lambda: driver.campaign.peek().answers)
        assert driver.campaign.peek().places == 1
        erasure.erase(driver.campaign, [worker := "ASIMULATED00001"])
        venue.erased.add(worker)
        name = {"name": "points", "people_on_the_page": set}
        backup = Backup([SimpleNamespace(campaign=driver.campaign, venue=venue, **name)])
        driver.finish()
        backup.restore()
        reconcile(driver.context)
        driver.finish()
        assert venue.check(driver.campaign) == 2
