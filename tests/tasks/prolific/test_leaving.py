"""Participants who return their submission, or never finish it."""

import pytest

from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.records import control
from pairgauge.campaign.views.audit import audit
from tests.support.campaigns import read_rows
from tests.support.page import PageRater, is_thanks
from tests.support.prolific import Crowd, the_study, to_the_end

THREE_DAYS = 3 * 24 * 3600


def at_work(fake):
    """Somebody who has pressed Start."""
    session = fake.take_place()
    rater = PageRater(session.url)
    rater.start()
    return session, rater


def finish(driver):
    driver.run_until(lambda: driver.campaign.peek().state == "finished", seconds=30)


@pytest.mark.parametrize("collected", [False, True])
def test_returned_work_is_paid_for_but_its_answers_are_not_used(launch, fake, collected):
    driver, crowd = launch(), Crowd(fake, rate=lambda a, b: 3)
    leaver = Crowd(fake, rate=lambda a, b: 9).send_one()
    crowd.send_one()
    while collected and driver.campaign.peek().answers < 20:
        driver.step("collect")
    fake.leave(leaver, "RETURNED")
    finish(driver)
    assert [float(row["rating"]) for row in read_rows(driver.out / "answers.csv")] == [3] * 10
    assert (leaver.status, leaver.paid) == ("RETURNED", 30)
    assert not fake.market.fillable
    assert not audit(driver.context).findings


def test_a_return_after_the_end_rewrites_the_results(launch, fake):
    driver = launch()
    session, rater = at_work(fake)
    assert is_thanks(rater.submit())
    Crowd(fake).send_one()
    session.started -= THREE_DAYS
    control.stop(driver.campaign)
    finish(driver)
    assert len(read_rows(driver.out / "answers.csv")) == 20
    fake.leave(session, "RETURNED")
    audit(driver.context)
    finish(driver)
    assert len(read_rows(driver.out / "answers.csv")) == 10


@pytest.mark.parametrize("replaced", [True, False])
def test_the_campaign_goes_on_past_somebody_who_is_never_timed_out(launch, fake, replaced):
    fake.market.replaces_overdue = replaced
    driver = launch()
    session, _ = at_work(fake)
    session.started -= THREE_DAYS
    to_the_end(driver, Crowd(fake))
    assert (driver.campaign.peek().answers, session.paid) == (20, 0)


def test_a_stop_does_not_wait_for_somebody_who_is_overdue(launch, fake):
    driver = launch()
    session, _ = at_work(fake)
    session.started -= THREE_DAYS
    control.stop(driver.campaign)
    finish(driver)
    assert (driver.campaign.peek().spent, the_study(fake)["status"]) == (0, "COMPLETED")


def test_an_overdue_person_keeps_their_reservation_for_the_grace_period(launch, fake):
    driver = launch()
    session, rater = at_work(fake)
    session.started -= 60 * the_study(fake)["maximum_allowed_time"] + 5
    control.stop(driver.campaign)
    driver.run_until(lambda: driver.campaign.peek().reserved == 43)
    assert is_thanks(rater.submit())
    fake.complete(session)
    finish(driver)
    assert (session.status, session.paid) == ("APPROVED", 30)


@pytest.mark.parametrize("ended", [False, True])
def test_work_that_comes_after_the_grace_period_is_kept_and_paid(launch, fake, ended):
    driver = launch({"grace_minutes": 0})
    session, rater = at_work(fake)
    fake.leave(session, "TIMED-OUT")
    driver.run_until(lambda: driver.rows(visits)[0].state == "lapsed")
    if ended:
        control.stop(driver.campaign)
        finish(driver)
    assert is_thanks(rater.submit())
    driver.run_until(lambda: session.paid == 30)
    assert driver.campaign.peek().answers == 10


def test_somebody_who_may_yet_press_finish_is_not_also_sent_the_reward_as_a_bonus(launch, fake):
    driver = launch(pay={"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.10})
    session, rater = at_work(fake)
    assert is_thanks(rater.submit())
    session.started -= THREE_DAYS
    control.stop(driver.campaign)
    finish(driver)
    states = {row["kind"]: row["state"] for row in read_rows(driver.out / "payments.csv")}
    assert (states, session.paid) == ({"reward": "owed", "bonus": "paid"}, 10)


@pytest.mark.parametrize(("status", "ended"), [("RETURNED", False), ("REJECTED", True)])
def test_nothing_is_owed_for_no_answers_once_the_submission_is_undone(launch, fake, status, ended):
    driver = launch({"grace_minutes": 0, "overrun": 2})
    fake.complete(session := fake.take_place(), seconds=210)
    driver.run_until(lambda: driver.campaign.peek().spent)
    if ended:
        control.stop(driver.campaign)
        finish(driver)
    fake.leave(session, status)
    assert not audit(driver.context).to_hand_over
    assert driver.campaign.peek().spent == 0
    to_the_end(driver, Crowd(fake))
    assert driver.campaign.peek().answers == (0 if ended else 20)
    assert not audit(driver.context).findings
    assert not (driver.out / "unreadable.csv").exists()
