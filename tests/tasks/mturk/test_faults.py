"""Whole campaigns under each seeded fault, judged by the sandbox's own books."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from pairgauge.campaign.ledger import tables
from pairgauge.campaign.records import control, queue
from pairgauge_tasks.mturk.client import Client
from pairgauge_tasks.mturk.platform import MTurk
from pairgauge_tasks.sandbox import server
from tests.support.sandbox import check_books, rows, start

WITH_BONUS = {"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.05}


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(queue, "LONGEST_BACKOFF", 0.2)
    monkeypatch.setattr(Client.retrying.retry, "sleep", lambda _: None)


@pytest.fixture
def errors(monkeypatch):
    """How often the sandbox gave each error."""
    seen, dispatch = Counter(), server.dispatch

    def watched(*arguments):
        outcome = dispatch(*arguments)
        if outcome.status != 200:
            seen[outcome.body.get("TurkErrorCode", outcome.body["__type"]).rpartition(".")[2]] += 1
        return outcome

    monkeypatch.setattr(server, "dispatch", watched)
    return seen


def survive(folder, faults, **settings):
    driver = start(folder, {"faults": faults}, pay=WITH_BONUS, **settings)
    driver.finish()
    check_books(driver.campaign)
    return driver


def failing_steps(driver):
    with driver.ledger.read() as connection:
        return [error for error in connection.scalars(select(tables.steps.c.error)) if error]


@pytest.mark.parametrize(
    ("faults", "error"),
    [
        ({"throttling": 0.25}, "ThrottlingException"),
        ({"server_errors": 0.25}, "ServiceFault"),
        ({"lost_replies": 0.3}, "GatewayTimeout"),
        ({"lost_replies": 0.3, "expired_tokens": 1}, "GatewayTimeout"),
        ({"funds": 1, "top_up_seconds": 0.3}, "InsufficientFunds"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_failing_calls_change_nothing_in_the_end(tmp_path, errors, faults, error):
    totals = survive(tmp_path, faults, tasks_per_round=5).campaign.peek()
    assert (totals.answers, totals.spent) == (50, 5 * 42)
    assert errors[error]


def test_the_books_show_duplicates_once_reconciling_is_taken_out(tmp_path, monkeypatch):
    monkeypatch.setattr(MTurk, "_search", lambda *_: None)
    with pytest.raises(AssertionError, match="posted twice"):
        survive(
            tmp_path,
            {"lost_replies": 0.3, "expired_tokens": 1},
            budget={"answers": 300},
            tasks_per_round=30,
        )


def test_work_and_bonuses_wait_until_the_service_knows_of_them(tmp_path, errors, skip_ahead):
    crowd = {"faults": {"visibility_seconds": 100}}
    driver = start(tmp_path, crowd, pay=WITH_BONUS, tasks_per_round=5)
    driver.run_until(lambda: driver.step("collect"))
    assert (driver.campaign.peek().answers, driver.platform.books()) == (0, [])
    skip_ahead(100)
    driver.run_until(lambda: errors["AssignmentDoesNotExist"])
    skip_ahead(100)
    driver.finish()
    assert len(check_books(driver.campaign).bonuses) == 5


def test_stop_works_after_funds_ran_out_in_mid_launch(tmp_path):
    driver = start(tmp_path, {"faults": {"funds": 1, "top_up_seconds": 9999}}, tasks_per_round=5)
    driver.run_until(lambda: failing_steps(driver))
    assert all("out of funds" in error for error in failing_steps(driver))
    control.stop(driver.campaign)
    driver.finish()
    assert len(check_books(driver.campaign).hits) == 2


def test_work_submitted_after_expiry_is_collected_and_paid(tmp_path):
    driver = survive(tmp_path, {"late_work": 1}, tasks_per_round=5)
    late = "SELECT submitted > expires FROM assignments JOIN hits ON hits.number = hit"
    assert rows(driver, late) == [(1,)] * 5


def test_an_assignment_id_that_changed_hands_pays_whoever_finished(tmp_path):
    driver = survive(tmp_path, {"reassigned": 0.6})
    assert rows(driver, "SELECT id FROM assignments GROUP BY id HAVING count(DISTINCT worker) > 1")
    finishers = rows(driver, "SELECT id, worker FROM assignments WHERE status = 'Approved'")
    assert set(rows(driver, "SELECT assignment, worker FROM bonuses")) == set(finishers)


@pytest.mark.parametrize("fault", ["malformed_answers", "empty_answers"])
def test_unreadable_work_is_kept_as_it_came_and_paid(tmp_path, fault):
    driver = survive(tmp_path, {fault: 0.5}, budget={"answers": 100})
    with driver.ledger.read() as connection:
        kept = connection.execute(select(tables.submissions)).all()
    unreadable = sum(row.problem is not None for row in kept)
    assert 0 < unreadable < len(kept) == 10
    assert driver.campaign.peek().answers == 10 * (10 - unreadable)
    sent = dict(rows(driver, "SELECT id, answer FROM assignments"))
    assert {row.external_id: row.raw.decode() for row in kept} == sent


def test_slow_calls_overlap(tmp_path, monkeypatch):
    driver = survive(tmp_path, {"latency_seconds": 0.05}, tasks_per_round=5)
    sleep, waiting, most = server.asyncio.sleep, [], []

    async def counted(seconds):
        if seconds != 0.05:
            return await sleep(seconds)
        waiting.append(seconds)
        most.append(len(waiting))
        await sleep(0.5)
        return waiting.pop()

    monkeypatch.setattr(server.asyncio, "sleep", counted)
    with ThreadPoolExecutor(driver.platform.concurrency) as pool:
        list(pool.map(driver.platform.client.call, ["get_account_balance"] * 8))
    assert len(most) == 8
    assert max(most) > 1


def test_every_fault_at_once(tmp_path):
    chances = ["throttling", "server_errors", "lost_replies", "malformed_answers", "empty_answers"]
    faults = dict.fromkeys([*chances, "late_work", "reassigned"], 0.1)
    faults |= {"expired_tokens": 0.5, "visibility_seconds": 0.2, "funds": 4, "top_up_seconds": 0.2}
    settings = {"budget": {"money": 15}, "raters_per_pair": 3, "tasks_per_round": 12}
    assert survive(tmp_path, faults, **settings).campaign.peek().spent > 1500 - 3 * 42
