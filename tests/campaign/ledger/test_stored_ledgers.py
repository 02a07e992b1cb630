"""Every ledger format that has been released opens whole, and its campaign can be finished."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import FORMAT_VERSION, Ledger, embedded_url
from pairgauge.campaign.records import control
from pairgauge.campaign.views.status import current_summary
from pairgauge_workers.embedded import catch_up
from tests.support.campaigns import read_rows

OUT = Path("runs/points")


def query(sql):
    with closing(sqlite3.connect(OUT / "ledger.sqlite")) as database:
        return database.execute(sql).fetchall()


def every_column():
    """A query for each table, by the columns that it has now."""
    tables = query(
        "SELECT t.name, group_concat('\"' || c.name || '\"') FROM sqlite_master t,"
        " pragma_table_info(t.name) c WHERE t.name != 'alembic_version' GROUP BY t.name"
    )
    return [f"SELECT {columns} FROM {table}" for table, columns in tables]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_a_stored_campaign_opens_whole_and_finishes(version, monkeypatch):
    dump = Path(__file__).parent / "ledgers" / f"format-{version}.sql"
    OUT.mkdir(parents=True)
    with closing(sqlite3.connect(OUT / "ledger.sqlite")) as database:
        database.executescript(dump.read_text(encoding="utf-8"))
    stored = {sql: query(sql) for sql in every_column()}

    campaign = Campaign.find(Ledger(embedded_url(OUT)), "points")
    assert {sql: query(sql) for sql in stored} == stored
    assert query("PRAGMA foreign_key_check") == []
    summary = current_summary(campaign)
    assert (summary["answers"], summary["spent"], summary["reserved"]) == (12, "1.05", "0.70")
    assert campaign.config.question.prompt.endswith("📏")

    # One submission has yet to be collected, and one rater's time has run out.
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 86_400)
    control.stop(campaign)
    catch_up(campaign)
    summary = current_summary(campaign)
    assert (summary["state"], summary["spent"], summary["reserved"]) == ("finished", "1.40", "0.00")
    answers = read_rows(OUT / "answers.csv")
    assert len(answers) == 16
    assert (float(answers[7]["low"]), float(answers[7]["high"])) == (5, 7)
    assert {row["worker"] for row in answers if row["excluded"] == "true"} == {"rater-0003"}
    assert [row["state"] for row in read_rows(OUT / "payments.csv")] == ["owed"] * 8
