"""Liu and Liu's online labeler selection, which needs no gold answers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pairgauge.arrays import Floats, Ints
from pairgauge.raters.voting import best_set, vote_weights
from pairgauge.settings import Voting

# A newcomer starts as if they had matched the majority on two tests of three.
PRIOR_MATCHES, PRIOR_TESTS = 2, 3
Buy = Callable[[int, int], int]
"""Pays a labeler for a task, and gives their label."""


@dataclass(frozen=True)
class Schedule:
    """The two thresholds of exploration, which grow with the logarithm of the number of tasks.

    A tester is a task that is put to every labeler, repeatedly, to estimate their accuracies.

    Args:
        testers_per_log: The number of testers, as a multiple of that logarithm.
        tests_per_log: How often each tester is asked, as a multiple of it.
    """

    testers_per_log: float
    tests_per_log: float

    def testers(self, tasks: int) -> int:
        """How many testers there should be after `tasks` tasks."""
        return math.ceil(self.testers_per_log * math.log(tasks + 2))

    def tests(self, tasks: int) -> int:
        """How often each tester is asked; at least once."""
        return max(1, math.ceil(self.tests_per_log * math.log(tasks + 2)))


@dataclass(frozen=True)
class Outcome:
    """One step: a new tester, a repeat of a tester, or a keeper (an ordinary task)."""

    kind: Literal["tester", "retest", "keeper"]
    labelers: Sequence[int]
    """Those who were paid."""
    label: int | None
    """None after a retest, which leaves the arriving task unlabelled."""


class LabelerSelection:
    """Labels a stream of tasks, while learning which labelers to ask.

    Args:
        n_labelers: The number of labelers, who are numbered from 0.
        schedule: How much to explore.
        n_classes: The number of possible labels, which are numbered from 0.
        voting: "simple" majority, or "weighted" by each labeler's log-odds of being right.
        costs: Each labeler's price, as the accuracy that one would give up to save it.
        certainty: If given, an ordinary task goes to one labeler at a time, most accurate first,
            until its label has this probability, and every label updates the accuracies.
            Otherwise it goes to the best set.
    """

    def __init__(
        self,
        n_labelers: int,
        schedule: Schedule,
        n_classes: int = 2,
        voting: Voting = "simple",
        costs: Floats | None = None,
        certainty: float | None = None,
    ) -> None:
        self._schedule, self._voting, self._certainty = schedule, voting, certainty
        self._costs = np.zeros(n_labelers) if costs is None else costs
        self._n_classes = n_classes
        self._time = 0
        self._testers: list[int] = []
        self._tests: list[int] = []
        self._votes = np.zeros((0, n_labelers, n_classes))
        self._keeper_matches, self._keeper_tests = np.zeros((2, n_labelers))
        self._tester_matches, self._tester_tests = np.zeros((2, n_labelers))

    @property
    def accuracy(self) -> Floats:
        """How often each labeler has matched the majority."""
        matches = self._tester_matches + self._keeper_matches + PRIOR_MATCHES
        return np.asarray(matches / (self._tester_tests + self._keeper_tests + PRIOR_TESTS))

    def handle(self, task: int, present: Ints, buy: Buy) -> Outcome:
        """Take one time step: label `task`, or repeat an earlier tester instead.

        Args:
            task: The arriving task's number.
            present: The labelers who are available now.
            buy: Called as `buy(task, labeler)` for each label needed, and returns that label.
        """
        self._time += 1
        if self._tests and min(self._tests) < self._schedule.tests(self._time):
            self._test(int(np.argmin(self._tests)), present, buy)
            return Outcome("retest", present.tolist(), None)
        if len(self._testers) < self._schedule.testers(self._time):
            self._testers.append(task)
            self._tests.append(0)
            self._votes = np.pad(self._votes, ((0, 1), (0, 0), (0, 0)))
            return Outcome("tester", present.tolist(), self._test(-1, present, buy))
        return self._label_keeper(task, present, buy)

    def best_set(self, present: Ints) -> Ints:
        """The labelers among `present` whose vote has the least error plus cost, best first."""
        # Convert to the binary accuracy that has the same log-odds weight.
        odds = np.exp(vote_weights(self.accuracy[present], "weighted", self._n_classes))
        return present[best_set(odds / (1 + odds), self._voting, self._costs[present])]

    def _test(self, tester: int, present: Ints, buy: Buy) -> int:
        self._votes[tester, present, [buy(self._testers[tester], int(i)) for i in present]] += 1
        self._tests[tester] += 1
        majority = np.argmax(self._weights() @ self._votes, axis=1)
        self._tester_matches = self._votes[np.arange(len(majority)), :, majority].sum(axis=0)
        self._tester_tests = self._votes.sum(axis=(0, 2))
        return int(majority[tester])

    def _label_keeper(self, task: int, present: Ints, buy: Buy) -> Outcome:
        accuracy = self.accuracy
        if self._certainty is None:
            # Labelers with too few tests, such as late arrivals, are asked with the best set.
            tested = (self._tester_tests + self._keeper_tests)[present]
            assessed = present[tested < self._schedule.testers(self._time) / 2]
            asked = np.union1d(self.best_set(present), assessed)
        else:
            asked = assessed = present[np.argsort(-accuracy[present], kind="stable")]
        evidence = vote_weights(accuracy, "weighted", self._n_classes)
        ballots = np.zeros((len(accuracy), self._n_classes))
        for labeler in asked:
            ballots[labeler, buy(task, int(labeler))] = 1
            if self._certainty and _softmax(evidence @ ballots).max() >= self._certainty:
                break
        paid = asked[ballots[asked].any(axis=1)]
        self._update_accuracy(np.intersect1d(assessed, paid), ballots, evidence)
        # The evidence breaks the ties of a simple vote.
        tally = (self._weights() + 1e-6 * evidence) @ ballots
        return Outcome("keeper", paid.tolist(), int(np.argmax(tally)))

    def _update_accuracy(self, assessed: Ints, ballots: Floats, evidence: Floats) -> None:
        """Credit each with the probability that their label is right, given all the labels."""
        self._keeper_matches[assessed] += ballots[assessed] @ _softmax(evidence @ ballots)
        self._keeper_tests[assessed] += 1

    def _weights(self) -> Floats:
        return vote_weights(self.accuracy, self._voting, self._n_classes)


def _softmax(log_odds: Floats) -> Floats:
    odds = np.exp(log_odds - log_odds.max())
    return np.asarray(odds / odds.sum())
