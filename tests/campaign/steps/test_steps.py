import re

import pytest
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from pairgauge.campaign.ledger.tables import steps
from pairgauge.campaign.platform import DeclinedError, PlatformError, RefusedError, WaitError
from pairgauge.campaign.records import queue
from pairgauge.campaign.records.queue import Lease, LeaseLostError
from pairgauge.campaign.views.status import current_summary
from tests.support.campaigns import Driver, write_campaign


@pytest.fixture
def driver(any_database):
    return Driver(write_campaign(".", estimator="tri-exp"))


def due(driver):
    with driver.ledger.read() as connection:
        return queue.due(connection)


def claim(driver):
    return Lease.claim(driver.campaign, due(driver)[0])


def settle(lease, outcome):
    with lease.write() as connection:
        lease.settle(connection, dict.fromkeys(lease.subjects, outcome))


def test_a_step_is_claimed_once(driver):
    [batch] = due(driver)
    assert Lease.claim(driver.campaign, batch).subjects == [0]
    assert Lease.claim(driver.campaign, batch).subjects == []


def test_a_step_whose_lease_ran_out_cannot_commit_late(driver, move_clock):
    stale = claim(driver)
    move_clock(queue.LEASE_SECONDS + 1)
    fresh = claim(driver)
    with pytest.raises(LeaseLostError):
        settle(stale, None)
    settle(fresh, None)
    assert due(driver) == []


def test_a_renewed_lease_is_kept(driver, move_clock):
    lease = claim(driver)
    for _ in range(3):
        move_clock(queue.LEASE_SECONDS * 0.75)
        lease.renew()
    assert due(driver) == []


@pytest.mark.parametrize("outcome", [None, 30.0])
def test_a_step_woken_while_it_runs_is_run_again(driver, outcome):
    lease = claim(driver)
    with driver.campaign.write() as connection:
        queue.wake(connection, driver.campaign, "plan")
    settle(lease, outcome)
    assert [batch.kind for batch in due(driver)] == ["plan"]


def test_two_dispatchers_send_a_step_once_and_again_if_it_is_lost(driver, move_clock):
    assert len(queue.dispatch(driver.ledger)) == 1
    assert queue.dispatch(driver.ledger) == []
    move_clock(queue.LEASE_SECONDS + 1)
    assert len(queue.dispatch(driver.ledger)) == 1


def test_an_outage_of_any_length_is_shown_and_work_resumes_within_15_seconds(driver, move_clock):
    outages = [
        PlatformError("It is down."),
        DeclinedError("It is down."),
        OperationalError("SELECT 1", None, Exception("It is down.")),
    ]
    for error in outages:
        for attempt in range(queue.MAX_ATTEMPTS + 1):
            settle(claim(driver), error)
            # The first waits are so short that a busy machine outlasts them.
            assert attempt < 5 or due(driver) == []
            move_clock(15)
        summary = current_summary(driver.campaign)
        assert (summary["queue"]["failing"], summary["queue"]["parked"]) == (1, 0)
        assert re.fullmatch(
            r"Nothing more can be planned, .* plan step is being retried: .*It is down.",
            summary["attention"][0],
        )

    claim(driver)  # One death after the outage is not taken for ten.
    move_clock(queue.LEASE_SECONDS + 1)
    driver.step()
    assert driver.campaign.peek().places > 0


def test_a_step_with_a_bug_is_parked_shown_and_retried(driver, move_clock):
    for _ in range(queue.MAX_ATTEMPTS):
        settle(claim(driver), KeyError("reward"))
        move_clock(queue.LONGEST_BACKOFF)
    assert due(driver) == []
    summary = current_summary(driver.campaign)
    assert summary["queue"]["parked"] == 1
    assert "parked" in summary["attention"][0]
    assert "KeyError: 'reward'" in summary["attention"][0]

    with driver.campaign.write() as connection:
        assert queue.retry(connection, driver.campaign) == 1
    driver.step()
    assert current_summary(driver.campaign)["attention"] == []


def test_a_refusal_parks_at_once_and_is_tried_again_within_the_hour(driver, move_clock):
    settle(claim(driver), RefusedError("No."))
    move_clock(queue.PARKED_SECONDS - 60)
    assert due(driver) == []
    move_clock(61)
    assert driver.step("plan")
    assert current_summary(driver.campaign)["queue"]["parked"] == 0


def test_waiting_for_funds_never_parks(driver, move_clock):
    for _ in range(3 * queue.MAX_ATTEMPTS):
        settle(claim(driver), WaitError("Add funds."))
        move_clock(queue.LONGEST_BACKOFF)
    assert current_summary(driver.campaign)["queue"]["parked"] == 0


def test_a_step_that_kills_its_process_every_time_is_named_and_slowed(driver, move_clock):
    for _ in range(queue.MAX_ATTEMPTS):
        claim(driver)
        move_clock(queue.LEASE_SECONDS + 1)
    driver.step()
    with driver.ledger.read() as connection:
        step = connection.execute(select(steps)).one()
    assert "dies" in step.error
    assert due(driver) == []
    move_clock(queue.LONGEST_BACKOFF)
    driver.step()
    assert driver.campaign.peek().places > 0


def test_a_clock_set_back_strands_no_step(driver, move_clock):
    claim(driver)
    move_clock(-86_400)
    assert driver.step("plan")
    assert driver.campaign.peek().places > 0
