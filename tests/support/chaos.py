"""Campaigns that run to their end while their processes are killed and much else goes wrong."""

import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
from sqlalchemy.exc import SQLAlchemyError

from pairgauge.campaign.records import control
from pairgauge_workers.commands.erase import OUT_OF_REACH
from tests.support.forked import Forked, strike_at
from tests.support.services import patience, wait_until
from tests.support.trial import Backup
from tests.support.venues import person

LEASE_SECONDS = 2
# Each window's weight, and the chance that a process which comes to it is struck there.
WINDOWS = {
    "after a paid call": (8, 0.7),
    "before a paid call": (3, 0.7),
    "before a commit": (4, 0.12),
    "after a commit": (4, 0.12),
    "at any moment": (2, 0),
}
MOST_KILLS_PER_CAMPAIGN = 80
GAVE_UP = ("Steps that failed", "The ledger cannot be used", "Could not start worker processes")


class Chaos:
    """One ledger's trials, and the `commands` that run them. `stack` ends all that it starts."""

    def __init__(
        self, trials, commands, seed, stack, tally: Counter, safeguard=None, postgres=None
    ):
        self.trials, self.tally, self.draw = trials, tally, random.Random(seed)
        self.events = {self.erase: 0.3, self.back_up_or_restore: 0.06, self.outage: 0.02}
        self.events[self.lull] = 0.15
        """The chance of each after a kill."""
        self._name, self._safeguard, self._postgres = trials[0].name, safeguard, postgres
        # The worst backup to go back to is the one that knows of no task.
        self._erasure, self._backup = None, Backup(trials, postgres)
        self._outages, self._is_restored = {}, False
        self._calm, self._stack = threading.Event(), stack
        pool = stack.enter_context(ThreadPoolExecutor(len(trials)))
        stack.callback(self._calm.set)
        self.processes = [self._start(command, n) for n, command in enumerate(commands)]
        self._crowds = [pool.submit(self._send_raters, trial) for trial in trials]

    def run(self, kills):
        """Until the tally has that many kills or the campaigns end. Then they are checked."""
        most = min(kills, self.tally["kills"] + MOST_KILLS_PER_CAMPAIGN * len(self.trials))
        while self.tally["kills"] < most and not self._is_over():
            self.kill()
            for event, chance in self.events.items():
                if self.draw.random() < chance:
                    event()
        for trial in list(self._outages):
            self._end_outage(trial)
        wait_until(self._is_over, seconds=150)
        self._calm.set()
        wait_until(lambda: self._is_over() and all(c.done() for c in self._crowds), seconds=150)
        wait_until(self._is_over, seconds=150)
        for trial, crowd in zip(self.trials, self._crowds, strict=True):
            crowd.result()
            self.tally.update({"campaigns": 1, "tasks": trial.check()})

    def kill(self):
        [window] = self.draw.choices(list(WINDOWS), [weight for weight, _ in WINDOWS.values()])
        chance = WINDOWS[window][1]
        seconds = patience() if chance else self.draw.random()
        if not strike_at(window, chance, signal.SIGKILL, seconds, self._goes_on):
            window, family = "at any moment", self.draw.choice(self._everyone()).family()
            try:
                self.draw.choice(family).kill()
            except (IndexError, psutil.NoSuchProcess):
                return
        self.tally.update(["kills", f"kills {window}"])
        for trial, until in list(self._outages.items()):
            if self.tally["kills"] >= until[0] or time.monotonic() > until[1]:
                self._end_outage(trial)

    def lull(self):
        """Each start reads the platform's books, which would hide a fault in a plain retry."""
        deadline = time.monotonic() + LEASE_SECONDS
        wait_until(lambda: self._is_over() or time.monotonic() > deadline)

    def freeze(self):
        """For longer than a lease, so that it wakes to find its work done by another."""
        window = self.draw.choice([name for name, (_, chance) in WINDOWS.items() if chance])
        chance = WINDOWS[window][1]
        if pid := strike_at(window, chance, signal.SIGSTOP, patience(), self._goes_on):
            seconds = LEASE_SECONDS * self.draw.uniform(1.2, 3)
            thaw = threading.Timer(seconds, _thaw, [psutil.Process(pid)])
            thaw.start()
            self._stack.callback(thaw.cancel)
            self.tally["freezes"] += 1

    def erase(self):
        """The command is a target too, and is repeated until it has run to its end."""
        trial = self.draw.choice(self.trials)
        # The first comes early, so that there is work left for the erased to do.
        is_due = self.draw.random() < (1, 0.1, 0)[len(trial.venue.erased)]
        if is_due and not self._erasure and (workers := trial.workers()):
            worker = self.draw.choice(workers)
            self._erasure = self._start(["erase", trial.path, worker.split()[0], "--yes"], "erase")
            trial.venue.erased.add(person(worker))
            self.tally["erasures"] += 1

    def back_up_or_restore(self):
        """Every other restore leaves out the guide's audit, as a user in a hurry would."""
        if self._erasure:
            return
        if self._backup is None:
            self._backup = Backup(self.trials, self._postgres)
            return
        for process in self.processes:
            process.kill()
        self._backup.restore()
        self._backup, self._is_restored = None, True
        self.tally["restores"] += 1
        if self.tally["restores"] % 2:
            for trial in self.trials:
                self._command("audit", trial.path, "--fix")
        for trial in self.trials:
            if trial.is_finished:  # Its files may show an erasure that the backup lacks.
                self._command("export", trial.path)

    def _command(self, *command):
        """An audit may meet a fault or leave a finding, and then ends with status 1."""
        process = self._start(command, command[0])
        wait_until(lambda: process.status is not None)
        assert process.status in (0, 1), process.output
        assert "Traceback" not in process.output, process.output

    def outage(self):
        """It outlasts many leases and restarts, and the time allowed for a task."""
        if (trial := self.draw.choice(self.trials)) not in self._outages:
            trial.venue.set_down(True)
            self._outages[trial] = (self.tally["kills"] + 15, time.monotonic() + 8)
            self.tally["platform outages"] += not trial.name.startswith("panel")

    def _end_outage(self, trial):
        trial.venue.set_down(False)
        del self._outages[trial]

    def _start(self, command, number):
        process = Forked(*command, log=f"{self._name}-{number}.log", safeguard=self._safeguard)
        self._stack.callback(process.kill)
        return process

    def _everyone(self):
        return self.processes + [self._erasure] * bool(self._erasure)

    def _goes_on(self):
        """Starts the fallen again. False once a `run` has ended by itself."""
        erasure = self._erasure
        if erasure and erasure.status is not None and OUT_OF_REACH in erasure.output:
            self._erasure = None
        ended = False
        for process in self._everyone():
            if (status := process.status) is not None:
                # Only one that met an outage or a kill as it started may have given up.
                said = process.output[-2000:]
                assert status in (0, -signal.SIGKILL) or any(m in said for m in GAVE_UP), said
                ended |= status == 0 and process is not erasure
                process.kill()
                process.start()
        return not ended

    def _is_over(self):
        self._goes_on()
        for trial in self.trials:
            before, taken, after = (
                trial.campaign.peek(),
                trial.venue.committed(),
                trial.campaign.peek(),
            )
            assert taken <= trial.budget, f"{trial.name} is over budget"
            if trial.name.startswith("mturk") and before == after and not self._is_restored:
                assert taken <= after.spent + after.reserved, "money is not reserved"
            if after.state == "paused":  # A restore made our own pause look like the owner's.
                assert self._is_restored, "the campaign paused itself"
                assert trial.name.startswith("prolific"), "the campaign paused itself"
                control.resume(trial.campaign)
                self.tally["resumes"] += 1
            if trial.venue.erased and not self._erasure:  # A restore may hide it from the end.
                named = trial.venue.erased & {*map(person, trial.workers())}
                assert not named, "an erasure was undone"
        return not self._erasure and all(trial.is_finished for trial in self.trials)

    def _send_raters(self, trial):
        while not self._calm.wait(0.3):
            with suppress(SQLAlchemyError):
                trial.venue.send_rater(trial.campaign)


def _thaw(process):
    with suppress(psutil.NoSuchProcess):
        process.resume()
