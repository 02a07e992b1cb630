"""The loop dies after each commit and each platform call in turn, and is started again.

Two sorts are passed over, since dying after them leaves all as an earlier death did: a call that
only reads, and a commit that brings the ledger back to how it was, apart from times and leases'
tokens, with no other call since.
"""

import copy
import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager, nullcontext
from unittest import mock

import httpx
import pytest

from pairgauge.campaign.ledger.database import Ledger
from pairgauge.campaign.records import queue
from pairgauge.campaign.steps.executor import Executor
from pairgauge.campaign.throttle import Throttle
from pairgauge_tasks.hosting import host_page
from pairgauge_tasks.mturk.wire import Wire
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import Driver
from tests.support.sabotage import without
from tests.support.venues import VENUES

ONE_TASK = {"n_items": 4, "budget": {"answers": 5}}


class Crash(BaseException):
    pass


def without_chance(column, value):
    """Of a time or a lease, only whether it is set."""
    return bool(value) if column == "lease" or isinstance(value, float) else value


class Fuse:
    """Once it has blown, the process is dead: nothing more is committed or sent."""

    def __init__(self, events, file):
        self.left, self.seen = events, set()
        self.database = sqlite3.connect(file, check_same_thread=False)
        tables = self.database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
        self.tables = [name for (name,) in tables]

    def close(self):
        self.database.close()

    def is_new_ledger(self):
        """Whether it holds anything that it has not held since the last call."""
        contents = []
        for table in self.tables:
            rows = self.database.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in rows.description]
            contents += [(table, *map(without_chance, names, row)) for row in rows]
        before = len(self.seen)
        self.seen.add(tuple(contents))
        return len(self.seen) > before

    def is_change(self, reads):
        if not reads:
            self.seen.clear()
        return not reads

    @contextmanager
    def guarding(self, counts):
        self._check()
        try:
            yield
        finally:
            self.left -= counts()
            self._check()

    @contextmanager
    def armed(self, ledger):
        write = ledger.write

        @contextmanager
        def fused_write(lock=None):
            with self.guarding(self.is_new_ledger), write(lock) as connection:
                yield connection

        def fused(owner, name, reads):
            call = getattr(owner, name)

            def fused_call(*arguments, **options):
                with self.guarding(lambda: self.is_change(reads(arguments[1]))):
                    return call(*arguments, **options)

            return mock.patch.object(owner, name, fused_call)

        with (
            mock.patch.object(ledger, "write", fused_write),
            fused(Wire, "send", lambda name: name.startswith(("get", "list"))),
            fused(httpx.Client, "send", lambda request: request.method == "GET"),
        ):
            yield

    def _check(self):
        if self.left <= 0:
            raise Crash


def drive(driver, venue, wait, armed=nullcontext):
    deadline = time.monotonic() + 60
    while driver.campaign.peek().state != "finished":
        assert time.monotonic() < deadline, "the campaign is stuck"
        with armed(driver.ledger):
            ran = driver.step()
        if not ran:
            venue.send_rater(driver.campaign)
            wait(0.3)


def survives_every_crash(kind, folder, wait):
    """Gives the number of boundaries."""
    for boundary in range(1, 200):
        with ExitStack() as stack:
            venue = VENUES[kind](folder / str(boundary), stack, **ONE_TASK)
            heir = copy.copy(doomed := Driver(venue.path))
            heir.ledger = Ledger(doomed.ledger.url)
            heir.executor = Executor(heir.ledger, platform_type)
            fuse = stack.enter_context(closing(Fuse(boundary, doomed.ledger.file)))
            for driver in (doomed, heir):
                stack.callback(driver.ledger.close)
            if page := host_page(heir.campaign):
                stack.enter_context(page)
            try:
                drive(doomed, venue, wait, fuse.armed)
            except Crash:
                with heir.campaign.write() as connection:
                    queue.break_leases(connection, heir.campaign)
                with mock.patch.object(queue, "LEASE_SECONDS", 2):
                    drive(heir, venue, wait)
                assert venue.check(heir.campaign) == 1, "work was bought twice"
                assert heir.campaign.peek().answers == 5
            else:
                return boundary - 1
    raise AssertionError("one task should not take this many commits and calls")


@pytest.fixture(autouse=True)
def no_result_files_or_rate_limit(monkeypatch):
    """They take most of the time, and change nothing that a restart depends on."""
    monkeypatch.setattr(Throttle, "wait", lambda _: None)
    monkeypatch.setattr("pairgauge.campaign.views.export.export", lambda *_, **__: None)


@pytest.mark.parametrize("kind", VENUES)
def test_a_crash_at_any_boundary_loses_nothing(kind, tmp_path, move_clock):
    assert survives_every_crash(kind, tmp_path, move_clock) >= 12


def test_the_check_fails_without_the_request_token(tmp_path, move_clock):
    with without("stable token"), pytest.raises(AssertionError, match="bought twice"):
        survives_every_crash("mturk", tmp_path, move_clock)


def test_the_check_fails_without_the_reservation(tmp_path):
    def committed_while_payments_lag(folder):
        with ExitStack() as stack:
            venue = VENUES["mturk"](folder, stack, budget={"money": 2.10})
            driver = Driver(venue.path)
            for _ in range(20):
                driver.step("plan", "post", "collect")
            return venue.committed()

    assert committed_while_payments_lag(tmp_path / "whole") <= 210
    with without("reservation"):
        assert committed_while_payments_lag(tmp_path / "broken") > 210
