"""A process that is frozen in mid-write on PostgreSQL, with the limit of silence cut short."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import event, select, text

from pairgauge.campaign.ledger import postgres as transactions
from pairgauge.campaign.ledger.database import Ledger, ledger_url
from pairgauge.campaign.ledger.tables import media, rate_limits
from pairgauge.campaign.records import control, queue
from tests.support.campaigns import Driver, write_campaign
from tests.support.services import wait_until

SILENT = 0.8
LOCK = text("SELECT pg_advisory_xact_lock(1)")
WRITER = f"""
import os, signal, threading, time
from sqlalchemy import text
from sqlalchemy.exc import OperationalError
from pairgauge.campaign.ledger import postgres
from pairgauge.campaign.ledger.database import Ledger, ledger_url

postgres.SILENT_SECONDS = {SILENT}
ledger, lock = Ledger(ledger_url(None)), text("{LOCK}")

def wait_for_the_lock():
    with ledger.write(lock):
        pass

def rows():
    yield from [()] * 100
    os.kill(os.getpid(), signal.SIGSTOP)

def between_statements(connection):
    os.kill(os.getpid(), signal.SIGSTOP)

def within_a_batch(connection):
    connection.connection.cursor().executemany("SELECT 1", rows())

def with_threads_waiting(connection):
    for _ in range(8):
        threading.Thread(target=wait_for_the_lock, daemon=True).start()
    time.sleep(0.3)
    os.kill(os.getpid(), signal.SIGSTOP)

try:
    with ledger.write(lock) as connection:
        connection.execute(text("INSERT INTO rate_limits VALUES ('frozen', 0)"))
        globals()[input()](connection)
except OperationalError:
    print("cut off")
"""


@pytest.fixture
def ledger(postgres, monkeypatch):
    monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", postgres.new_database())
    ledger = Ledger(ledger_url(None))
    monkeypatch.setattr(transactions, "SILENT_SECONDS", SILENT)
    yield ledger
    ledger.close()


@contextmanager
def frozen(where):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", WRITER], text=True, **pipes) as process:
        try:
            print(where, file=process.stdin, flush=True)
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            yield process
        finally:
            process.kill()


def test_a_frozen_writer_is_cut_off_within_a_lease():
    # Its waiters' own leases were last renewed up to a quarter of one ago.
    assert transactions.SILENT_SECONDS * 1.25 < queue.LEASE_SECONDS * 0.75


@pytest.mark.parametrize("where", ["between_statements", "within_a_batch", "with_threads_waiting"])
def test_others_write_past_a_frozen_process_and_it_commits_nothing(ledger, where):
    with frozen(where) as process:
        began = time.monotonic()
        with ledger.write(LOCK):
            assert time.monotonic() - began < 4 * SILENT
        process.send_signal(signal.SIGCONT)
        said = process.communicate(timeout=30)[0]
    assert said == "cut off\n" or where == "within_a_batch"  # That one bypasses SQLAlchemy.
    with ledger.read() as connection:
        assert connection.execute(select(rate_limits)).all() == []


def test_a_slow_writer_its_waiter_and_a_slow_reader_all_survive(ledger):
    def wait_and_count():
        with ledger.write(LOCK) as connection:
            return len(connection.execute(select(rate_limits)).all())

    with ThreadPoolExecutor() as pool, ledger.read() as reader:
        assert reader.execute(select(rate_limits)).all() == []
        with ledger.write(LOCK) as writer:
            waiter = pool.submit(wait_and_count)
            time.sleep(2 * SILENT)
            writer.execute(rate_limits.insert().values(account="slow", free_at=0))
        assert waiter.result() == 1
        assert reader.execute(select(rate_limits)).all() == []


def test_a_campaigns_writers_wait_for_it_in_short_turns(ledger):
    campaign = Driver(write_campaign(".")).campaign
    attempts = []
    with ThreadPoolExecutor() as pool, campaign.write() as holder:
        event.listen(holder.engine, "rollback", attempts.append)
        waiter = pool.submit(control.pause, campaign)
        wait_until(lambda: len(attempts) > 1, seconds=10)
    waiter.result()
    assert campaign.peek().state == "paused"


def test_storing_media_is_allowed_a_long_silence(ledger):
    campaign = Driver(write_campaign(".")).campaign
    with campaign.write() as connection:
        connection.execute(
            media.insert(), {"campaign_id": campaign.id, "name": "a", "content": b""}
        )
        assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "10min"
    with campaign.write() as connection:
        assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "800ms"
