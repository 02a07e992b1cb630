"""Seats and offers, when Prolific has taken money that the ledger lacks."""

import inspect
import sqlite3
from contextlib import closing

import pytest

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import tasks
from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.platform import WaitError
from pairgauge.campaign.reconciliation import reconcile
from pairgauge.campaign.records import control, payroll, queue
from pairgauge.campaign.steps.executor import Executor
from pairgauge.campaign.views.audit import audit, repair
from pairgauge.campaign.views.status import current_summary
from pairgauge_tasks.platforms import platform_type
from pairgauge_tasks.prolific.register import Register
from tests.support.page import PageRater, is_thanks
from tests.support.prolific import Crowd, Faults, completion_code, entries, the_study, to_the_end
from tests.support.prolific_market import Session, new_id


def go_on_from(driver, backup):
    with closing(sqlite3.connect(driver.ledger.file)) as ledger, closing(backup):
        backup.backup(ledger)
    driver.executor = Executor(driver.ledger, platform_type)
    driver.platform.page_alive()


def back_up(driver):
    with closing(sqlite3.connect(driver.ledger.file)) as ledger:
        ledger.backup(backup := sqlite3.connect(":memory:"))
    return backup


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


def test_a_study_stays_paused_if_the_books_stop_the_campaign_during_a_poll(
    launch, fake, monkeypatch
):
    driver = launch(budget={"money": 1.29}, tasks_per_round=3)
    first = Crowd(fake).send_one()
    driver.run_until(lambda: driver.campaign.peek().spent)
    driver.platform.page_stopped()
    first.bonuses.append((30, 0))
    queue.worker_started(driver.ledger)
    driver.platform.page_started()
    driver.platform.shortest_poll = 0
    poll = Register.poll

    def poll_beside_the_plan_step(register, known):
        monkeypatch.setattr(Register, "poll", poll)
        listed = poll(register, known)
        assert driver.step("plan")
        return listed

    monkeypatch.setattr(Register, "poll", poll_beside_the_plan_step)
    driver.platform.close(None)
    assert driver.campaign.peek().state == "stopping"
    assert not fake.market.fillable


@pytest.mark.parametrize("paid_by_hand", [False, True])
def test_late_work_waits_for_the_books_and_comes_before_a_new_task(launch, fake, paid_by_hand):
    driver = launch({"grace_minutes": 0}, budget={"money": 0.86}, tasks_per_round=2)
    first = Crowd(fake).send_one()
    driver.run_until(lambda: first.paid)
    (rater := PageRater((late := fake.take_place()).url)).start()
    fake.leave(late, "TIMED-OUT")
    control.pause(driver.campaign)
    driver.run_until(lambda: not driver.campaign.peek().reserved)
    assert driver.campaign.peek().books_check
    if paid_by_hand:
        first.bonuses.append((30, 0))
    control.resume(driver.campaign)
    rater.submit()
    driver.platform.page_alive()
    driver.run_until(lambda: driver.campaign.peek().state == "finished", seconds=10)
    assert driver.campaign.peek().spent == 86
    assert late.paid == (0 if paid_by_hand else 30)


