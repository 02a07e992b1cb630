"""Selecting raters against taking everyone, both with the default estimator"""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.raters.recordings import Recording
from benchmarks.raters.reporting import show
from pairgauge import Estimate, Study
from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints, pair_numbers
from pairgauge.raters.cells import means
from pairgauge.raters.groups import find_groups
from pairgauge.raters.roster import Exploration, Pair, task_rewards, unwanted

PAGE, GROWTH = 20, 0.55
ANSWERS_PER_ITEM = (30, 100)
MOST_ITEMS = 30


@dataclass(frozen=True)
class Scenario:
    name: str
    seeds: int
    present: int
    spam: float
    stay: float
    """The mean number of tasks after which a rater leaves, and a newcomer takes their place."""


SCENARIOS = (
    Scenario("30% spam, raters stay", 3, 20, 0.3, np.inf),
    Scenario("30% spam, 3 tasks each", 2, 20, 0.3, 3),
    Scenario("no spam, raters stay", 2, 14, 0, np.inf),
)


class Crowd:
    """Each simulated rater stands for a recorded one, and gives their answer if there is one."""

    def __init__(self, recorded: Answers, scenario: Scenario, seed: int) -> None:
        self._recorded, self._scenario, self._seed = recorded, scenario, seed
        self._rng = np.random.default_rng(seed)
        self._people = self._rng.permutation(recorded.n_raters)
        self._newcomers = count(scenario.present)
        self._present = list(range(scenario.present))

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
        person = self._people[(rater - self._spammers_before(rater)) % len(self._people)]
        own = asked & (recorded.rater == person)
        sincere = float(self._rng.choice(recorded.value[own if own.any() else asked]))
        if not self.is_spammer(rater):
            return sincere
        levels = np.unique(recorded.value)
        habit = np.random.default_rng([self._seed, rater]).choice(levels)
        return float(
            [self._rng.choice(levels), habit, 1 - sincere][self._spammers_before(rater) % 3]
        )


def replay(recorded: Answers, scenario: Scenario, seed: int, select: bool, tasks: Ints) -> Floats:
    """After each round, the RMSE and the share of the money that has gone to spammers."""
    truth = means(recorded.pair, recorded.value, recorded.n_pairs)
    crowd, study = Crowd(recorded, scenario, seed), Study(range(recorded.n_items), seed=seed)
    exploration, barred, spam, curve = Exploration(), set[int](), [], []
    for size in np.diff(tasks, prepend=0):
        study.expect([])
        asked = study.ask(size * PAGE)
        for start in range(size):
            rater, page = crowd.next_rater(barred), asked[start::size]
            page = exploration.fill(page) if select else page
            spam.append(crowd.is_spammer(rater))
            study.tell([(rater, a, b, crowd.answer(rater, (a, b))) for a, b in page])
        estimate = study.estimate()
        curve.append((np.sqrt(np.mean((estimate.fit.mean - truth) ** 2)), np.mean(spam)))
        if select:
            barred = _barred(estimate, exploration)
    return np.array(curve).T


def _barred(estimate: Estimate, exploration: Exploration) -> set[int]:
    """The decision that a campaign takes after each round."""
    answers = estimate.answers
    testers = pair_numbers(answers.n_items, *np.array([*exploration.offered]).T)
    no_checks = np.zeros((2, answers.n_raters), dtype=np.int64)
    rewards = task_rewards(answers, estimate.fit, PAGE, testers, "weighted", no_checks)
    poor = unwanted(rewards, PAGE) & (find_groups(answers) < 2)
    return set(np.array(estimate.workers)[poor].tolist())


def compare(recorded: Answers, scenario: Scenario) -> Floats:
    """By seed and budget: the log saving, the log ratio of errors, and the share paid to spammers.

    The saving is the ratio of the errors near the budget, converted to money by the rate at which
    errors fall. A crossing of two noisy curves would be far less steady.
    """
    rounds = [2 * recorded.n_items // PAGE + 2]
    while rounds[-1] * PAGE < ANSWERS_PER_ITEM[-1] * recorded.n_items:
        rounds.append(round(rounds[-1] * (1 + GROWTH)) + 1)
    tasks, seeds = np.array(rounds), range(scenario.seeds)
    runs = np.array(
        [
            [replay(recorded, scenario, seed, select, tasks) for seed in seeds]
            for select in (True, False)
        ]
    )
    errors, money = np.log(runs[:, :, 0]), np.log(tasks * PAGE / recorded.n_items)
    slope = np.polyfit(money[2:], errors.mean(axis=(0, 1))[2:], 1)[0]
    near = [np.argsort(abs(money - np.log(budget)))[:2] for budget in ANSWERS_PER_ITEM]
    ratio = errors[0] - errors[1]
    return np.asarray(np.array([ratio / slope, ratio, runs[0, :, 1]])[:, :, near].mean(axis=3))


def run(data: Path, images: Path) -> None:
    recordings = [r for r in Recording.all_in(data / "human") if r.answers.n_items <= MOST_ITEMS]
    for scenario in SCENARIOS:
        compared = np.array([compare(recording.answers, scenario) for recording in recordings])
        rows = []
        for budget, (logs, ratio, wasted) in zip(
            ANSWERS_PER_ITEM, compared.T.swapaxes(1, 2), strict=True
        ):
            saving, by_set = np.exp(logs.mean()), np.exp(logs.mean(axis=0))
            row = {
                "crowd": scenario.name,
                "answers an item": budget,
                "saving": saving,
                "standard error": saving * logs.std(ddof=1) / np.sqrt(logs.size),
                "RMSE ratio": np.exp(ratio.mean()),
                "paid to spammers": wasted.mean(),
            }
            rows.append(row | {r.name: own for r, own in zip(recordings, by_set, strict=True)})
        show(rows, 2)
