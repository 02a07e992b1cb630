"""`pairgauge erase` on every platform, judged by a search of the folder's bytes."""

import hashlib
import json
import sqlite3
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import psycopg

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.database import Ledger, embedded_url
from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.records import control, erasure, payroll, people
from pairgauge.campaign.views.audit import audit
from tests.support import sandbox
from tests.support.campaigns import Driver, read_rows, write_campaign, write_rows
from tests.support.command_line import pairgauge
from tests.support.page import PageRater, hosted, is_thanks
from tests.support.prolific import TOKEN, Crowd, FakeProlific
from tests.support.traces import found, traces
from tests.support.venues import MTurkVenue

QUESTION = {
    "prompt": "How different?",
    "scale": {"min": 0, "max": 10, "high": "different"},
    "consent": "You may withdraw at any time.",
    "survey": [{"name": "job", "ask": "Your job?"}],
    "comment": True,
}
SMALL = {"n_items": 8, "estimator": "bl-random", "pay": {"per_task": 0.30, "pairs_per_task": 5}}
NAME, JOB, COMMENT, POOL_ID = "Zoë Quillfeather", "lepidopterist", "myneighbourstinks", "sona77123"


def command(driver, name, *arguments, **options):
    file = driver.out.parent / "campaign.yaml"
    return pairgauge(name, file, *arguments, "--out", driver.out, **options)


def panel(folder, **settings):
    platform = {"kind": "panel", "link_parameters": ["id"]}
    return hosted(folder, **SMALL | {"question": QUESTION, "platform": platform} | settings)


def take_part(driver, name=NAME):
    """Gives the rater, who has done one task, and their code."""
    rater = driver.rater(name)
    rater.url += f"?id={POOL_ID}"
    rater.open()
    rater.start()
    assert is_thanks(rater.submit(rater.answers() | {"survey_job": JOB, "comment": COMMENT}))
    return rater, driver.rows(visits)[-1].person


def answered(driver):
    return {row["worker"] for row in read_rows(driver.out / "answers.csv")}


def test_nothing_of_a_person_is_left_after_the_end_and_the_debt_stays(tmp_path):
    with panel(tmp_path, budget={"answers": 10}) as driver:
        _, code = take_part(driver)
        assert driver.rater("Bystander Bob").work()
        driver.finish()
        command(driver, "bonus", "rater-0001", "0.05", "--reason", f"For {NAME}", "--yes")
        command(driver, "export", "--format", "parquet", "--format", "npy")
        (driver.out / "pairgauge.log.1").write_text(f'{{"reason": "failed\\n{code}"}}\n')
        for stale in ("matrix-group-1.csv", "participants/.survey.csv.00.partial"):
            (driver.out / stale).write_text(JOB)
        (driver.out / "participants/mine.txt").write_text("Written by the researcher.")
        secrets = (NAME, code, JOB, COMMENT, POOL_ID)
        matrix = (driver.out / "matrix.npy").read_bytes()

        refused = command(driver, "erase", NAME.upper(), typed="n\n", expect=2)
        assert "$0.35 as owed" in refused.output
        assert found(driver.out, *secrets) == set(secrets)
        # Another program has the ledger open, so its write-ahead log is never removed.
        with closing(sqlite3.connect(driver.out / "ledger.sqlite")) as other:
            other.execute("SELECT * FROM visits").fetchall()
            said = command(driver, "erase", NAME.upper(), typed="y\n").output
            assert traces(driver.out, *secrets) == set()

        assert "still has" not in said
        assert found(driver.out, "Bystander Bob", "Written by the researcher.") == {
            "Bystander Bob",
            "Written by the researcher.",
        }
        assert (driver.out / "matrix.npy").read_bytes() != matrix
        naming = {file for _, file in traces(driver.out, "rater-0001") if "ledger" not in file}
        assert naming == {"payments.csv", "payments.parquet"}
        summary = json.loads((driver.out / "summary.json").read_text())
        facts = [summary[key] for key in ("state", "raters", "answers", "spent", "owed")]
        assert facts == ["finished", 1, 5, "0.65", "0.65"]
        assert "0.35 to 'erased-" in command(driver, "audit", "--fix").output
        # Their code still leads to what they are owed.
        again = command(driver, "erase", code.lower()).output
        assert ("erased already" in again, "$0.35 as owed" in again) == (True, True)
        assert "has been erased" in command(driver, "restore", "rater-0001", expect=2).errors


