"""Real processes are killed while every platform misbehaves. Then the platforms' books are read.

docs/reference/safety.md has the commands for the long forms.
"""

import os
from collections import Counter
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from pairgauge.estimators import ESTIMATORS
from tests.support.chaos import LEASE_SECONDS, Chaos
from tests.support.trial import BUDGET, QUESTIONS, Trial

PLATFORMS, KINDS = ("mturk", "prolific", "panel"), list(QUESTIONS)
# The platform on which each safeguard matters, and the complaint that its absence must bring.
MUTATIONS = {
    "task token": ("mturk", "bought twice|not reserved"),
    "bonus token": ("mturk", "paid twice"),
    "task intent": ("mturk", "bought twice|not reserved"),
    "bonus intent": ("prolific", "paid twice"),
    "reservation": ("mturk", "not reserved"),
    "recovery": ("mturk", "bought twice"),
    "erasure list": ("mturk", "kept after an erasure|an erasure was undone"),
}
KILLS_TO_NOTICE, SHORT_BUDGET = 400, 250


@pytest.fixture
def seeds(request, monkeypatch, toys):
    monkeypatch.setenv("PAIRGAUGE_LEASE_SECONDS", str(LEASE_SECONDS))
    # A worker's dispatcher is a program of its own, and must know the toy estimator too.
    Path("sitecustomize.py").write_text(
        f"from pairgauge.estimators import ESTIMATORS\nESTIMATORS.update({ESTIMATORS})"
    )
    for folder in (request.config.rootpath, Path.cwd()):
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return count(1000 * request.config.getoption("--chaos-seed"))


@pytest.fixture
def tally():
    yield (counted := Counter())
    print(f"\n{dict(sorted(counted.items()))}")


def run_embedded(platforms, kills, seeds, tally, safeguard=None, budget=BUDGET):
    """One campaign after another, each with its own `pairgauge run` on SQLite."""
    for number, seed in enumerate(seeds):
        if tally["kills"] >= kills:
            return
        turn, place = divmod(number, len(platforms))
        with ExitStack() as stack:
            trial = Trial(platforms[place], KINDS[(turn + place) % 3], seed, stack, budget=budget)
            Chaos([trial], [("run", trial.path, "--yes")], seed, stack, tally, safeguard).run(kills)
            assert "Traceback" not in (trial.campaign.folder / "pairgauge.log").read_text()


@pytest.mark.slow
def test_the_embedded_run_survives_chaos(request, seeds, tally, monkeypatch):
    if kills := request.config.getoption("--kills"):
        run_embedded(PLATFORMS, kills, seeds, tally)
    else:
        monkeypatch.setattr("tests.support.venues.patience", lambda: 0.5)
        for platform in PLATFORMS:
            run_embedded([platform], tally["kills"] + 2, seeds, tally, budget=SHORT_BUDGET)
    assert tally["tasks"] >= 3 * tally["campaigns"]


@pytest.mark.slow
def test_celery_workers_survive_chaos(request, seeds, tally, redis_server, postgres, monkeypatch):
    kills = request.config.getoption("--kills")
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", redis_server.url)
    # The wait for a bonus outlasts a freeze, as the default of half an hour would.
    monkeypatch.setattr("tests.support.venues.BONUS_SLACK_SECONDS", 3 * LEASE_SECONDS + 1)
    budget = BUDGET if kills else SHORT_BUDGET
    if not kills:
        monkeypatch.setattr("tests.support.venues.patience", lambda: 0.5)
    commands = [("worker", "--concurrency", 2)] * 2 + [("serve",)]

    def counted(name, *actions):
        return lambda: [tally.update([name]), *(action() for action in actions)]

    outages = [
        counted("Redis flushes", redis_server.client.flushall),
        counted("PostgreSQL crashes", postgres.crash, postgres.start),
        counted("Redis crashes", redis_server.kill, redis_server.start),
    ]
    for turn in count():
        monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", postgres.new_database())
        with ExitStack() as stack:
            trials = []
            for place, platform in enumerate(PLATFORMS):
                kind = KINDS[(turn + place) % 3]
                estimator = "tri-exp" if kills and kind == "rating" else "tally"
                # Even seeds keep their tokens: no process sleeps for a day within one call.
                trials.append(Trial(platform, kind, 2 * next(seeds), stack, estimator, budget))
            chaos = Chaos(trials, commands, next(seeds), stack, tally, postgres=postgres)
            chaos.events = {
                chaos.erase: 0.1,
                chaos.outage: 0.03,
                chaos.freeze: 0.2,
                chaos.back_up_or_restore: 0.1,
                **dict.fromkeys(outages, 0.02),
            }
            if not kills:  # Too few for chance to bring these.
                for event in (chaos.freeze, chaos.back_up_or_restore, *outages):
                    chaos.kill()
                    event()
            chaos.run(kills or 5)
        if tally["kills"] >= (kills or 0):
            break
    assert tally["tasks"] >= 3 * tally["campaigns"]


def pytest_generate_tests(metafunc):
    if "safeguard" in metafunc.fixturenames:
        everything = metafunc.config.getoption("--mutations")
        metafunc.parametrize("safeguard", list(MUTATIONS) if everything else ["task token"])


def test_the_chaos_notices_a_missing_safeguard(safeguard, seeds, tally):
    platform, complaint = MUTATIONS[safeguard]
    # With an odd seed MTurk forgets tokens, and with an even one it is slow to show things.
    seeds = (2 * seed + (safeguard in ("task intent", "recovery")) for seed in seeds)
    with pytest.raises(AssertionError, match=complaint):
        run_embedded([platform], KILLS_TO_NOTICE, seeds, tally, safeguard)
