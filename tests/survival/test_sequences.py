"""Random sequences of a user's commands, steps, raters, outages, restores and leaps of time.

After every action the platform's own books are held against the budget and the ledger. At the end
the campaign is stopped, and must owe nothing. docs/reference/safety.md has the long form.
"""

import asyncio
import json
import random
from collections import Counter
from contextlib import ExitStack, nullcontext
from pathlib import Path

import pytest

from pairgauge.campaign.ledger.tables import steps
from pairgauge.campaign.records import queue
from pairgauge.campaign.steps.executor import Executor
from pairgauge.campaign.throttle import Throttle
from pairgauge_tasks.hosting import host_page
from pairgauge_tasks.platforms import platform_type
from pairgauge_workers import step_loop
from pairgauge_workers.commands.erase import OUT_OF_REACH
from pairgauge_workers.logs import configure_logs
from tests.support.command_line import pairgauge
from tests.support.trial import QUESTIONS, Backup, Trial
from tests.support.venues import VENUES, person

ACTIONS = {
    "step": 22,
    "work": 18,
    "wait": 8,
    "outage": 2,
    "back_up_or_restore": 5,
    "pause": 2,
    "resume": 2,
    "stop": 2,
    "change_budget": 3,
    "bonus": 4,
    "exclude": 1,
    "include": 1,
    "erase": 2,
    "audit": 2,
}
LENGTH, FIRST_BUDGET = 60, 250
# From a moment to past a task's time, a HIT's life, a token's day and automatic approval.
LEAPS = (1, 5, 60, 3600, 2 * 86_400, 40 * 86_400)