def test_work_at_every_stage_is_erased_while_the_campaign_runs(tmp_path):
    with panel(tmp_path) as driver:
        rater, code = take_part(driver)
        driver.settle()
        rater.start()
        driver.let_lapse()
        late_url, late_answers = rater.task_url, rater.answers()
        assert rater.work()  # Not yet collected.
        rater.start()
        said = command(driver, "erase", code.replace("-", " "), "--yes").output
        assert ("task open" in said, "$0.30 is yet to be paid" in said) == (True, True)

        assert rater.submit().status_code == 404
        assert rater.http.post(late_url, data=late_answers).status_code == 404
        driver.settle()
        totals = driver.campaign.peek()
        assert (totals.answers, totals.spent, totals.reserved) == (0, 60, 0)
        assert traces(driver.out, NAME, code, JOB, COMMENT, POOL_ID) == set()

        rater.name = "Next In Line"  # The same browser now brings a newcomer.
        assert rater.work()
        assert {row["worker"] for row in driver.exported("answers.csv")} == {"rater-0002"}
        driver.settle()
        assert (traces(driver.out, code), audit(driver.context).findings) == (set(), [])


def test_late_work_that_waits_for_money_is_still_paid_once_there_is_room(tmp_path):
    with panel(tmp_path, budget={"answers": 5}) as driver:
        rater = driver.rater(NAME)
        rater.start()
        driver.let_lapse()
        driver.rater("Bystander Bob").start()
        rater.submit(rater.answers() | {"comment": COMMENT})
        assert "Late work worth $0.30" in command(driver, "erase", NAME, "--yes").output
        driver.change(budget={"answers": 50})
        driver.platform.prepare()
        driver.settle()
        totals = driver.campaign.peek()
        assert (totals.spent, totals.answers, traces(driver.out, NAME, COMMENT)) == (30, 0, set())


def test_a_migrated_ledger_keeps_nothing_in_old_pages_or_in_a_siblings_scores(tmp_path):
    dump = Path(__file__).parents[1] / "ledger/ledgers/format-2-memos.sql"
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as database:
        database.executescript(dump.read_text(encoding="utf-8"))
    with closing(Ledger(embedded_url(tmp_path))) as ledger:
        code = "RC0E-06E9-A5F0"
        assert found(tmp_path, code)
        erasure.erase(Campaign.find(ledger, "first"), [code])
        ledger.purge()
        assert traces(tmp_path, code) == set()


def test_names_are_matched_with_care_and_exclude_takes_them_too(tmp_path):
    with panel(tmp_path) as driver:
        _, code = take_part(driver, "Ada")
        for name in ("ada", code, "Grace  Hopper"):
            assert driver.rater(name).work()
        driver.settle()
        assert "fits 2 people" in command(driver, "erase", "Ada", "--yes", expect=2).errors
        assert "no rater" in command(driver, "erase", code, "Nobody", "--yes", expect=2).errors
        assert driver.campaign.peek().answers == 20
        assert "Excluded rater-0001, rater-0004." in (
            command(driver, "exclude", code, "grace hopper").output
        )
        assert "Restored rater-0001." in command(driver, "restore", POOL_ID).output


def test_a_name_is_found_as_it_was_copied_and_a_pseudonym_in_any_case_comes_first(tmp_path):
    persian = "علی" + "\u200c" + "رضا"
    with panel(tmp_path) as driver:
        for name in ("José", persian, "Rater 0001"):
            rater = driver.rater(name)
            rater.url += f"?id=@{name[:3]}"
            assert rater.work()
            driver.step("collect")
        with driver.ledger.read() as connection:
            for name, number in (("Jose\u0301", 1), (persian, 2), ("RATER-0001", 1), ("'@Jos", 1)):
                [person] = people.find(connection, driver.campaign, [name])
                assert person.raters[0].pseudonym == f"rater-000{number}"


def test_an_update_brings_back_neither_an_invitee_nor_imported_ratings(tmp_path):
    platform = {"kind": "panel", "invitations": ["Bystander Bob"]}
    with hosted(tmp_path, **SMALL, platform=platform, ratings="ratings.csv") as driver:
        driver.change(platform={"invitations": ["Bystander Bob", NAME, "Never Came"]})
        driver.platform.prepare()
        link = read_rows(driver.out / "invitations.csv")[1]["link"]
        assert PageRater(link).work()
        said = command(driver, "erase", NAME, "Never Came", "w2", "--yes").output
        assert ("platform.invitations" in said, "ratings of 'w2'" in said) == (True, True)

        rows = [row for row in read_rows(tmp_path / "ratings.csv") if row["worker"] != "w2"]
        write_rows(tmp_path / "ratings.csv", [rows[0], *(row.values() for row in rows)])
        driver.change(budget={"answers": 200})
        assert "Change" not in command(driver, "update", "--yes").output
        assert PageRater(link).open().status_code == 404
        assert traces(driver.out, NAME, "Never Came", link.rpartition("/")[2]) == set()
        assert len(driver.exported("answers.csv")) == 5 * 28
        assert [row["worker"] for row in read_rows(driver.out / "invitations.csv")] == [
            "Bystander Bob"
        ]


