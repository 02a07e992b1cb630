import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from sqlalchemy.exc import IntegrityError

from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger.tables import payments
from pairgauge.campaign.quality.exclusion import set_excluded
from pairgauge.campaign.reconciliation import reconcile
from pairgauge.campaign.records import budget, control, payroll, queue
from pairgauge.campaign.setup.enrolment import enrol
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.campaign.steps.executor import Executor
from pairgauge.campaign.views.audit import audit, repair
from pairgauge.errors import InputError
from pairgauge_tasks.mturk.client import Client
from pairgauge_tasks.mturk.platform import MTurk
from pairgauge_tasks.platforms import platform_type
from pairgauge_workers.commands.common import open_campaign
from tests.support import prolific
from tests.support.campaigns import Driver, read_rows, write_campaign
from tests.support.command_line import pairgauge
from tests.support.page import hosted
from tests.support.sandbox import check_books, outside, read_books

OUT = Path("runs/points")
PAY = {"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.05}


class Backups:
    """The commands that docs/guides/deployment.md gives."""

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


class Story:
    """A campaign of tasks at 0.36, taken through a backup and a restore."""

    def __init__(self, request):
        # Tokens expire at once, so that only our own care prevents a second payment.
        self.crowd = {"replay": "ratings.csv", "faults": {"expired_tokens": 1}}
        self.path = self._write(3.60)
        self.driver = Driver(self.path, OUT)
        self.backups = Backups(request, self.driver.ledger.url)

    def _write(self, money):
        return write_campaign(".", estimator="tri-exp", budget={"money": money}, crowd=self.crowd)

    def set_budget(self, money):
        enrol(self.driver.ledger, CampaignSpec.read(self._write(money), platform_type), OUT)

    def run_to(self, cents):
        self.driver.run_until(lambda: self.driver.campaign.peek().spent >= cents)

    def pause_at(self, cents):
        self.run_to(cents)
        control.pause(self.driver.campaign)
        self.settle()

    def settle(self):
        while self.driver.step():
            pass

    def bonus(self, cents, reason="Thanks"):
        terms = self.driver.platform.terms
        payroll.grant_bonus(self.driver.campaign, terms, "rater-0001", cents, reason)
        self.driver.step("pay")

    def bonus_by_hand(self, amount):
        work = read_books(OUT / "sandbox").assignments[0]
        with outside(OUT / "sandbox") as client:
            payee = {key: work[key] for key in ("WorkerId", "AssignmentId")}
            client.send_bonus(**payee, BonusAmount=amount, Reason="By hand")

    def restart(self):
        with self.driver.campaign.write() as connection:
            queue.break_leases(connection, self.driver.campaign)

    def restore(self):
        self.driver.ledger.close()
        self.backups.restore()
        self.driver.executor = Executor(self.driver.ledger, platform_type)

    def fix(self):
        repair(self.driver.context, audit(self.driver.context))

    def finish(self):
        """Gives what the platform took, which the ledger must have as spent."""
        control.resume(self.driver.campaign)
        self.driver.finish()
        totals, taken = self.driver.campaign.peek(), read_books(OUT / "sandbox").spent
        assert (totals.spent, totals.reserved) == (taken, 0)
        assert {each.kind for each in audit(self.driver.context).findings} <= {"over budget"}
        return taken


@pytest.fixture
def story(request):
    return Story(request)


@pytest.mark.parametrize("audited", [True, False])
def test_a_bonus_that_the_backup_lacks_is_booked_and_the_budget_holds(story, audited):
    story.pause_at(288)
    story.backups.take()
    story.bonus(60)
    story.restore()
    if audited:
        assert "money differs" in pairgauge("audit", story.path, "--fix").output
        assert story.driver.campaign.peek().spent == 360
        with pytest.raises(InputError, match="may be this very bonus"):
            story.bonus(60)
    assert story.finish() == 360
    [bonus] = [row for row in read_rows(OUT / "payments.csv") if row["kind"] == "bonus"]
    assert (bonus["amount"], bonus["fee"], bonus["state"]) == ("0.60", "0.12", "paid")


def test_a_new_bonus_is_refused_if_one_that_the_backup_lacks_took_the_room(story):
    story.pause_at(288)
    story.backups.take()
    story.bonus(60)
    story.restore()
    other = ("rater-0002", "0.50", "--reason", "Thanks")
    assert "no room" in pairgauge("bonus", story.path, *other, expect=2).errors


def test_a_bonus_on_a_large_campaign_reads_no_books_and_rewrites_only_the_payments(monkeypatch):
    monkeypatch.setattr("pairgauge.campaign.steps.finish.MOST_REWRITTEN_ANSWERS", 10)
    path = write_campaign(".", estimator="bl-random", budget={"answers": 20})
    Driver(path, OUT).finish()
    with monkeypatch.context() as patch:
        patch.setattr(MTurk, "books_given", pytest.fail)
        patch.setattr(Context, "study_cache", property(pytest.fail))
        assert "adds it to" in pairgauge("bonus", path, "rater-0001", "1", "--reason", "x").output
    assert read_rows(OUT / "payments.csv")[-1]["amount"] == "1.00"

    campaign = (driver := Driver(path, OUT)).campaign
    payroll.grant_bonus(campaign, driver.platform.terms, "rater-0001", 50, "y")
    set_excluded(campaign, ["rater-0001"], True)
    driver.finish()
    assert "True" in {row["excluded"].title() for row in read_rows(OUT / "answers.csv")}


def test_only_an_audit_lists_work_that_is_paid_for(monkeypatch):
    driver = Driver(write_campaign(".", estimator="bl-random", budget={"answers": 30}), OUT)
    driver.run_until(lambda: driver.campaign.peek().spent == 3 * 36)
    monkeypatch.setattr(
        Client, "call", calls := mock.create_autospec(Client.call, side_effect=Client.call)
    )
    for read, listed in ((reconcile, 0), (audit, 3)):
        read(driver.context)
        made = [call.args[1] for call in calls.call_args_list]
        assert made.count("list_assignments_for_hit") == listed


def test_ctrl_c_ends_an_audit_without_reading_the_hits_that_are_queued(monkeypatch):
    platform = {"kind": "sandbox", "concurrency": 1}
    settings = {"estimator": "bl-random", "mode": "offline", "budget": {"answers": 30}}
    driver = Driver(write_campaign(".", platform=platform, **settings), OUT)
    driver.run_until(lambda: driver.campaign.peek().spent == 3 * 36)
    hits, read, ending = list(driver.platform._own_hits()), [], threading.Event()
    join = threading.Thread.join

    def interrupted(_):
        yield from hits
        raise KeyboardInterrupt

    monkeypatch.setattr(MTurk, "_own_hits", interrupted)
    # The first call is out until the audit waits for its thread.
    monkeypatch.setattr(MTurk, "_listing", lambda *_: read.append(ending.wait(30)))
    monkeypatch.setattr(threading.Thread, "join", lambda *given: ending.set() or join(*given))
    with pytest.raises(KeyboardInterrupt):
        audit(driver.context)
    assert len(read) <= 1 < len(hits)


def test_a_bonus_granted_again_after_a_restore_is_paid_and_booked_once(story):
    story.run_to(72)
    story.backups.take()
    story.bonus(30)
    story.pause_at(180)
    story.restore()
    story.fix()
    story.driver.step("pay")
    story.bonus(30, "For something else")
    story.bonus(30)
    assert story.driver.campaign.peek().spent == read_books(OUT / "sandbox").spent
    assert len(read_books(OUT / "sandbox").bonuses) == 2


def test_planned_tasks_that_no_longer_fit_beside_the_booked_money_are_not_posted(story):
    story.run_to(72)
    story.driver.step("plan")
    assert story.driver.campaign.peek().reserved == 72
    story.bonus_by_hand("2.10")
    story.restart()
    story.driver.finish()
    assert story.finish() == 360


def test_offers_that_no_longer_fit_beside_the_booked_money_are_withdrawn(story):
    story.run_to(72)
    story.crowd["raters"] = 0
    story.set_budget(3.60)
    story.driver.platform.prepare()
    story.driver.run_until(lambda: any(each.on_offer for each in story.driver.platform.books()))
    story.bonus_by_hand("2.40")
    story.restart()
    story.driver.finish()
    assert story.finish() == 360


def test_spending_beyond_the_budget_is_booked_and_reported_and_nothing_more_is_offered(
    any_database, story
):
    story.run_to(72)
    story.backups.take()
    story.set_budget(6)
    story.run_to(400)
    story.bonus(50)
    control.pause(story.driver.campaign)
    story.settle()
    taken = read_books(OUT / "sandbox").spent
    story.restore()

    outcome = pairgauge("audit", story.path, "--fix", expect=1)
    assert f"over budget: {taken / 100:.2f} is spent" in outcome.output
    story.set_budget(3.60)  # The file, too, goes back to what the backup has.
    pairgauge("run", story.path)
    assert "over its budget" in pairgauge("status", story.path, "--json").output
    assert story.finish() == taken
    campaign = story.driver.campaign
    with pytest.raises(IntegrityError), campaign.write() as connection:
        budget.reserve(connection, campaign, 1)
    story.set_budget((taken + 36) / 100)
    assert story.finish() == taken + 36
    assert not audit(story.driver.context).findings


@pytest.mark.parametrize(("restored", "adjustment"), [(False, 6), (True, 5)])
def test_a_top_up_that_was_paid_on_the_platform_is_booked_once(
    request, tmp_path, monkeypatch, restored, adjustment
):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", prolific.TOKEN)
    with prolific.FakeProlific() as fake:
        settings = {"n_items": 8, "estimator": "tri-exp", "budget": {"answers": 10}}
        with hosted(tmp_path, platform=fake.platform(overrun=2), **settings) as driver:
            driver.run_until(lambda: fake.market.fillable)
            session = prolific.Crowd(fake).send_one(seconds=210)
            driver.run_until(lambda: driver.campaign.peek().spent)
            backups = Backups(request, driver.ledger.url)
            backups.take()
            driver.finish()
            assert sum(audit(driver.context).to_hand_over.values()) == 5
            fake.market.adjust(session.study, adjustment)
            if restored:
                backups.restore()
            repair(driver.context, audit(driver.context))
            driver.finish()
            found, rows = audit(driver.context), driver.rows(payments)
            assert (found.findings, found.to_hand_over) == ([], {})
            assert sum(row.amount for row in rows) == 30 + adjustment
            assert driver.campaign.peek().spent == sum(row.amount + row.fee for row in rows)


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
