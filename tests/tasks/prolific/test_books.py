"""What Prolific has taken, as the audit is told it."""

import sqlite3
from contextlib import closing

import pytest

from pairgauge.campaign.ledger.tables import payments, tasks
from pairgauge.campaign.reconciliation import reconcile
from pairgauge.campaign.records import control, payroll, queue
from pairgauge.campaign.steps.executor import Executor
from pairgauge.campaign.views.audit import audit, repair
from pairgauge.campaign.views.status import current_summary
from pairgauge_tasks.platforms import platform_type
from tests.support.page import PageRater, is_thanks
from tests.support.prolific import Crowd, Faults, completion_code, the_study, to_the_end
from tests.support.prolific_market import Session, new_id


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


def go_on_from(driver, backup):
    with closing(sqlite3.connect(driver.ledger.file)) as ledger, closing(backup):
        backup.backup(ledger)
    driver.executor = Executor(driver.ledger, platform_type)
    driver.platform.page_alive()


def back_up(driver):
    with closing(sqlite3.connect(driver.ledger.file)) as ledger:
        ledger.backup(backup := sqlite3.connect(":memory:"))
    return backup


def entries(driver):
    return sorted((row.kind, row.amount, row.state) for row in driver.rows(payments))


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


def test_recovered_work_leaves_a_working_rater_their_reservation(launch, fake):
    driver = launch(budget={"money": 0.43})
    rater = PageRater((working := fake.take_place()).url)
    rater.start()
    lost = Session(working.study, new_id(), 0, status="APPROVED")
    fake.market.sessions[lost.id] = lost
    reconcile(driver.context)
    assert is_thanks(rater.submit())
    fake.complete(working)
    driver.run_until(lambda: working.paid, seconds=30)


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


@pytest.mark.parametrize("first", ["audit", "poll"])
def test_recovered_work_takes_no_second_seat_and_is_reported_as_paid(launch, fake, first):
    driver, crowd = launch(budget={"answers": 40}), Crowd(fake)
    backup = back_up(driver)
    lost = [crowd.send_one(), crowd.send_one()]
    driver.run_until(lambda: all(session.paid for session in lost))
    go_on_from(driver, backup)
    if first == "poll":
        driver.platform.close(None)
    repair(driver.context, audit(driver.context))
    driver.run_until(
        lambda: not crowd.send_one() and driver.campaign.peek().state == "finished", seconds=10
    )
    assert (driver.campaign.peek().spent, driver.campaign.peek().answers) == (4 * 43, 20)
    [note] = current_summary(driver.campaign)["attention"]
    assert note.startswith("2 of the submissions were paid on the platform")
    assert not (driver.out / "unreadable.csv").exists()


