"""Selecting raters against taking everyone, both with the default estimator"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from benchmarks.raters.recordings import Recording
from benchmarks.raters.reporting import show
from pairgauge import Study
from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Pair, pair_numbers
from pairgauge.raters.by_rater import means
from pairgauge.raters.selection import RaterEvidence, whom_to_bar
from pairgauge.raters.testers import Exploration

Policy = Literal["everyone", "selection", "oracle"]
"""The oracle bars exactly the careless, before their first task, and needs no testers."""
PAGE = 20
# Where each round ends, in answers an item, and the rounds at which policies are compared.
ROUNDS = np.array([4, 8, 12, 17, 23, 30, 40, 60, 100])
COMPARED = ROUNDS >= 30
RESAMPLES = 500


@dataclass(frozen=True)
class Scenario:
    name: str
    seats: int
    spam: float
    stay: float
    """The mean number of turns after which a rater leaves, and a newcomer takes their seat."""
    effort: int
    """A set gets this many seeds over its number of items, since small sets are noisier."""
    policies: tuple[Policy, ...] = ("selection",)


SCENARIOS = (
    Scenario("20 who return, 30% careless", 20, 0.3, np.inf, 180, ("selection", "oracle")),
    Scenario("50 who return, 30% careless", 50, 0.3, np.inf, 150),
    Scenario("leave after 3 tasks, 30% careless", 20, 0.3, 3, 90),
    Scenario("20 who return, none careless", 20, 0, np.inf, 90),
)


class Crowd:
    """Each simulated rater stands for a recorded one, and gives their answer if there is one.

    Under every policy, the same people come across each task in the same order.
    """

    def __init__(self, recorded: Answers, scenario: Scenario, seed: int) -> None:
        self._recorded, self._scenario, self._seed = recorded, scenario, seed
        self._arrivals, self._whims = np.random.default_rng(seed).spawn(2)
        self._people = self._arrivals.permutation(recorded.n_raters)
        self._levels = np.unique(recorded.value)
        self._order = np.argsort(recorded.pair, kind="stable")
        self._starts = np.append(0, recorded.counts().cumsum())
        self.present = np.arange(scenario.seats)

    def next_rater(self, barred: set[int]) -> int:
        seats = self._arrivals.permutation(len(self.present))
        rater = next(rater for rater in self.present[seats].tolist() if rater not in barred)
        if self._arrivals.random() < 1 / self._scenario.stay:
            self.present[seats[0]] = self.present.max() + 1
        return int(rater)

    def is_careless(self, rater: int) -> bool:
        return self._careless_before(rater + 1) > self._careless_before(rater)

    def _careless_before(self, rater: int) -> int:
        return int(rater * self._scenario.spam + 0.5)

    def answer(self, rater: int, pair: Pair) -> float:
        recorded, careless = self._recorded, self.is_careless(rater)
        number = pair_numbers(recorded.n_items, *np.array(pair))
        asked = self._order[self._starts[number] : self._starts[number + 1]]
        # The careless take people from the far end, so that few stand for the same person.
        before = self._careless_before(rater)
        person = self._people[(-1 - before if careless else rater - before) % len(self._people)]
        own = asked[recorded.rater[asked] == person]
        sincere = float(recorded.value[self._whims.choice(own if len(own) else asked)])
        if not careless:
            return sincere
        habit = np.random.default_rng([self._seed, rater]).choice(self._levels)
        return float([self._whims.choice(self._levels), habit, 1 - sincere][before % 3])


def replay(recorded: Answers, scenario: Scenario, policy: Policy, seed: int) -> Floats:
    """After each round: the log RMSE, and the share of the money that has gone to the careless."""
    n_items, truth = recorded.n_items, means(recorded.pair, recorded.value, recorded.n_pairs)
    crowd, study = (
        Crowd(recorded, scenario, seed),
        Study(range(n_items), high="different", seed=seed),
    )
    testers, barred, wasted, curve = Exploration(), set[int](), [], []
    if policy == "oracle":
        barred = set(filter(crowd.is_careless, crowd.present.tolist()))
    for tasks in np.diff(np.rint(ROUNDS * n_items / PAGE).astype(int), prepend=0):
        study.expect([])
        asked = study.ask(tasks * PAGE)
        for start in range(tasks):
            rater, page = crowd.next_rater(barred), asked[start::tasks]
            page = testers.fill(page) if policy == "selection" else page
            wasted.append(crowd.is_careless(rater))
            study.tell([(rater, a, b, crowd.answer(rater, (a, b))) for a, b in page])
        now = study.estimate()
        curve.append((np.log(np.mean((now.fit.mean - truth) ** 2)) / 2, np.mean(wasted)))
        if policy == "selection":
            tested = testers.pairs(n_items)
            barred = whom_to_bar(
                RaterEvidence(now.answers, now.fit, now.workers, PAGE, tested, "weighted", {})
            )
    return np.array(curve).T


def saving(everyone: Floats, other: Floats) -> float:
    """How many times less money `other` needs for the errors of `everyone`, from their log errors.

    A curve that stops short of an error goes on as it went over the compared rounds.
    """
    money = np.log(ROUNDS)
    slope = np.polyfit(money[COMPARED], other[COMPARED], 1)[0]
    errors = np.minimum.accumulate(np.append(other, other[-1] + slope))
    needed = np.interp(-everyone, -errors, np.append(money, money[-1] + 1))
    return float(np.exp(np.mean((money - needed)[COMPARED])))


def compare(everyone: list[Floats], other: list[Floats]) -> dict[str, float]:
    """From each set's replays. Sets weigh equally; standard errors are bootstrapped over seeds."""
    paired = [np.stack(runs, axis=1) for runs in zip(everyone, other, strict=True)]

    def averaged(sets: Iterable[Floats]) -> Floats:
        return np.asarray(np.mean([runs.mean(axis=0) for runs in sets], axis=0))

    rng = np.random.default_rng(0)
    resampled = (averaged(rng.choice(runs, len(runs)) for runs in paired) for _ in range(RESAMPLES))
    (base, base_waste), (errors, waste) = averaged(paired)
    return {
        "saving": saving(base, errors),
        "standard error": float(np.std([saving(*curves[:, 0]) for curves in resampled])),
        "RMSE ratio": float(np.exp(np.mean((errors - base)[COMPARED]))),
        "paid to the careless": float(waste[-1]),
        "by everyone": float(base_waste[-1]),
    }


def replays(recording: Recording, scenario: Scenario, policy: Policy) -> Floats:
    seeds = range(max(2, scenario.effort // recording.answers.n_items))
    return np.array([replay(recording.answers, scenario, policy, seed) for seed in seeds])


def run(data: Path, images: Path) -> None:
    recordings = Recording.all_in(data / "human")
    for scenario in SCENARIOS:
        everyone = [replays(recording, scenario, "everyone") for recording in recordings]
        for policy in scenario.policies:
            other = [replays(recording, scenario, policy) for recording in recordings]
            show([{"crowd": scenario.name, "policy": policy, **compare(everyone, other)}])
