"""Labeler selection among five simulated labelers"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.raters.reporting import draw, show
from pairgauge.arrays import Floats
from pairgauge.raters.labelers import LabelerSelection, Schedule
from pairgauge.raters.voting import best_set, vote_accuracy, vote_weights
from pairgauge.settings import Voting

FAR_APART = np.array([0.9, 0.85, 0.8, 0.6, 0.55])
CLOSE = np.array([0.9, 0.8, 0.78, 0.7, 0.52])
PRICES = np.array([3.0, 1.0, 2.0, 1.0, 2.0])
SCHEDULE = Schedule(testers_per_log=2, tests_per_log=0.6)
EVERYONE = np.arange(len(PRICES))
TASKS, RUNS = 5_000, 6


@dataclass(frozen=True)
class Setting:
    accuracy: Floats
    voting: Voting
    accuracy_per_unit_of_price: float = 0


SETTINGS = {
    "far apart, simple vote": Setting(FAR_APART, "simple"),
    "far apart, simple vote, prices": Setting(FAR_APART, "simple", 0.005),
    "close, simple vote": Setting(CLOSE, "simple"),
    "close, weighted vote": Setting(CLOSE, "weighted"),
}


def simulate(setting: Setting, seed: int) -> Floats:
    """At each step, the probability that its label is right, and the price paid."""
    rng = np.random.default_rng(seed)
    truth, costs = rng.integers(2, size=TASKS), setting.accuracy_per_unit_of_price * PRICES
    learner = LabelerSelection(len(PRICES), SCHEDULE, voting=setting.voting, costs=costs)

    def buy(task: int, labeler: int) -> int:
        return int(truth[task] ^ (rng.random() > setting.accuracy[labeler]))

    @cache
    def chance(asked: tuple[int, ...], believed: tuple[float, ...]) -> float:
        weights = vote_weights(np.array(believed), setting.voting)
        return vote_accuracy(setting.accuracy[list(asked)], weights[list(asked)])

    steps = []
    for task in range(TASKS):
        believed = tuple(learner.accuracy)
        outcome = learner.handle(task, EVERYONE, buy)
        # The slides give a task that arrives during a retest a random label.
        right = 0.5 if outcome.label is None else chance(tuple(outcome.labelers), believed)
        steps.append((right, PRICES[list(outcome.labelers)].sum()))
    return np.array(steps).T


def measure(setting: Setting) -> dict[str, Floats]:
    """Curves over the tasks. Regret is against the best set, and everyone votes simply."""
    accuracy, time = setting.accuracy, np.arange(1, TASKS + 1)
    best = best_set(accuracy, setting.voting, setting.accuracy_per_unit_of_price * PRICES)
    ideal = vote_accuracy(accuracy[best], vote_weights(accuracy[best], setting.voting))
    right, paid = np.mean([simulate(setting, seed) for seed in range(RUNS)], axis=0)
    return {
        "best set's accuracy": np.full(TASKS, ideal),
        "accuracy": np.cumsum(right) / time,
        "regret": np.cumsum(ideal - right),
        "everyone's regret": time * (ideal - vote_accuracy(accuracy, np.ones(len(accuracy)))),
        "cost regret": np.cumsum(paid - PRICES[best].sum()),
        "everyone's cost regret": time * (PRICES.sum() - PRICES[best].sum()),
    }


def run(data: Path, images: Path) -> None:
    curves = {name: measure(setting) for name, setting in SETTINGS.items()}
    show(
        [
            {"labelers": name} | {what: curve[-1] for what, curve in found.items()}
            for name, found in curves.items()
        ]
    )
    apart, priced, simple, weighted = curves.values()
    panels = {
        "Regret, far apart": {"selection": apart["regret"], "everyone": apart["everyone's regret"]},
        "Cost regret, far apart": {
            "selection": priced["cost regret"],
            "everyone": priced["everyone's cost regret"],
        },
        "Accuracy so far, close": {
            "simple vote": simple["accuracy"],
            "weighted vote": weighted["accuracy"],
        },
    }
    draw(images / "raters-regret.png", "tasks", panels)