def test_the_books_read_single_submissions_only_for_a_bonus_that_the_ledger_lacks(launch, fake):
    driver = launch(pay={"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.10})
    first, second = Crowd(fake).send_one(), Crowd(fake).send_one()
    driver.finish()
    fake.calls.clear()
    assert sent(driver) == {first.id: 40, second.id: 40}
    assert not [call for call in fake.calls if first.id in call or second.id in call]
    second.bonuses.append((7, 0))
    assert sent(driver) == {first.id: 40, second.id: 47}


def test_a_study_that_the_backup_lacks_goes_on_with_questions_to_answer(launch, fake):
    driver = launch(recruiting=False)
    backup = back_up(driver)
    driver.run_until(lambda: fake.market.fillable)
    go_on_from(driver, backup)
    repair(driver.context, audit(driver.context))
    assert [len(task.pairs) for task in driver.rows(tasks)] == [10]
    to_the_end(driver, Crowd(fake))
    assert driver.campaign.peek().answers == 20


def test_recovered_work_takes_the_seat_that_the_backup_has_free(launch, fake):
    driver, crowd = launch(budget={"money": 0.86}), Crowd(fake)
    slow, quick = fake.take_place(), fake.take_place()
    PageRater(slow.url).start()
    (rater := PageRater(quick.url)).start()
    fake.complete(quick, completion_code(rater.submit()))
    fake.leave(slow, "RETURNED")
    driver.run_until(lambda: quick.paid and fake.market.fillable)
    backup = back_up(driver)
    lost = crowd.send_one()
    driver.run_until(lambda: lost.paid)
    go_on_from(driver, backup)
    reconcile(driver.context)
    assert [task.unfilled for task in driver.rows(tasks)] == [0, 0]
    driver.finish()
    assert entries(driver) == [("reward", 30, "paid")] * 2


def test_pay_for_recovered_work_comes_before_a_place_that_would_reopen(launch, fake):
    pay = {"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.05}
    driver = launch(budget={"money": 0.94}, pay=pay)
    PageRater((working := fake.take_place()).url).start()
    lost = Session(working.study, new_id(), 0, status="APPROVED")
    fake.market.sessions[lost.id] = lost
    reconcile(driver.context)
    assert driver.campaign.peek().state == "stopping"
    fake.leave(working, "RETURNED")
    driver.finish()
    assert entries(driver) == [("bonus", 5, "owed"), ("reward", 30, "paid")]


@pytest.mark.parametrize("paused", [False, True])
def test_offers_that_no_longer_fit_do_not_reopen_with_a_paused_study(launch, fake, paused):
    driver, crowd = launch(budget={"money": 1.29}, tasks_per_round=3), Crowd(fake)
    first = crowd.send_one()
    driver.run_until(lambda: driver.campaign.peek().spent)
    driver.platform.page_stopped()
    if paused:
        control.pause(driver.campaign)
    first.bonuses.append((30, 0))
    repair(driver.context, audit(driver.context))
    if paused:
        control.resume(driver.campaign)
    driver.platform.page_started()
    driver.run_until(lambda: not crowd.send_one() and driver.campaign.peek().state == "finished")
    assert driver.campaign.peek().spent == (3 if paused else 2) * 43


def test_work_that_was_recovered_before_leaves_the_free_seat_to_the_next(launch, fake):
    driver = launch(budget={"money": 1.29}, tasks_per_round=3)
    sessions = [fake.take_place() for _ in range(3)]
    for session in sessions:
        PageRater(session.url).start()
    for session in sessions[:2]:
        fake.leave(session, "RETURNED")
    driver.run_until(lambda: [task.at_work for task in driver.rows(tasks)] == [0, 0, 1])
    for _ in range(2):
        lost = Session(sessions[0].study, new_id(), 0, status="APPROVED")
        fake.market.sessions[lost.id] = lost
        repair(driver.context, audit(driver.context))
    assert [task.unfilled for task in driver.rows(tasks)] == [0, 0, 1]
    assert driver.campaign.peek().state == "running"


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


@pytest.mark.parametrize("status", ["RETURNED", "REJECTED"])
def test_a_bonus_for_work_that_was_never_done_leaves_no_reward_to_fund(launch, fake, status):
    driver = launch(budget={"money": 0.60})
    study = Crowd(fake).send_one().study
    driver.finish()
    lost = Session(study, new_id(), 0, status=status)
    lost.bonuses.append((5, 0))
    fake.market.sessions[lost.id] = lost
    repair(driver.context, audit(driver.context))
    driver.run_until(lambda: driver.campaign.peek().state == "finished", seconds=10)
    assert entries(driver) == [("bonus", 5, "paid"), ("reward", 0, "paid"), ("reward", 30, "paid")]
    assert audit(driver.context).findings == []


def test_no_seat_is_added_and_no_study_reopened_before_the_books_are_read(launch, fake):
    driver = launch(budget={"answers": 40})
    driver.platform.page_stopped()
    queue.worker_started(driver.ledger)
    driver.platform.page_started()
    driver.platform.shortest_poll = 0
    driver.platform.close(None)
    assert not fake.market.fillable
    study, known = the_study(fake), len(driver.rows(tasks))
    for _ in range(known + 1):
        session = Session(study, new_id(), 0)
        fake.market.sessions[session.id] = session
        PageRater(session.url).start()
    assert len(driver.rows(tasks)) == known
    driver.run_until(lambda: len(driver.rows(tasks)) > known)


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
