"""Stores a campaign of simulated raters in mid-run, as the pairgauge on the path leaves it.

From the root of a release's checkout: python tests/stored/store.py ARCHIVE
Never replace an archive.
"""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path.cwd()))

from tests.support.campaigns import Driver, write_campaign
from tests.support.command_line import pairgauge
from tests.support.services import Postgres


def half_run(path, out):
    """It has paid work, a bonus, an exclusion and results, and work that is not yet paid."""
    driver = Driver(path, out)
    driver.run_until(lambda: driver.campaign.peek().spent)
    pairgauge("bonus", path, "rater-0001", "0.07", "--reason", "Thanks", "--out", out)
    pairgauge("exclude", path, "rater-0001", "--out", out)
    driver.run_until(lambda: driver.campaign.peek().answers >= 48)
    pairgauge("export", path, "--out", out)
    totals = driver.campaign.peek()
    assert totals.state == "running"
    assert totals.reserved
    driver.ledger.close()
    Path(out, "pairgauge.log").unlink(missing_ok=True)


def store_campaigns():
    pay = {"per_task": 0.30, "pairs_per_task": 12, "bonus": 0.05}
    path = write_campaign(
        ".", 12, pay=pay, budget={"money": 2.2}, tasks_per_round=2, estimator="tri-exp"
    )
    half_run(path, "sqlite")
    with contextlib.ExitStack() as stack:
        stack.callback((postgres := Postgres()).remove)
        os.environ["PAIRGAUGE_DATABASE_URL"] = url = postgres.new_database()
        half_run(path, "postgresql")
        dump = [postgres.programs / "pg_dump", url, "--no-owner", "--file=ledger.sql"]
        subprocess.run(dump, check=True)
    for file in Path().rglob("*.sqlite"):
        with contextlib.closing(sqlite3.connect(file)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        store_campaigns()
        shutil.make_archive(str(archive), "xztar", owner="root", group="root")
