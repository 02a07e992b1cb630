"""Batches that run two at a time keep to the platform's limit, and heed Ctrl-C."""

import signal
import threading
from contextlib import ExitStack
from functools import partial

import pytest

from pairgauge.campaign.ledger.tables import tasks
from pairgauge.campaign.records import queue
from pairgauge_tasks.mturk.platform import MTurk
from pairgauge_workers.step_loop import StepLoop
from tests.support.campaigns import Driver, write_campaign
from tests.support.sandbox import check_books

CONCURRENCY = 2


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(queue, "BATCH_SIZE", 3)
    settings = {"estimator": "bl-random", "mode": "offline", "tasks_per_round": 10}
    platform = {"kind": "sandbox", "concurrency": CONCURRENCY}
    driver = Driver(write_campaign(".", platform=platform, **settings))
    driver.step("plan")
    return driver


def run_due(driver):
    with driver.ledger.read() as connection:
        batches = queue.due(connection)
    driver.executor.run_all([batch for batch in batches if batch.kind == batches[0].kind])


def test_ctrl_c_starts_no_further_call_and_those_that_are_out_are_recorded(driver, monkeypatch):
    post, calls, all_out = driver.platform.post, [], threading.Barrier(CONCURRENCY, timeout=30)

    def interrupted(task):
        calls.append(task)
        if all_out.wait() == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        driver.context.halted.wait(30)
        return post(task)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patch, ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGINT, before)
        patch.setattr(driver.platform, "post", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run_due(driver)
    with driver.ledger.read() as connection:
        assert driver.campaign.count(connection, tasks, tasks.c.state == "open") == len(calls)
    assert len(calls) == CONCURRENCY
    for _ in range(3):
        run_due(driver)
    driver.finish()
    assert len(check_books(driver.campaign).hits) == 10


def test_the_first_tasks_of_a_large_round_are_paid_while_the_rest_go_out(driver, monkeypatch):
    calls = []

    def noted(name, call, platform, subject):
        calls.append(name)
        return call(platform, subject)

    for name in ("post", "pay"):
        spy = partial(noted, name, getattr(MTurk, name))
        monkeypatch.setattr(MTurk, name, lambda *given, spy=spy: spy(*given))
    monkeypatch.setattr(queue, "BATCH_SIZE", 1)
    StepLoop(driver.campaign).run_until(lambda summary: calls.count("pay") == 10)
    assert "post" in calls[calls.index("pay") :]
    check_books(driver.campaign)
