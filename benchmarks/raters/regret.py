"""Labeler selection among five simulated labelers"""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.raters.reporting import draw, show
from pairgauge.arrays import Floats
from pairgauge.raters.labelers import LabelerSelection, Schedule
from pairgauge.raters.voting import Voting, best_set, vote_accuracy, vote_weights

ACCURACY = np.array([0.9, 0.8, 0.78, 0.7, 0.52])
PRICES = np.array([3.0, 1.0, 2.0, 1.0, 2.0])
ACCURACY_PER_UNIT_OF_PRICE = 0.005
SCHEDULE = Schedule(testers_per_log=2, tests_per_log=0.6)
EVERYONE = np.arange(len(ACCURACY))
TASKS, RUNS = 5_000, 6


def simulate(voting: Voting, costs: Floats, seed: int) -> Floats:
    """At each step, the probability that its label is right, and the price paid."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=TASKS)
    learner = LabelerSelection(len(ACCURACY), SCHEDULE, voting=voting, costs=costs)

    def buy(task: int, labeler: int) -> int:
        return int(truth[task] ^ (rng.random() > ACCURACY[labeler]))

    @cache
    def chance(asked: tuple[int, ...], believed: tuple[float, ...]) -> float:
        weights = vote_weights(np.array(believed), voting)
        return vote_accuracy(ACCURACY[list(asked)], weights[list(asked)])

    steps = []
    for task in range(TASKS):
        believed = tuple(learner.accuracy)
        outcome = learner.handle(task, EVERYONE, buy)
        # The slides give a task that arrives during a retest a random label.
        right = 0.5 if outcome.label is None else chance(tuple(outcome.labelers), believed)
        steps.append((right, PRICES[list(outcome.labelers)].sum()))
    return np.array(steps).T


def run(data: Path, images: Path) -> None:
    free, priced = 0 * PRICES, ACCURACY_PER_UNIT_OF_PRICE * PRICES
    everyone = np.full(TASKS, vote_accuracy(ACCURACY, np.ones(len(ACCURACY))))
    settings: dict[str, tuple[Voting, Floats]] = {
        "simple vote": ("simple", free),
        "weighted vote": ("weighted", free),
        "simple vote, with prices": ("simple", priced),
    }
    rows, right, regret, cost_regret = [], {}, {}, {}
    for name, (voting, costs) in settings.items():
        best = best_set(ACCURACY, voting, costs)
        ideal = vote_accuracy(ACCURACY[best], vote_weights(ACCURACY[best], voting))
        right[name], paid = np.mean([simulate(voting, costs, seed) for seed in range(RUNS)], axis=0)
        regret[name] = np.cumsum(ideal - right[name])
        cost_regret[name] = np.cumsum(paid - PRICES[best].sum())
        rows.append(
            {
                "selection": name,
                "best set's accuracy": ideal,
                "accuracy at the end": right[name][-500:].mean(),
                "regret at 1,000": regret[name][999],
                "regret": regret[name][-1],
                "everyone's regret": (ideal - everyone).sum(),
                "cost regret": cost_regret[name][-1],
                "everyone's cost regret": TASKS * (PRICES.sum() - PRICES[best].sum()),
            }
        )
    show(rows)
    time = np.arange(1, TASKS + 1)
    draw(
        images / "raters-regret.png",
        "tasks",
        {
            "Regret": {
                "selection": regret["simple vote"],
                "everyone": time * rows[0]["everyone's regret"] / TASKS,
            },
            "Mean accuracy so far": {
                name: (np.cumsum(right[name]) / time).clip(0.8)
                for name in ("simple vote", "weighted vote")
            },
            "Cost regret": {
                "selection": cost_regret["simple vote, with prices"],
                "everyone": time * rows[2]["everyone's cost regret"] / TASKS,
            },
        },
    )
