"""A poll costs what is new or open, and misses nothing."""

import random
import time
from email.utils import formatdate
from functools import partial

import pytest

from pairgauge.campaign.ledger import tables
from pairgauge.campaign.platform import DeclinedError
from pairgauge.campaign.records import control
from pairgauge.campaign.throttle import Throttle
from pairgauge_tasks.prolific.client import Client
from pairgauge_tasks.prolific.register import Register
from pairgauge_tasks.prolific.replies import Study
from pairgauge_tasks.prolific.submissions import Submissions
from tests.support.instructions import counting_instructions
from tests.support.prolific import Crowd, the_study
from tests.support.prolific_market import Session, new_id

PAGE_SIZE = 4
NEXT_STATES = {
    "ACTIVE": ["AWAITING REVIEW", "AWAITING REVIEW", "RETURNED", "TIMED-OUT"],
    "AWAITING REVIEW": ["APPROVED", "APPROVED", "REJECTED", "RETURNED"],
    "TIMED-OUT": ["AWAITING REVIEW", "APPROVED", "RETURNED"],
    "REJECTED": ["APPROVED", "AWAITING REVIEW"],
    "RETURNED": ["AWAITING REVIEW"],
    "APPROVED": ["APPROVED"],
}


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr("pairgauge_tasks.prolific.client.PAGE_SIZE", PAGE_SIZE)


def add(fake, status, visible_at=0):
    session = Session(the_study(fake), new_id(), visible_at, status=status)
    fake.market.sessions[session.id] = session
    return session


def test_a_poll_does_not_read_the_work_that_is_over(launch, fake, monkeypatch):
    monkeypatch.setattr(Throttle, "wait", lambda _: None)  # Its writes follow the clock.
    with counting_instructions() as instructions:
        settings = {"budget": {"answers": 1000}, "mode": "offline", "tasks_per_round": 1}
        driver, crowd = launch({"poll_seconds": 0.001}, **settings), Crowd(fake)

        def cost_after(tasks):
            for _ in range(tasks):
                add(fake, "RETURNED")
                session = crowd.send_one()
                driver.run_until(lambda paid=session: paid.paid and fake.market.fillable)
            driver.run_until(lambda: [t.state for t in driver.rows(tables.tasks)][-2] == "done")
            costs = []
            for _ in range(4):
                time.sleep(driver.platform.shortest_poll)
                calls, began = len(fake.calls), next(instructions)
                driver.platform.close(None)
                costs.append((len(fake.calls) - calls, next(instructions) - began))
            return min(costs)  # The others may have had work to catch up on.

        (early_calls, early_work), (late_calls, late_work) = cost_after(3), cost_after(4)
    assert 0 < late_calls <= early_calls
    assert late_work - early_work < 8  # Not one instruction for each further submission.


def test_a_poll_shows_every_submission_as_it_stands(launch, fake):
    driver, draw = launch(), random.Random(0)
    control.pause(driver.campaign)
    client = Client(driver.ledger, driver.platform.page_options)
    register = Register(Submissions(driver.campaign, client))
    study = client.get(Study, f"studies/{the_study(fake)['id']}/")
    sessions = [add(fake, draw.choice(["APPROVED", "TIMED-OUT", "RETURNED"])) for _ in range(13)]
    slow = add(fake, "ACTIVE", visible_at=float("inf"))
    reserved = add(fake, "RESERVED")
    sessions += [add(fake, "APPROVED") for _ in range(PAGE_SIZE)]
    register.poll([study])
    del fake.market.sessions[reserved.id]
    assert reserved.id not in register.poll([study])
    for turn in range(25):
        if turn == 10:  # It is listed late, behind newer ones.
            slow.visible_at = 0
            sessions.append(slow)
        sessions += [add(fake, "ACTIVE") for _ in range(draw.choice([0, 0, 0, 1, 1, 6]))]
        for session in draw.sample(sessions, 3):
            session.status = draw.choice(NEXT_STATES[session.status])
        found = {name: each.status for name, each in register.poll([study]).items()}
        assert found == {session.id: session.status for session in sessions}


@pytest.mark.parametrize("wait", ["30", "a date", "soon"])
def test_no_call_is_made_before_the_time_that_prolific_names(launch, fake, monkeypatch, wait):
    driver = launch(recruiting=False)
    client = Client(driver.ledger, driver.platform.page_options)
    header = formatdate(time.time() + 30, usegmt=True) if wait == "a date" else wait
    fake.outage, fake.error_headers = "throttled", {"Retry-After": header}
    fake.calls.clear()
    for _ in range(2):
        with pytest.raises(DeclinedError):
            client.call("GET", "workspaces/")
    assert len(fake.calls) == (2 if wait == "soon" else 1)
    fake.outage, monotonic = None, time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 31)
    assert client.call("GET", "workspaces/")


def test_a_debt_that_arises_behind_the_newest_page_is_given_up_at_the_next_poll(launch, fake):
    driver = launch({"grace_minutes": 0, "overrun": 2})
    fake.complete(session := fake.take_place(), seconds=210)
    while not driver.rows(tables.payments):
        driver.step("plan", "post", "collect")
    fake.leave(session, "RETURNED")
    for _ in range(PAGE_SIZE):
        add(fake, "TIMED-OUT")
    polled = partial(driver.platform._look, afresh=True)
    polled()  # The return is seen before the pay step has listed the reward as owed.
    driver.step("pay")
    assert driver.campaign.peek().spent
    polled()
    assert driver.campaign.peek().spent == 0
