import re

import pytest

from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.platforms import bonuses
from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.platform import Payment, PlatformError, RefusedError, WaitError
from pairgauge.campaign.records import control
from pairgauge.campaign.steps.executor import Executor
from pairgauge.campaign.throttle import Throttle
from pairgauge.campaign.views.audit import audit, repair
from pairgauge_tasks.platforms import platform_type
from pairgauge_tasks.prolific.payments import Payer
from pairgauge_tasks.prolific.stamps import Stamp
from tests.support.campaigns import read_rows
from tests.support.page import PageRater
from tests.support.prolific import Crowd, Faults
from tests.support.prolific_market import require

ONE_TASK = {"answers": 10}
PAY_CALL = "bulk-bonus-payments/.*/pay/"


def payment(session, kind="bonus", amount=125, token="t1"):
    return Payment(token, kind, amount, session.participant, session.id, "Thank you.")


def states(driver):
    return [(row["kind"], row["state"]) for row in read_rows(driver.out / "payments.csv")]


@pytest.fixture
def worked(launch, fake):
    """A platform, and a submission that awaits review."""
    driver = launch({"bonus_wait_minutes": 5})
    return driver, Crowd(fake).send_one()


def test_a_repeated_approval_is_a_success_and_pays_once(worked, fake):
    driver, session = worked
    fake.script.append(("submissions/.*/transition", "lost_reply"))
    with pytest.raises(PlatformError):
        driver.platform.pay(payment(session, "reward", 30))
    assert [driver.platform.pay(payment(session, "reward", 30)) for _ in "ab"] == ["paid"] * 2
    assert session.paid == 30


def test_pay_waits_until_prolific_has_seen_the_finish(launch, fake):
    driver, session = launch(), fake.take_place()
    PageRater(session.url).work()
    for kind in ("reward", "bonus"):
        with pytest.raises(WaitError):
            driver.platform.pay(payment(session, kind, 30, token=kind))
    fake.complete(session, code="WRONG")
    driver.run_until(lambda: session.status == "APPROVED")


def test_a_bonus_goes_in_pounds_and_arrives_in_pence_once(worked):
    driver, session = worked
    assert [driver.platform.pay(payment(session)) for _ in "ab"] == ["paid"] * 2
    assert session.paid == 125
    assert driver.platform.pay(payment(session, token="t2")) == "paid"
    assert session.paid == 250


def test_a_bonus_whose_reply_is_lost_is_never_sent_again(worked, fake):
    driver, session = worked
    fake.faults = Faults(bonus_delay=3600)
    fake.script.append((PAY_CALL, "lost_reply"))
    for _ in range(3):
        with pytest.raises(PlatformError):
            driver.platform.pay(payment(session))
    session.bonuses = [(amount, 0) for amount, _ in session.bonuses]
    assert driver.platform.pay(payment(session)) == "paid"
    assert session.paid == 125


def test_the_wait_for_a_bonus_runs_from_its_sending_after_a_sleep(
    worked, fake, move_clock, monkeypatch
):
    driver, session = worked
    fake.faults, enter = Faults(bonus_delay=60), Payer._enter
    monkeypatch.setattr(Payer, "_enter", lambda *given: [enter(*given), move_clock(3600)][0])
    for _ in range(2):
        with pytest.raises(WaitError):
            driver.platform.pay(payment(session))
    move_clock(60)
    assert driver.platform.pay(payment(session)) == "paid"


def test_a_bonus_that_never_shows_is_listed_as_owed(worked, fake):
    driver, session = worked
    fake.script.append((PAY_CALL, "server_error"))
    with pytest.raises(PlatformError):
        driver.platform.pay(payment(session))
    with driver.campaign.write() as connection:
        connection.execute(bonuses.update().values(sent_at=bonuses.c.sent_at - 301))
    assert driver.platform.pay(payment(session)) == "owed"
    assert session.paid == 0


@pytest.mark.parametrize(
    "fault",
    [
        (PAY_CALL, "throttled"),
        ("PATCH studies", "lost_reply"),
        ("submissions/bonus", "lost_reply"),
        ("GET sub", "server_error"),
    ],
)
def test_a_bonus_that_certainly_failed_is_sent_again(worked, fake, fault):
    driver, session = worked
    fake.script.append(fault)
    with pytest.raises(PlatformError):
        driver.platform.pay(payment(session))
    assert driver.platform.pay(payment(session)) == "paid"
    assert session.paid == 125


@pytest.mark.parametrize("calls_before", range(6))
def test_a_crash_while_waiting_for_any_call_still_ends_in_one_bonus(worked, calls_before):
    driver, session = worked
    calls = iter(range(calls_before))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Throttle, "wait", lambda _: next(calls))
        with pytest.raises(StopIteration):
            driver.platform.pay(payment(session))
    assert driver.platform.pay(payment(session)) == "paid"
    assert session.paid == 125