class Machine:
    def __init__(self, platform, seed, stack, leap):
        self.draw, self._leap, self.history = random.Random(seed), leap, []
        self.trial = Trial(platform, list(QUESTIONS)[seed % 3], seed, stack, budget=FIRST_BUDGET)
        self.venue, self.highest_budget = self.trial.venue, FIRST_BUDGET
        self.backup, self.bonuses, self.is_restored, self.left = None, {}, False, LENGTH
        self.serving = stack.enter_context(ExitStack())
        self.start()

    def start(self):
        """As a worker and the web server do."""
        campaign = self.trial.campaign.refreshed()
        self.executor = Executor(campaign.ledger, platform_type)
        queue.worker_started(campaign.ledger)
        self.serving.enter_context(host_page(campaign) or nullcontext())

    def act(self, times):
        for _ in range(times):
            if self.left:
                self.left -= 1
                self.do(*self.draw.choices(list(ACTIONS), ACTIONS.values()))

    def do(self, action):
        self.history.append(action)
        getattr(self, action)()
        committed, totals = self.venue.committed(), self.trial.campaign.peek()
        assert committed <= self.highest_budget, "over budget"
        if not self.is_restored:
            committed -= self.venue.reopened(self.trial.campaign)
            assert committed <= totals.spent + totals.reserved <= totals.budget, "not reserved"

    def command(self, name, *arguments):
        """It may refuse, or report a step that failed."""
        outcome = pairgauge(name, self.trial.path, *arguments, expect=None)
        self.history.append((*arguments, outcome.status, outcome.errors[:100]))
        return outcome

    def step(self):
        """In any order, as several workers would."""
        for _ in range(3):
            with self.trial.campaign.ledger.read() as connection:
                due = queue.due(connection)
            if due:
                self.executor.run(self.draw.choice(due))
            self.leap(0.3)

    def work(self):
        self.step()
        self.venue.send_rater(self.trial.campaign, lambda: self.act(self.draw.choice([0, 0, 3])))

    def wait(self):
        self.leap(self.draw.choice(LEAPS))

    def leap(self, seconds):
        self._leap(seconds)
        if server := getattr(self.venue, "server", None):
            asyncio.run(server._server.on_tick(0))  # Sets its Date header.

    def outage(self):
        self.venue.set_down(True)
        self.act(6)
        self.venue.set_down(False)

    def back_up_or_restore(self):
        if self.backup is None:
            self.backup = Backup([self.trial])
            return
        self.serving.close()
        self.backup.restore()
        self.backup, self.is_restored = None, True
        self.start()

    def pause(self):
        self.command("pause")
        self.act(4)
        self.resume()

    def resume(self):
        self.command("resume")

    def stop(self):
        self.command("stop")
        self.act(6)
        self.resume()

    def audit(self):
        self.command("audit", "--fix")

    def change_budget(self, cents=None):
        cents = cents or self.draw.randrange(100, 600)
        settings = json.loads(self.trial.path.read_text())
        self.trial.path.write_text(json.dumps(settings | {"budget": {"money": cents / 100}}))
        self.command("update", "--yes")
        self.highest_budget = max(self.highest_budget, self.trial.campaign.peek().budget)

    def somebody(self):
        return self.draw.choice(self.trial.workers() or ["nobody"])

    def bonus(self):
        """A new one, or an old one again."""
        # No sum of two is another, and MTurk's fee on any sum is the sum of the rounded fees.
        cents = self.draw.choice([6, 9, 10, 26])
        worker = self.bonuses.setdefault(cents, self.somebody())
        said = self.command("bonus", worker, f"{cents / 100:.2f}", "--reason", "Thanks", "--yes")
        is_entered = not said.status or "Steps that failed" in said.errors
        self.venue.granted[cents] = self.venue.granted.get(cents) or is_entered

    def exclude(self):
        self.command("exclude", self.somebody().split()[0])

    def include(self):
        self.command("restore", self.somebody().split()[0])

    def erase(self):
        if (worker := self.somebody()) != "nobody":
            assert OUT_OF_REACH in self.command("erase", worker.split()[0], "--yes").output
            self.venue.erased.add(person(worker))

    def finish(self):
        """Gives the number of tasks done."""
        self.venue.set_down(False)
        self.change_budget(2000)  # Late work may be waiting for room.
        for _ in range(3):
            self.wind_up()
            if not self.command("audit", "--fix").status and self.trial.is_finished:
                break
        self.wind_up()
        assert "Traceback" not in (self.trial.campaign.folder / "pairgauge.log").read_text()
        return self.trial.check()

    def wind_up(self):
        self.command("stop")
        for _ in range(150):
            if self.trial.is_finished:
                return
            self.leap(30)
            self.do("step")
        with self.trial.campaign.ledger.read() as connection:
            raise AssertionError(f"stuck: {connection.execute(steps.select()).all()}")


@pytest.fixture
def leap(move_clock, monkeypatch):
    """Moves the clock on. Nothing else waits, and no report is drawn."""
    monkeypatch.setattr("pairgauge.results.folder._write_report", lambda *_: None)
    monkeypatch.setattr(Throttle, "wait", lambda _: None)
    monkeypatch.setattr(step_loop, "CATCH_UP_SECONDS", 0)
    monkeypatch.setattr("pairgauge_workers.commands.enrolling.PREPARE_SECONDS", 0.5)
    monkeypatch.setattr("tenacity.nap.time", type("Sleepless", (), {"sleep": lambda _: None}))
    return move_clock


@pytest.mark.parametrize("platform", VENUES)
def test_no_sequence_of_commands_loses_money_or_work(platform, leap, request, toys):
    configure_logs(Path("steps.log"))
    first, tally = 1000 * request.config.getoption("--chaos-seed"), Counter()
    for seed in range(first, first + (request.config.getoption("--sequences") or 1)):
        with ExitStack() as stack:
            machine = Machine(platform, seed, stack, leap)
            try:
                machine.act(LENGTH)
                tally.update({"sequences": 1, "tasks": machine.finish()})
            except Exception as error:
                error.add_note(f"Seed {seed}: {machine.history}")
                raise
    print(f"\n{dict(tally)}")
    assert tally["tasks"]
