import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from pairgauge_workers.commands.common import open_campaign
from tests.support.campaigns import Driver, read_rows, write_campaign
from tests.support.command_line import pairgauge
from tests.support.sandbox import check_books, outside, read_books

OUT = Path("runs/points")
PAY = {"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.05}


class Backups:
    """The commands that docs/deployment.md gives."""

    def __init__(self, request, url):
        self.url = url
        self.postgres = (
            None if url.database.endswith(".sqlite") else request.getfixturevalue("postgres")
        )

    def take(self):
        if self.postgres:
            self._run("pg_dump", "--format=custom", "--file=backup.dump")
        else:
            self._copy(self.url.database, "backup.sqlite")

    def restore(self):
        if self.postgres:
            self._run("pg_restore", "--clean", "--single-transaction", "backup.dump")
        else:
            self._copy("backup.sqlite", self.url.database)

    def _run(self, program, *arguments):
        database = f"--dbname={self.postgres.url(self.url.database)}"
        subprocess.run([self.postgres.programs / program, database, *arguments], check=True)

    def _copy(self, source, target):
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)


@pytest.fixture
def restored(request, any_database):
    """A campaign whose ledger has gone back to an early backup. The platform has gone on."""
    faults = {"expired_tokens": getattr(request, "param", 0)}
    crowd = {"replay": "ratings.csv", "faults": faults}
    path = write_campaign(".", estimator="tri-exp", pay=PAY, budget={"money": 5}, crowd=crowd)
    driver = Driver(path, OUT)
    driver.run_until(lambda: driver.campaign.peek().answers >= 30)
    backups = Backups(request, driver.ledger.url)
    backups.take()
    driver.run_until(lambda: driver.campaign.peek().answers >= 90)
    driver.ledger.close()
    backups.restore()
    return path


@pytest.mark.parametrize("restored", [1], indirect=True)
def test_after_a_restore_the_audit_finds_and_recovers_what_the_backup_lacks(restored):
    found = pairgauge("audit", restored, expect=1).output
    assert found.count("orphan:") == 6
    pairgauge("audit", restored, "--fix")
    assert open_campaign(restored, None).peek().answers == 90
    pairgauge("run", restored)
    assert len(check_books(open_campaign(restored, None)).hits) == 11
    assert "Differences: none" in pairgauge("audit", restored).output


def test_a_restored_ledger_that_just_runs_on_posts_and_pays_nothing_twice(restored):
    pairgauge("run", restored)
    assert len(check_books(open_campaign(restored, None)).hits) == 11
    assert len(read_rows(OUT / "answers.csv")) == 110


def test_money_sent_behind_the_ledgers_back_is_reported_and_left_to_a_person():
    path = write_campaign(".", estimator="tri-exp", budget={"answers": 20})
    pairgauge("run", path)
    work = read_books(OUT / "sandbox").assignments[0]
    with outside(OUT / "sandbox") as client:
        payee = {key: work[key] for key in ("WorkerId", "AssignmentId")}
        client.send_bonus(**payee, BonusAmount="1.00", Reason="By hand")
    outcome = pairgauge("audit", path, "--fix", expect=1)
    assert "got 1.30" in outcome.output
    assert "need a person" in outcome.errors


def test_a_hit_that_was_reopened_from_outside_is_withdrawn():
    path = write_campaign(".", estimator="tri-exp", crowd={"raters": 0})
    driver = Driver(path, OUT)
    driver.run_until(lambda: read_books(OUT / "sandbox").hits)
    pairgauge("stop", path)
    with outside(OUT / "sandbox") as client:
        hit_id = read_books(OUT / "sandbox").hits[0]["HITId"]
        client.update_expiration_for_hit(HITId=hit_id, ExpireAt=time.time() + 3600)
    assert "still open" in pairgauge("audit", path, expect=1).output
    pairgauge("audit", path, "--fix")
    assert check_books(driver.campaign).spent == 0
