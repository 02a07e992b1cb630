"""Batches that run two at a time keep to the platform's limit, and heed Ctrl-C."""

import signal
import threading
from contextlib import ExitStack

import pytest

from pairgauge.campaign.ledger.tables import tasks
from pairgauge.campaign.records import queue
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