def test_the_sandbox_forgets_too_and_a_longer_run_brings_nobody_back(tmp_path):
    pay = {"per_task": 0.30, "pairs_per_task": 5, "bonus": 0.05}
    settings = SMALL | {"pay": pay, "crowd": {"replay": "ratings.csv", "raters": 2}}
    driver = Driver(write_campaign(tmp_path, **settings, budget={"answers": 20}))
    driver.finish()
    first = read_rows(driver.out / "payments.csv")[0]
    assert (first["worker"], "sandbox.sqlite-wal") in traces(driver.out, first["worker"])
    grant = partial(payroll.grant_bonus, driver.campaign, driver.platform.terms, first["rater"], 10)
    assert grant("Before")
    command(driver, "erase", first["worker"], "--yes")
    assert not grant("Before")
    command(driver, "bonus", first["rater"], "0.10", "--reason", "Thanks")
    write_campaign(tmp_path, **settings, budget={"answers": 40})
    command(driver, "run")
    command(driver, "audit")
    unkeyed = hashlib.sha256(first["worker"].encode()).hexdigest()
    assert traces(driver.out, first["worker"], unkeyed) == set()
    assert first["rater"] not in answered(driver)
    assert driver.campaign.peek().places == 8
    assert {row["state"] for row in read_rows(driver.out / "payments.csv")} == {"paid"}


def test_mturk_still_names_them_but_they_are_paid_and_stay_erased(tmp_path):
    with ExitStack() as stack:
        venue = MTurkVenue(tmp_path, stack, estimator="bl-random", budget={"answers": 50})
        driver = Driver(venue.path)
        while not driver.campaign.peek().answers:
            assert driver.step("plan", "post", "collect")
        with driver.ledger.read() as connection:
            person = connection.execute(tables.raters.select()).first()
        assert "$0.35 is yet" in command(driver, "erase", person.worker, "--yes").output
        driver.finish()
        command(driver, "audit", "--fix")
        assert traces(driver.out, person.worker) == set()
        assert person.pseudonym not in answered(driver)
        with sandbox.outside(venue.state) as client:
            hits = sandbox.everything(client, "list_hits", "HITs")
            bonuses = [client.list_bonus_payments(HITId=hit["HITId"]) for hit in hits]
        paid = [each["WorkerId"] for page in bonuses for each in page["BonusPayments"]]
        theirs = [r for r in read_rows(driver.out / "payments.csv") if r["rater"] == "rater-0001"]
        assert (len(paid), 2 * paid.count(person.worker)) == (10, len(theirs))
        assert {row["state"] for row in theirs} == {"paid"}


def test_on_prolific_they_are_paid_once_and_get_no_second_turn(tmp_path, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
    settings = SMALL | {"pay": {"per_task": 0.30, "pairs_per_task": 5, "bonus": 0.05}}
    with (
        FakeProlific() as fake,
        hosted(tmp_path, **settings, platform=fake.platform(), budget={"answers": 15}) as driver,
    ):
        driver.run_until(lambda: fake.market.fillable)
        crowd = Crowd(fake)
        session = crowd.send_one()
        assert found(driver.out, session.participant)
        command(driver, "erase", session.participant, "--yes")

        driver.run_until(lambda: fake.market.fillable)
        second = fake.take_place(session.participant)
        assert "no more questions" in PageRater(second.url).start().text
        driver.settle()
        fake.leave(second, "RETURNED")
        driver.run_until(
            lambda: not crowd.send_one() and driver.campaign.peek().state == "finished"
        )
        command(driver, "audit", "--fix")
        assert (session.status, session.paid) == ("APPROVED", 35)
        assert traces(driver.out, session.participant) == set()
        assert answered(driver) == {"rater-0002", "rater-0003"}


def test_postgresqls_tables_are_rewritten_without_them(tmp_path, postgres, monkeypatch):
    monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", url := postgres.new_database())
    with panel(tmp_path) as driver, psycopg.connect(url, autocommit=True) as connection:
        _, code = take_part(driver)
        driver.settle()
        control.pause(driver.campaign)
        oid = connection.execute("SELECT oid FROM pg_database WHERE datname = current_database()")
        files, secrets = postgres.folder / "base" / str(oid.fetchone()[0]), (NAME, code, JOB)
        connection.execute("CHECKPOINT")
        assert found(files, *secrets) == set(secrets)
        command(driver, "erase", "rater-0001", "--yes")
        connection.execute("CHECKPOINT")
        assert traces(files, *secrets) | traces(driver.out, *secrets) == set()
        command(driver, "audit")


def test_a_copy_in_the_folder_is_pointed_out(tmp_path):
    with panel(tmp_path) as driver:
        take_part(driver)
        Path(driver.out, "backup.txt").write_text(NAME)
        assert "backup.txt still has" in command(driver, "erase", NAME, "--yes").output