def test_returned_work_needs_no_funds_once_its_bonus_is_confirmed(launch, fake):
    pay = {"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.05}
    driver = launch(budget={"money": 0.60}, pay=pay)
    study = Crowd(fake).send_one().study
    driver.finish()
    lost = Session(study, new_id(), 0, status="RETURNED")
    lost.bonuses.append((5, 0))
    fake.market.sessions[lost.id] = lost
    control.resume(driver.campaign)
    driver.run_until(lambda: driver.campaign.peek().state == "finished", seconds=10)
    rewards = [("reward", 0, "paid"), ("reward", 30, "paid")]
    assert entries(driver) == [("bonus", 5, "paid")] * 2 + rewards
    assert audit(driver.context).findings == []


def resume_just_after_the_state_is_read(driver, monkeypatch, then=lambda: None):
    peek = Campaign.peek

    def peek_just_before_a_resume(campaign):
        row = peek(campaign)
        if inspect.stack()[1].function == "verified":
            monkeypatch.setattr(Campaign, "peek", peek)
            control.resume(driver.campaign)
            then()
        return row

    monkeypatch.setattr(Campaign, "peek", peek_just_before_a_resume)


def test_a_study_opens_after_a_resume_that_overtook_the_post_step(launch, fake, monkeypatch):
    driver = launch(recruiting=False)
    driver.run_until(lambda: driver.rows(tasks))
    control.pause(driver.campaign)

    def plan():
        assert driver.step("plan")

    resume_just_after_the_state_is_read(driver, monkeypatch, then=plan)
    assert driver.step("post")
    assert driver.campaign.peek().state == "running"
    driver.run_until(lambda: fake.market.fillable, seconds=10)


@pytest.mark.parametrize("granted", ["before the backup", "again after the restore"])
def test_a_bonus_that_does_not_show_yet_is_not_sent_again_after_a_restore(
    launch, fake, move_clock, granted
):
    driver = launch(budget={"answers": 10})
    session = Crowd(fake).send_one()
    driver.finish()

    def grant(cents):
        terms = driver.platform.terms
        payroll.grant_bonus(driver.campaign, terms, session.participant, cents, "Thanks")

    if granted == "before the backup":
        grant(9)
    backup, fake.faults = back_up(driver), Faults(bonus_delay=600)
    grant(9)
    assert driver.step("pay")
    go_on_from(driver, backup)
    grant(9)
    grant(7)
    assert driver.step("pay")
    assert session.paid == 39
    assert "restored" in " ".join(current_summary(driver.campaign)["attention"])
    fake.faults = Faults()
    move_clock(31 * 60)
    driver.finish()
    assert session.paid == 46
    assert entries(driver) == [("bonus", 7, "paid"), ("bonus", 9, "paid"), ("reward", 30, "paid")]


@pytest.mark.parametrize("answered", ["before", "before the next poll", "after"])
@pytest.mark.parametrize("grace", [0, 10])
def test_a_bonus_by_hand_does_not_shut_out_late_answers(launch, fake, grace, answered):
    driver = launch({"grace_minutes": grace}, budget={"money": 0.43})
    driver.platform.shortest_poll = 0
    (rater := PageRater((late := fake.take_place()).url)).start()
    fake.leave(late, "TIMED-OUT")
    driver.platform.close(None)
    if not grace:  # Somebody else gets the place, and the last of the money.
        driver.run_until(lambda: "lapsed" in {visit.state for visit in driver.rows(visits)})
        Crowd(fake).send_one()
        driver.finish()
    if answered == "before":
        rater.submit()
    late.bonuses.append((30, 0))
    repair(driver.context, audit(driver.context))
    if answered == "before the next poll":
        assert is_thanks(rater.submit())
    driver.platform.close(None)
    if answered == "after":
        assert is_thanks(rater.submit())
    driver.platform.page_alive()
    driver.finish()
    assert driver.campaign.peek().answers == (10 if grace else 20)
    assert late.paid == 30
    assert {each.kind for each in audit(driver.context).findings} <= {"over budget"}
    assert set(entries(driver)) == {("reward", 30, "paid")}
    assert not any("late" in note for note in current_summary(driver.campaign)["attention"])


def test_late_answers_are_used_if_a_poll_seats_their_author_while_they_wait(launch, fake):
    driver = launch({"grace_minutes": 0}, budget={"money": 0.43})
    driver.platform.shortest_poll = 0
    (rater := PageRater((late := fake.take_place()).url)).start()
    late.started -= 3 * 24 * 3600
    control.pause(driver.campaign)
    driver.run_until(lambda: not driver.campaign.peek().reserved)
    control.resume(driver.campaign)
    driver.run_until(lambda: [task for task in driver.rows(tasks) if task.state == "open"])
    rater.submit()
    fake.complete(late)
    driver.finish()
    assert (driver.campaign.peek().answers, late.paid) == (10, 30)


def test_a_restored_ledger_reads_no_books_until_a_bonus_that_it_lacks_shows(
    launch, fake, move_clock
):
    driver = launch(budget={"money": 1.50}, tasks_per_round=1)
    session = Crowd(fake).send_one()
    driver.run_until(lambda: entries(driver) == [("reward", 30, "paid")])
    backup, fake.faults = back_up(driver), Faults(bonus_delay=600)
    payroll.grant_bonus(driver.campaign, driver.platform.terms, session.participant, 9, "Thanks")
    assert driver.step("pay")
    go_on_from(driver, backup)
    with pytest.raises(WaitError, match=r"Wait up to \d+ min"):
        audit(driver.context)
    move_clock(11 * 60)
    repair(driver.context, audit(driver.context))
    assert ("bonus", 9, "paid") in entries(driver)


def test_a_resume_that_overtakes_the_post_step_offers_nothing_before_the_books(launch, monkeypatch):
    driver = launch(recruiting=False)
    driver.run_until(lambda: driver.rows(tasks))
    control.pause(driver.campaign)
    with driver.campaign.write() as connection:
        queue.request_books_check(connection, driver.campaign)
    resume_just_after_the_state_is_read(driver, monkeypatch)
    assert driver.step("post")
    assert {task.state for task in driver.rows(tasks)} == {"planned"}
    driver.run_until(lambda: driver.rows(tasks)[0].state == "open", seconds=10)
