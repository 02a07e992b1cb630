"""A launched campaign on a platform that misbehaves, and the backups of its ledger."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from sqlalchemy import select

from pairgauge.campaign.ledger.tables import raters, submissions
from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.records.aliases import ERASED_WORK
from pairgauge_workers.commands.common import open_campaign
from tests.support.command_line import pairgauge
from tests.support.services import wait_until
from tests.support.venues import SURVEY, VENUES, person

BUDGET = 400
QUESTIONS = {
    "rating": {"scale": {"min": 0, "max": 10, "high": "different"}},
    "triplet": {"kind": "triplet"},
    "odd-one-out": {"kind": "odd-one-out"},
}


class Trial:
    """`stack` closes it."""

    def __init__(self, platform, kind, seed, stack, estimator="tally", budget=BUDGET):
        self.name = f"{platform}-{kind}-{seed}"
        question = {"prompt": "Well?", "survey": [{"name": SURVEY, "ask": "Your motto?"}]}
        settings = {"name": self.name, "budget": {"money": budget / 100}, "estimator": estimator}
        settings["question"] = question | QUESTIONS[kind]
        self.venue = VENUES[platform](self.name, stack, seed, **settings)
        self.path, self.stack, self.budget = self.venue.path, stack, budget
        wait_until(lambda: not pairgauge("launch", self.path, "--yes", expect=None).status)
        self.campaign = open_campaign(self.path, None)
        stack.callback(self.campaign.ledger.close)

    @property
    def is_finished(self):
        return self.campaign.peek().state == "finished"

    def workers(self):
        """Those who have work in the ledger and are not erased."""
        theirs = select(raters.c.worker).filter_by(campaign_id=self.campaign.id).join(submissions)
        theirs = theirs.where(submissions.c.raw.not_in([b"", ERASED_WORK]))
        with self.campaign.ledger.read() as connection:
            return list(dict.fromkeys(connection.scalars(theirs.order_by(submissions.c.id))))

    def people_on_the_page(self):
        """Those whose form the ledger has or had."""
        sent = select(visits.c.worker).filter_by(campaign_id=self.campaign.id)
        with self.campaign.ledger.read() as connection:
            workers = connection.scalars(sent.where(visits.c.raw.is_not(None)))
            return {*map(person, workers), *self.venue.erased}

    def check(self):
        """Of a finished campaign. Gives the number of tasks done."""
        done, folder = self.venue.check(self.campaign.refreshed()), self.campaign.folder
        assert (folder / "distances.csv").exists(), "there are no results"
        # Opening the ledger's file here would release this process's locks on it.
        files = [path for path in folder.rglob("*.*") if "ledger.sqlite" not in path.name]
        for name in self.venue.erased:
            named = [path.name for path in files if name.encode() in path.read_bytes()]
            assert not named + [w for w in self.workers() if name in w], "an erasure was undone"
        return done


class Backup:
    """Of the ledger of these trials, made and restored as the deployment guide says."""

    def __init__(self, trials, postgres=None):
        self._trials, self._postgres, self._ledger = trials, postgres, trials[0].campaign.ledger
        self._file = Path(f"{trials[0].name}.backup")
        self._erased = [set(trial.venue.erased) for trial in trials]
        self._granted = [dict(trial.venue.granted) for trial in trials]
        if postgres:
            self._run("pg_dump", "--format", "custom", "--file", self._file)
        else:
            _copy(self._ledger.file, self._file)

    def restore(self):
        """Whoever was erased since is back, and the forms sent since are gone."""
        before = [trial.people_on_the_page() for trial in self._trials]
        if self._postgres:
            self._run("pg_restore", "--clean", "--single-transaction", self._file)
            self._ledger.close()
        else:
            _copy(self._file, self._ledger.file)
        for trial, erased, people in zip(self._trials, self._erased, before, strict=True):
            trial.venue.erased = set(erased)
            trial.venue.rolled_back |= people - trial.people_on_the_page()
        for trial, granted in zip(self._trials, self._granted, strict=True):
            trial.venue.granted = dict.fromkeys(trial.venue.granted, False) | granted

    def _run(self, program, *arguments):
        url = self._postgres.url(self._ledger.url.database)
        subprocess.run([self._postgres.programs / program, "--dbname", url, *arguments], check=True)


def _copy(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
