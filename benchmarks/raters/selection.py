"""Selecting raters against taking everyone, both with the default estimator"""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.spatial.distance import squareform

from benchmarks.raters.recordings import Recording
from benchmarks.raters.reporting import show
from pairgauge import Study
from pairgauge.answers import Answers
from pairgauge.arrays import Floats, pair_numbers
from pairgauge.raters.cells import means
from pairgauge.raters.groups import find_groups
from pairgauge.raters.roster import Exploration, Pair, task_rewards, unwanted

PAGE, PRESENT, GROWTH = 20, 20, 0.55
ANSWERS_PER_ITEM = (30, 100)
Policy = Literal["select", "everyone", "everyone, spam removed"]
"""The last pays everyone and is told who the spammers are, as a perfect estimator would know."""
MOST_ITEMS, SEEDS = 30, 3


@dataclass(frozen=True)
class Scenario:
    name: str
    spam: float
    stay: float
    """The mean number of tasks after which a rater leaves, and a newcomer takes their place."""


SCENARIOS = (
    Scenario("30% spam, raters stay", 0.3, np.inf),
    Scenario("30% spam, 3 tasks each", 0.3, 3),
    Scenario("no spam, raters stay", 0, np.inf),
)


class Crowd:
    """Each simulated rater stands for a recorded one, and gives their answer if there is one."""

    def __init__(self, recorded: Answers, scenario: Scenario, seed: int) -> None:
        self._recorded, self._scenario, self._seed = recorded, scenario, seed
        self._rng = np.random.default_rng(seed)
        self._people = self._rng.permutation(recorded.n_raters)
        self._newcomers = count(PRESENT)
        self._present = list(range(PRESENT))

    def next_rater(self, barred: set[int]) -> int:
        while not (welcome := [rater for rater in self._present if rater not in barred]):
            self._present.append(next(self._newcomers))
        rater = int(self._rng.choice(welcome))
        # Time passes for the barred too, so they make room for newcomers at the same rate.
        for other in list(self._present):
            chance = (other == rater) if other in welcome else 1 / len(welcome)
            if self._rng.random() < chance / self._scenario.stay:
                self._present[self._present.index(other)] = next(self._newcomers)
        return rater

    def is_spammer(self, rater: int) -> bool:
        return self._spammers_before(rater + 1) > self._spammers_before(rater)

    def _spammers_before(self, rater: int) -> int:
        return int(rater * self._scenario.spam + 0.5)

    def answer(self, rater: int, pair: Pair) -> float:
        recorded = self._recorded
        asked = recorded.pair == pair_numbers(recorded.n_items, *np.array(pair))
        own = asked & (recorded.rater == self._people[rater % len(self._people)])
        sincere = float(self._rng.choice(recorded.value[own if own.any() else asked]))
        if not self.is_spammer(rater):
            return sincere
        levels = np.unique(recorded.value)
        habit = np.random.default_rng([self._seed, rater]).choice(levels)
        return float(
            [self._rng.choice(levels), habit, 1 - sincere][self._spammers_before(rater) % 3]
        )


def errors(
    recorded: Answers, scenario: Scenario, seed: int, policy: Policy, tasks: list[int]
) -> Floats:
    """The RMSE after each round. As in a campaign, testers are among the answers paid for."""
    n_items, truth = recorded.n_items, means(recorded.pair, recorded.value, recorded.n_pairs)
    crowd, study, testers = (
        Crowd(recorded, scenario, seed),
        Study(range(n_items), seed=seed),
        Exploration(),
    )
    barred: set[int] = set()
    curve, select = [], policy == "select"
    for size in np.diff([0, *tasks]):
        study.expect([])
        asked = study.ask(size * PAGE)
        for start in range(size):
            rater, page = crowd.next_rater(barred), asked[start::size]
            page = testers.fill(page) if select else page
            if policy == "everyone, spam removed" and crowd.is_spammer(rater):
                continue
            study.tell([(rater, a, b, crowd.answer(rater, (a, b))) for a, b in page])
        estimate = study.estimate()
        curve.append(np.sqrt(np.mean((squareform(estimate.matrix) - truth) ** 2)))
        if select:
            answers, tested = (
                estimate.answers,
                pair_numbers(n_items, *np.array([*testers.offered]).T),
            )
            no_checks = np.zeros((2, answers.n_raters), dtype=np.int64)
            rewards = task_rewards(answers, estimate.fit, PAGE, tested, "weighted", no_checks)
            poor = unwanted(rewards, PAGE) & (find_groups(answers) < 2)
            barred = set(np.array(estimate.workers)[poor].tolist())
    return np.array(curve)


def log_savings(recorded: Answers, scenario: Scenario, rivals: list[Policy]) -> Floats:
    """By seed, rival and budget: how many times the money the rival needs for the same error.

    That is the ratio of the two errors near the budget, converted by the rate at which errors fall
    with money. A crossing of two noisy curves would be far less steady.
    """
    tasks = [2 * recorded.n_items // PAGE + 2]
    while tasks[-1] * PAGE < ANSWERS_PER_ITEM[-1] * recorded.n_items:
        tasks.append(round(tasks[-1] * (1 + GROWTH)) + 1)
    policies: list[Policy] = ["select", *rivals]
    curves = np.log(
        [[errors(recorded, scenario, seed, p, tasks) for p in policies] for seed in range(SEEDS)]
    )
    money = np.log(np.array(tasks) * PAGE / recorded.n_items)
    slope = np.polyfit(money[2:], curves.mean(axis=(0, 1))[2:], 1)[0]
    near = [np.argsort(abs(money - np.log(budget)))[:2] for budget in ANSWERS_PER_ITEM]
    return np.asarray((curves[:, :1] - curves[:, 1:])[:, :, near].mean(axis=3) / slope)


def run(data: Path, images: Path) -> None:
    recordings = [r for r in Recording.all_in(data / "human") if r.answers.n_items <= MOST_ITEMS]
    for scenario in SCENARIOS:
        rivals: list[Policy] = (
            ["everyone", "everyone, spam removed"] if scenario.spam else ["everyone"]
        )
        logs = np.array([log_savings(r.answers, scenario, rivals) for r in recordings])
        rows = []
        for rival, budget in np.ndindex(logs.shape[2:]):
            found = logs[:, :, rival, budget]
            rows.append(
                {
                    scenario.name: f"against {rivals[rival]}",
                    "answers an item": ANSWERS_PER_ITEM[budget],
                    "saving": np.exp(found.mean()),
                    "standard error": np.exp(found.mean())
                    * found.std(ddof=1)
                    / np.sqrt(found.size),
                    **{
                        r.name: np.exp(own.mean()) for r, own in zip(recordings, found, strict=True)
                    },
                }
            )
        show(rows, 2)