def test_a_restored_ledger_does_not_pay_a_bonus_again(worked):
    driver, session = worked
    driver.platform.pay(payment(session))
    with driver.campaign.write() as connection:
        connection.execute(bonuses.delete())
    assert driver.platform.pay(payment(session)) == "paid"
    assert session.paid == 125


def test_a_restart_holds_up_no_bonus(worked, fake):
    driver, session = worked
    fake.faults = Faults(bonus_delay=3600)
    for token in ("t1", "t2"):
        driver.executor = Executor(driver.ledger, platform_type)
        with pytest.raises(WaitError, match="does not show"):
            driver.platform.pay(payment(session, token=token))
    assert session.paid == 250
    assert re.fullmatch(r".*-1\) \[bonuses 250 at \d+\]", session.study["internal_name"])


def test_a_bonus_is_sent_even_if_the_study_cannot_be_renamed(worked, fake, monkeypatch):
    driver, session = worked
    monkeypatch.setattr(fake.market, "update", lambda *_: require(False, "That is fixed."))
    assert driver.platform.pay(payment(session)) == "paid"


def test_two_workers_never_send_bonuses_from_one_tally(worked, monkeypatch):
    driver, session = worked
    put_on_study = Stamp.put_on_study

    def overtaken(stamp):
        monkeypatch.setattr(Stamp, "put_on_study", put_on_study)
        assert driver.platform.pay(payment(session, amount=7, token="t2")) == "paid"
        put_on_study(stamp)

    monkeypatch.setattr(Stamp, "put_on_study", overtaken)
    with pytest.raises(PlatformError, match="Another process"):
        driver.platform.pay(payment(session))
    assert driver.platform.pay(payment(session)) == "paid"
    assert session.paid == 132


def test_a_bonus_that_costs_more_than_was_reserved_is_not_sent(worked, fake):
    driver, session = worked
    fake.market.fee *= 2
    with pytest.raises(RefusedError, match=r"2\.32 for a bonus of 1\.25"):
        driver.platform.pay(payment(session))
    assert session.paid == 0


def test_money_goes_only_to_the_person_who_did_the_work(worked):
    driver, session = worked
    due = payment(session, "reward", 30)
    session.participant = "somebody-else"
    assert driver.platform.pay(due) == "owed"
    assert session.paid == 0


def test_someone_who_finished_after_timing_out_is_paid_by_bonus(launch, fake):
    driver = launch(budget=ONE_TASK)
    fake.faults = Faults(late=1)
    session = Crowd(fake).send_one()
    driver.finish()
    assert (session.status, session.paid) == ("TIMED-OUT", 30)
    assert states(driver) == [("reward", "paid")]
    assert not fake.market.fillable


def test_a_code_without_answers_is_neither_approved_nor_rejected(launch, fake):
    driver = launch({"grace_minutes": 0}, budget=ONE_TASK)
    fake.faults = Faults(no_answers=1)
    session = Crowd(fake).send_one()
    driver.finish()
    assert session.status == "AWAITING REVIEW"
    assert states(driver) == [("reward", "owed")]
    assert "review it there" in driver.rows(tables.submissions)[0].problem


def test_work_that_the_audit_took_in_is_not_entered_again(launch, fake):
    driver = launch({"grace_minutes": 0})
    fake.faults = Faults(no_answers=1)
    Crowd(fake).send_one()
    repair(driver.context, audit(driver.context))
    driver.run_until(lambda: driver.rows(visits))
    control.stop(driver.campaign)
    driver.run_until(lambda: driver.campaign.peek().state == "finished", seconds=15)
    assert states(driver) == [("reward", "owed")]


def test_the_top_up_of_somebody_who_timed_out_goes_as_a_bonus(worked, fake):
    driver, session = worked
    fake.leave(session, "TIMED-OUT")
    assert driver.platform.pay(payment(session, "top-up", 5)) == "paid"
    assert session.paid == 5


def test_a_status_that_prolific_does_not_know_yet_is_waited_out(worked):
    driver, session = worked
    session.status = "UNKNOWN"
    with pytest.raises(WaitError):
        driver.platform.pay(payment(session, "reward", 30))


@pytest.mark.parametrize(("seconds", "top_up"), [(100, 0), (210, 5), (900, 10)])
def test_a_slow_median_leaves_an_adjustment_owed_and_sends_no_bonus(launch, fake, seconds, top_up):
    driver = launch({"overrun": 2}, budget=ONE_TASK)
    assert driver.campaign.peek().reserved == 43 + 15
    session = Crowd(fake).send_one(seconds=seconds)
    driver.finish()
    assert session.paid == 30
    owed = [row.amount for row in driver.rows(tables.payments) if row.state == "owed"]
    assert sum(owed) == top_up
    warned = any("beyond the reserved" in change.what for change in driver.rows(tables.changes))
    assert warned == (seconds == 900)
