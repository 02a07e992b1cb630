"""What Prolific has taken, as the audit is told it."""

import sqlite3
from contextlib import closing

import pytest

from pairgauge.campaign.ledger.tables import payments
from pairgauge.campaign.records import control, payroll
from pairgauge.campaign.views.audit import audit, repair
from tests.support.prolific import Crowd, Faults, the_study, to_the_end


def sent(driver):
    return {
        work.external_id: listing.paid[work.external_id, work.worker]
        for listing in driver.platform.books()
        for work in listing.progress.submissions
    }


@pytest.mark.parametrize("moment", ["before any task", "recruiting", "at work"])
def test_the_books_show_all_pay_to_a_ledger_restored_from_a_backup(launch, fake, moment):
    driver, crowd = (
        launch(
            {"grace_minutes": 0}, budget={"answers": 30}, recruiting=moment != "before any task"
        ),
        Crowd(fake),
    )
    if moment == "at work":
        crowd.send_one()
    with (
        closing(sqlite3.connect(driver.ledger.file)) as ledger,
        closing(sqlite3.connect(":memory:")) as backup,
    ):
        ledger.backup(backup)
        if moment == "at work":
            backup.execute("UPDATE visits SET state = 'open', raw = NULL")
            backup.commit()
        fake.faults = Faults(late=1)
        driver.run_until(crowd.send_one)
        fake.faults = Faults()
        to_the_end(driver, crowd)
        last = list(fake.market.sessions.values())[-1]
        payroll.grant_bonus(driver.campaign, driver.platform.terms, last.participant, 60, "Thanks")
        driver.finish()
        backup.backup(ledger)
    taken = {session.id: session.paid for session in fake.market.sessions.values()}
    assert sorted(taken.values()) == [30, 30, 90]
    assert sent(driver) == taken
    spent_on_prolific = fake.market.spent
    control.stop(driver.campaign)
    repair(driver.context, audit(driver.context))
    driver.run_until(lambda: driver.campaign.peek().state == "finished", seconds=30)
    assert {row.state for row in driver.rows(payments)} == {"paid"}
    assert (fake.market.spent, driver.campaign.peek().spent) == (spent_on_prolific, 3 * 43 + 86)


def test_the_books_show_an_adjustment_payment(launch, fake):
    driver, crowd = launch(), Crowd(fake)
    first = crowd.send_one()
    driver.run_until(lambda: first.paid)
    second = crowd.send_one()
    assert sent(driver) == {first.id: 30, second.id: 0}
    driver.finish()
    fake.market.adjust(the_study(fake), 7)
    assert sent(driver) == {first.id: 37, second.id: 37}
