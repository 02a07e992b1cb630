import sqlite3
import stat
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import IntegrityError

from pairgauge.campaign.ledger import participation, platforms, standings, visits
from pairgauge.campaign.ledger.database import Ledger, ledger_url
from pairgauge.campaign.ledger.schema import metadata
from pairgauge.campaign.records import budget, tasks
from pairgauge.campaign.throttle import Throttle
from tests.support.campaigns import Driver, write_campaign
from tests.support.command_line import pairgauge

pytestmark = pytest.mark.usefixtures("any_database")


def test_the_migrations_build_the_tables_that_the_code_expects():
    others = {participation.trials, platforms.page_state.table, standings.standings, visits.visits}
    assert others <= set(metadata.tables.values())
    with Ledger(ledger_url(Path("out"))).read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_the_database_itself_refuses_an_overspend():
    campaign = Driver(write_campaign(".", budget={"money": 1})).campaign
    with pytest.raises(IntegrityError), campaign.write() as connection:
        budget.reserve(connection, campaign, 101)


def test_racing_writers_fill_the_budget_exactly():
    path = write_campaign(".", budget={"money": 7.20})
    drivers = [Driver(path) for _ in range(4)]

    def open_tasks(context):
        for _ in range(10):
            with context.campaign.write() as connection:
                if tasks.affordable(connection, context.campaign, context.platform.terms, 1):
                    tasks.create(
                        connection, context.campaign, context.platform.terms, [[(0, 1)]], 1
                    )

    threads = [threading.Thread(target=open_tasks, args=[d.context]) for d in drivers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    totals = drivers[0].campaign.peek()
    assert (totals.reserved, totals.places) == (720, 20)


def test_one_rate_limit_holds_across_ledger_connections():
    times = []

    def call(throttle):
        for _ in range(15):
            throttle.wait()
            times.append(time.monotonic())

    throttles = [Throttle(Ledger(ledger_url(Path("out"))), "account", 50) for _ in range(3)]
    threads = [threading.Thread(target=call, args=[throttle]) for throttle in throttles]
    began = time.monotonic()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert max(times) - began >= 0.95 * 44 / 50


@pytest.mark.parametrize("any_database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("command", ["run", "status", "export"])
def test_a_ledger_from_a_newer_version_is_refused_untouched(command):
    path = write_campaign(".")
    Driver(path, "out").ledger.close()
    file = Path("out/ledger.sqlite")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '99'")
    before = file.read_bytes()
    assert "format 99, from a newer" in pairgauge(command, path, "--out", "out", expect=2).errors
    assert file.read_bytes() == before


@pytest.mark.parametrize("any_database", ["sqlite"], indirect=True)
def test_an_old_sqlite_is_named_before_a_ledger_is_made(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    errors = pairgauge("run", write_campaign("."), expect=1).errors
    assert "has SQLite 3.34.1, and pairgauge needs 3.35" in errors
    assert not Path("runs").exists()


@pytest.mark.parametrize("any_database", ["sqlite"], indirect=True)
def test_only_its_owner_can_read_an_embedded_ledger():
    ledger = Ledger(ledger_url(Path("out")))
    assert stat.S_IMODE(ledger.file.stat().st_mode) == 0o600


@pytest.mark.parametrize("any_database", ["sqlite"], indirect=True)
def test_a_commit_waits_for_the_disk():
    """Tests in other folders turn this off."""
    full = 2
    with Ledger(ledger_url(Path("out"))).write() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == full
