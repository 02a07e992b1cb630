"""Real processes are killed while every platform misbehaves. Then the platforms' books are read.

For the long form: pytest tests/survival/test_chaos.py --kills 200 --timeout 0 -s
"""

import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count, cycle
from pathlib import Path

import psutil
import pytest
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from pairgauge.campaign.ledger.tables import steps
from pairgauge_workers.commands.common import open_campaign
from tests.support.command_line import Process, pairgauge
from tests.support.services import wait_until
from tests.support.venues import VENUES

BUDGET = 400
KINDS = ("mturk", "prolific", "panel")
START_FAILURES = ("The ledger cannot be used", "Could not start worker processes")


class Trial:
    """One launched campaign, with raters who keep coming until it ends."""

    def __init__(self, number, kind, seed):
        self.stack, self.name = ExitStack(), f"{kind}-{number}"
        settings = {"name": self.name, "budget": {"money": BUDGET / 100}}
        self.venue = VENUES[kind](self.name, self.stack, 1000 * seed + number, **settings)
        pairgauge("launch", self.venue.path, "--yes")
        self.campaign = open_campaign(self.venue.path, None)
        self.stack.callback(self.campaign.ledger.close)
        self._over = threading.Event()
        self._crowd = self.stack.enter_context(ThreadPoolExecutor(1)).submit(self._send_raters)
        self.stack.callback(self._over.set)

    def _send_raters(self):
        while not self._over.wait(0.3):
            with suppress(OperationalError):
                self.venue.send_rater(self.campaign)

    def is_finished(self):
        assert self.venue.committed() <= BUDGET, f"{self.name} is over budget"
        return self.campaign.peek().state == "finished"

    def process_in_mid_step(self):
        """A live process that holds a lease in this campaign's ledger, if there is one."""
        with self.campaign.ledger.read() as connection:
            leases = connection.scalars(select(steps.c.lease).where(steps.c.lease.is_not(None)))
            holders = [int(lease.partition("-")[0]) for lease in leases]
        for pid in holders:
            with suppress(psutil.NoSuchProcess):
                if (holder := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                    return holder
        return None

    def check(self):
        """Gives the number of tasks done."""
        with self.stack:
            self._over.set()
            self._crowd.result()
            assert Path("runs", self.name, "distances.csv").exists()
            return self.venue.check(self.campaign)


def _soon(find, seconds=10):
    with suppress(TimeoutError):
        return wait_until(find, seconds)


def _descendants():
    return psutil.Process().children(recursive=True)


def _kill(process):
    with suppress(psutil.NoSuchProcess):
        process.send_signal(signal.SIGKILL)
        return True
    return False


@pytest.fixture
def chaos(request, monkeypatch):
    """The number of kills if it was given, and the seed."""
    monkeypatch.setenv("PAIRGAUGE_LEASE_SECONDS", "2")
    if safeguard := request.config.getoption("--without"):
        patch = f"from tests.support.sabotage import without\nwithout({safeguard!r}).start()\n"
        Path("sitecustomize.py").write_text(patch)
        monkeypatch.setenv("PYTHONPATH", f"{Path.cwd()}{os.pathsep}{request.config.rootpath}")
    return request.config.getoption("--kills"), request.config.getoption("--chaos-seed")


def test_celery_workers_survive_chaos(chaos, redis_server, postgres, monkeypatch):
    kills, seed = chaos[0] or 6, chaos[1]  # Enough for each of the three outages.
    monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", redis_server.url)
    draw, numbers, tally = random.Random(seed), count(), Counter()
    commands = [("worker", "--concurrency", 2)] * 3 + [("serve",)]
    outages = cycle(
        [
            ("Redis flushes", redis_server.client.flushall),
            ("PostgreSQL crashes", lambda: (postgres.crash(), postgres.start())),
            ("Redis crashes", lambda: (redis_server.kill(), redis_server.start())),
        ]
    )

    with ExitStack() as stack:

        def start(which):
            return stack.enter_context(Process(*commands[which], log=f"process-{which}.log"))

        def launch(kind):
            trial = Trial(next(numbers), kind, seed)
            stack.push(trial.stack)
            return trial

        def restart_the_fallen():
            for which, process in enumerate(processes):
                if process.popen.poll() is not None:
                    # Only one that met an outage or a kill as it started may have given up.
                    assert any(last in process.output[-500:] for last in START_FAILURES), (
                        process.output
                    )
                    processes[which] = start(which)

        def retire_the_finished():
            for kind, trial in list(trials.items()):
                if trial.is_finished():
                    tally.update({"campaigns": 1, "tasks": trials.pop(kind).check()})
            return not trials

        trials = {kind: launch(kind) for kind in KINDS}
        processes = [start(which) for which in range(len(commands))]
        while tally["kills"] < kills:
            retire_the_finished()
            trials |= {kind: launch(kind) for kind in KINDS if kind not in trials}
            restart_the_fallen()
            time.sleep(draw.uniform(0.5, 2))
            busy = _soon(trials["mturk"].process_in_mid_step)
            which = draw.choices(range(len(commands)), [3, 3, 3, 1])[0]
            family = psutil.Process(processes[which].popen.pid).children()
            target = draw.choices(["step", "child", "whole"], [5, 3, 2])[0]
            if target == "step" and busy in _descendants():
                tally["in mid-step"] += _kill(busy)
            elif target == "child" and family:  # A pool process, or the dispatcher.
                _kill(draw.choice(family))
            else:
                processes[which].kill()
                processes[which] = start(which)
                tally["of a whole worker or web server"] += 1
            tally["kills"] += 1
            if tally["kills"] % max(2, kills // 20) == 0:
                name, cause = next(outages)
                cause()
                tally[name] += 1
        wait_until(lambda: restart_the_fallen() or retire_the_finished(), seconds=200)
    print(dict(tally))
    assert tally["tasks"] >= 3 * tally["campaigns"]


def test_the_embedded_run_survives_chaos(chaos):
    kills, seed = chaos[0] or len(KINDS), chaos[1]
    draw, tally = random.Random(seed), Counter()
    for number, kind in enumerate(cycle(KINDS)):
        trial = Trial(number, kind, seed)
        with trial.stack:
            share = tally["kills"] + min(kills // len(KINDS), 20, kills - tally["kills"])
            for attempt in count():
                with Process(
                    "run", trial.venue.path, "--yes", log=f"{number}-{attempt}.log"
                ) as run:
                    if tally["kills"] >= share:
                        wait_until(trial.is_finished, seconds=200)
                        break
                    wait_until(lambda run=run: "round " in run.output)
                    time.sleep(draw.uniform(0, 1))
                    busy = _soon(trial.process_in_mid_step, seconds=1)
                assert "Traceback" not in run.output
                if trial.is_finished():
                    break
                tally.update({"kills": 1, "in mid-step": busy is not None})
            tally.update({"campaigns": 1, "tasks": trial.check()})
        if tally["kills"] >= kills and number + 1 >= len(KINDS):
            break
    print(dict(tally))
    assert tally["tasks"] >= 3 * tally["campaigns"]
