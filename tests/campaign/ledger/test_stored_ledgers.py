"""Every ledger format that has been released opens whole, and its campaign can be finished."""

import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import FORMAT_VERSION, Ledger, embedded_url, ledger_url
from pairgauge.campaign.ledger.platforms import mturk_state, page_state, prolific_state
from pairgauge.campaign.ledger.standings import barred_workers, sibling_scores, testers
from pairgauge.campaign.records import control
from pairgauge.campaign.views.status import current_summary
from pairgauge_tasks.page import visits
from pairgauge_tasks.panel.platform import Panel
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
        " pragma_table_info(t.name) c WHERE t.name NOT IN ('alembic_version', 'memos')"
        " GROUP BY t.name"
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


def load_format_2(url):
    """Put the ledger that holds every memo into this database. Gives its memos by campaign."""
    source = sa.create_engine("sqlite://")
    dump = Path(__file__).parent / "ledgers" / "format-2-memos.sql"
    stored, empty = sa.MetaData(), sa.MetaData()
    with source.connect() as old, sa.create_engine(url, poolclass=sa.NullPool).begin() as new:
        old.connection.executescript(dump.read_text(encoding="utf-8"))
        stored.reflect(old)
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", "pairgauge.campaign.ledger:migrations")
        command.upgrade(config, "2")
        empty.reflect(new, only=lambda name, _: name != "alembic_version")
        for table in empty.sorted_tables:
            for row in old.execute(stored.tables[table.name].select()).mappings():
                new.execute(table.insert(), {k: v for k, v in row.items() if v is not None})
            if "id" in table.c and new.dialect.name == "postgresql":
                new.exec_driver_sql(f"SELECT setval('{table.name}_id_seq', 1000)")
        memos = defaultdict(dict)
        for campaign_id, name, value in old.execute(stored.tables["memos"].select()):
            memos[campaign_id][name] = value
    return memos


def as_memos(connection, campaign):
    """What the ledger holds now, under the names that format 2 gave it."""
    row = campaign.row(connection)
    page, mturk, prolific, explored = (
        table.read(connection, campaign.id)
        for table in (page_state, mturk_state, prolific_state, testers)
    )
    found = {name: getattr(row, name) for name in ("currency", "simulated", "runner", "join_url")}
    found |= {"ratings": row.ratings_digest, "selecting": row.selecting}
    found["page"] = {"port": str(page.port), "link": page.link, "secret": page.secret}
    found["testers"] = {"tasks": explored.tasks, "offered": explored.offered}
    found["mturk qualification"] = mturk.qualification_id
    found["sandbox created"] = mturk.sandbox_created
    found |= {f"prolific {name}": value for name, value in vars(prolific).items()}
    found["prolific group"] = prolific.barred_group
    found["prolific closed tasks"] = prolific.closed_tasks
    found["prolific turn"] = {"token": prolific.lease or "", "until": prolific.leased_until}
    for worker in connection.scalars(barred_workers(campaign.id)):
        found[f"barred {worker}"] = True
    for each in connection.execute(sibling_scores.select().filter_by(campaign_id=campaign.id)):
        scores = {"version": each.version, "workers": each.workers}
        found[f"{each.share} of sibling {each.sibling}"] = scores
    return found


@pytest.mark.usefixtures("any_database")
def test_every_memo_of_format_2_is_kept_and_its_panel_goes_on():
    OUT.mkdir(parents=True)
    memos = load_format_2(ledger_url(OUT))
    with closing(Ledger(ledger_url(OUT))) as ledger:
        for campaign in Campaign.all(ledger):
            with ledger.read() as connection:
                found = as_memos(connection, campaign)
            assert {name: found[name] for name in memos[campaign.id]} == memos[campaign.id]

        campaign = Campaign.find(ledger, "panel")
        panel = Panel(campaign)
        assert panel.join_url(panel.link) == current_summary(campaign)["join_url"]
        with ledger.read() as connection:
            histories = visits.grouped(connection, campaign, "person").values()
            assert [panel.may_do_more(connection, each) for each in histories] == [True, False]
        control.stop(campaign)
        catch_up(campaign)
        assert (campaign.peek().state, campaign.peek().answers) == ("finished", 21)
