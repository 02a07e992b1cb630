"""What Prolific has taken, as the audit is told it."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from pairgauge.campaign.ledger.tables import payments
from pairgauge.campaign.records import control, payroll
from pairgauge.campaign.views.audit import audit, repair
from tests.support.prolific import Crowd, Faults, entries, the_study, to_the_end


def sent(driver):
    return {
        work.external_id: listing.paid[work.external_id, work.worker].total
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


@pytest.mark.parametrize("bonus", [5, 60])
def test_a_recovered_bonus_is_not_taken_for_a_top_up(launch, fake, bonus):
    driver = launch({"overrun": 2}, budget={"answers": 10})
    session = Crowd(fake).send_one(seconds=210)
    driver.run_until(lambda: driver.campaign.peek().spent)
    session.bonuses.append((bonus, 0))
    repair(driver.context, audit(driver.context))
    driver.finish()
    expected = [("bonus", bonus, "paid"), ("reward", 30, "paid"), ("top-up", 5, "owed")]
    assert entries(driver) == expected


def test_a_recovered_adjustment_is_a_top_up_beside_a_recovered_bonus(launch, fake):
    driver = launch(budget={"answers": 10})
    session = Crowd(fake).send_one()
    driver.finish()
    fake.market.adjust(the_study(fake), 7)
    repair(driver.context, audit(driver.context))
    assert entries(driver) == [("reward", 30, "paid"), ("top-up", 7, "paid")]
    session.bonuses.append((9, 0))
    repair(driver.context, audit(driver.context))
    assert entries(driver) == [("bonus", 9, "paid"), ("reward", 30, "paid"), ("top-up", 7, "paid")]


def test_approval_by_hand_settles_the_reward_and_no_other_debt(launch, fake):
    driver = launch({"overrun": 2, "grace_minutes": 0}, budget={"answers": 10})
    fake.complete(session := fake.take_place(), seconds=210)
    driver.finish()
    fake.market.approve(session)
    repair(driver.context, audit(driver.context))
    assert entries(driver) == [("reward", 30, "paid"), ("top-up", 5, "owed")]


@pytest.mark.parametrize("other", ["overdue", "awaiting review"])
def test_an_adjustment_is_counted_once_beside_unapproved_work(launch, fake, other):
    driver = launch({"overrun": 2, "grace_minutes": 0}, budget={"answers": 30}, tasks_per_round=3)
    done = [Crowd(fake).send_one(seconds=210) for _ in "ab"]
    driver.run_until(lambda: all(session.paid for session in done))
    unapproved = fake.take_place()
    if other == "overdue":
        unapproved.started -= 3 * 24 * 3600
    else:
        fake.complete(unapproved, seconds=210)
    control.stop(driver.campaign)
    driver.finish()
    spent = driver.campaign.peek().spent
    fake.market.adjust(the_study(fake), 5)
    repair(driver.context, audit(driver.context))
    assert (driver.campaign.peek().spent, audit(driver.context).findings) == (spent, [])
    top_ups = {state for kind, _, state in entries(driver) if kind == "top-up"}
    assert top_ups == {"paid" if other == "overdue" else "owed"}


def test_the_books_read_single_submissions_only_for_a_bonus_that_the_ledger_lacks(launch, fake):
    driver = launch(pay={"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.10})
    first, second = Crowd(fake).send_one(), Crowd(fake).send_one()
    driver.finish()
    fake.calls.clear()
    assert sent(driver) == {first.id: 40, second.id: 40}
    assert not [call for call in fake.calls if first.id in call or second.id in call]
    second.bonuses.append((7, 0))
    assert sent(driver) == {first.id: 40, second.id: 47}


def test_work_that_is_not_listed_yet_is_not_taken_for_an_adjustment(launch, fake):
    driver = launch()
    first = Crowd(fake).send_one()
    driver.run_until(lambda: first.paid)
    fake.faults = Faults(list_delay=60)
    fake.complete(fake.take_place())
    assert sent(driver) == {first.id: 30}


def test_a_bonus_that_was_recovered_and_granted_again_is_booked_once_by_the_end(
    launch, fake, monkeypatch
):
    driver = launch(budget={"answers": 10})
    session = Crowd(fake).send_one()
    driver.finish()
    session.bonuses.append((9, 0))
    repair(driver.context, audit(driver.context))
    payroll.grant_bonus(driver.campaign, driver.platform.terms, session.participant, 9, "Thanks")
    # As when the books are in doubt just after the payment.
    monkeypatch.setattr("pairgauge.campaign.steps.pay.reconcile", lambda context: None)
    driver.finish()
    assert entries(driver) == [("bonus", 9, "paid"), ("reward", 30, "paid")]


def test_an_adjustment_shows_beside_an_arrival_that_is_not_listed_yet(launch, fake):
    driver = launch()
    first = Crowd(fake).send_one()
    driver.run_until(lambda: first.paid)
    fake.market.adjust(the_study(fake), 20)
    fake.faults = Faults(list_delay=60)
    fake.take_place()
    assert sent(driver) == {first.id: 50}


def test_somebody_elses_bonus_is_not_taken_for_one_that_never_arrived(launch, fake):
    pay = {"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.10}
    driver = launch({"bonus_wait_minutes": 0.001}, pay=pay)
    fake.script.append(("bulk-bonus-payments/.*/pay/", "server_error"))
    unlucky = Crowd(fake).send_one()
    driver.run_until(lambda: ("bonus", 10, "owed") in entries(driver))
    lucky = Crowd(fake).send_one()
    driver.finish()
    lucky.bonuses.append((10, 0))
    assert sent(driver) == {unlucky.id: 30, lucky.id: 50}


def test_an_arrival_that_is_not_listed_yet_is_not_taken_for_an_adjustment(
    launch, fake, monkeypatch
):
    driver, market = launch(), fake.market
    first = Crowd(fake).send_one()
    driver.run_until(lambda: first.paid)
    fake.faults = Faults(list_delay=60)
    fake.take_place()
    # Prolific's documents do not say whether the cost includes people who are at work.
    cost = market.cost(the_study(fake), False)
    cost["rewards"]["rewards"]["amount"] += 30
    monkeypatch.setattr(market, "cost", lambda *_: cost)
    assert sent(driver) == {first.id: 30}


def test_a_bonus_is_confirmed_beside_an_equal_one_that_never_arrived(launch, fake):
    pay = {"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.10}
    driver = launch({"bonus_wait_minutes": 0.001}, budget={"answers": 10}, pay=pay)
    fake.script.append(("bulk-bonus-payments/.*/pay/", "server_error"))
    session = Crowd(fake).send_one()
    driver.finish()
    payroll.grant_bonus(driver.campaign, driver.platform.terms, session.participant, 10, "Thanks")
    driver.finish()
    repair(driver.context, audit(driver.context))
    assert session.paid == 40
    assert entries(driver) == [("bonus", 10, "owed"), ("bonus", 10, "paid"), ("reward", 30, "paid")]


@pytest.mark.parametrize("call", ["GET studies/", "GET submissions/", "GET studies/.*/cost/"])
def test_one_failed_read_does_not_end_an_audit(launch, fake, call):
    driver = launch(budget={"answers": 10})
    Crowd(fake).send_one()
    driver.finish()
    fake.script.append((call, "server_error"))
    assert audit(driver.context).findings == []
    assert not fake.script


def test_an_audit_waits_for_as_long_as_prolific_asks(launch, fake, monkeypatch):
    driver = launch(budget={"answers": 10})
    Crowd(fake).send_one()
    driver.finish()
    slept = []
    clock = SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append)
    for module in ("pairgauge_tasks.prolific.client", "tenacity.nap"):
        monkeypatch.setattr(f"{module}.time", clock)
    fake.error_headers = {"Retry-After": "20"}
    fake.script.append(("GET studies/.*/cost/", "throttled"))
    assert audit(driver.context).findings == []
    assert sum(slept) >= 20
