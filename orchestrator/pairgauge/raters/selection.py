"""Rater selection: bar those whose upper confidence bound is well below the best set's accuracy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.fit import Fit
from pairgauge.raters.agreement import answer_scores, flagged
from pairgauge.raters.bandits import (
    HIGHEST_REWARD,
    LOWEST_REWARD,
    History,
    choice_shares,
    pooled,
    u_part,
)
from pairgauge.raters.by_rater import means
from pairgauge.raters.testers import tester_results
from pairgauge.raters.voting import best_set
from pairgauge.settings import Voting

Rewards = Mapping[Any, Sequence[float]]
"""By worker, a reward for each task."""
CHANCE = 0.5
# Far enough below chance that no exploration bonus makes up for it.
FLAGGED_REWARD = 0.25
MIN_ANSWERS = 10
MIN_RATERS = 5
# The threshold lies this far from chance towards the lowest accuracy in the best set. Keeping only
# the best set would bias the estimate, since the true mean includes noisy but sincere raters.
THRESHOLD_SHARE = 0.5
# UCB1's L for one answer. A guesser's score has a variance of 1/4, and UCB1's own constant, which
# allows for the worst case, would have a campaign buy dozens of tasks from each guesser.
EXPLORATION = 1 / 64
# With more voters than this, the vote's probability of error underflows.
_MAX_VOTERS = 201


@dataclass(frozen=True)
class RaterEvidence:
    """The answers, testers and checks by which one campaign scores its raters."""

    answers: Answers
    fit: Fit
    workers: Sequence[Any]
    """By rater. None stands for someone who cannot be given tasks."""
    answers_per_task: int
    testers: Ints
    voting: Voting
    checks: Mapping[Any, tuple[int, int]]
    """Passed and asked, by worker."""

    def rewards(self) -> dict[Any, list[float]]:
        """By worker, the mean score of each task's worth of answers. Guessing scores 0.5."""
        rater, score = self._scores()
        counts = np.bincount(rater, minlength=self.answers.n_raters)
        tasks = np.maximum(np.rint(counts / self.answers_per_task), counts >= MIN_ANSWERS)
        tasks = tasks.astype(np.int64)
        first_task = np.cumsum(tasks) - tasks
        position = np.arange(len(rater)) - (np.cumsum(counts) - counts)[rater]
        task = first_task[rater] + position * tasks[rater] // counts[rater]
        enough = tasks[rater] > 0
        reward = means(task[enough], score[enough], tasks.sum()).clip(LOWEST_REWARD, HIGHEST_REWARD)
        return {
            worker: reward[first : first + count].tolist()
            for worker, first, count in zip(self.workers, first_task, tasks, strict=True)
            if count and worker is not None
        }

    def _scores(self) -> tuple[Ints, Floats]:
        """The answers that can be judged, sorted by rater: each one's rater and score.

        A rater's mean is (1 + agreement) / 2, in which each tester and check counts as one more
        answer. A rater whom the estimator flags scores `FLAGGED_REWARD`.
        """
        answers, size = self.answers, self.answers.n_raters
        scores = answer_scores(answers, self.fit)
        accuracy = np.nan_to_num(means(answers.rater, scores, size), nan=CHANCE)
        checks = np.reshape([self.checks.get(worker, (0, 0)) for worker in self.workers], (-1, 2))
        passed, asked = checks.T + tester_results(answers, self.testers, accuracy, self.voting)
        scored = np.flatnonzero(~np.isnan(scores))
        scored = scored[np.argsort(answers.rater[scored], kind="stable")]
        rater, counts = answers.rater[scored], np.bincount(answers.rater[scored], minlength=size)
        blended = (counts[rater] * scores[scored] + passed[rater]) / (counts + asked)[rater]
        return rater, np.where(flagged(answers, self.fit)[rater], FLAGGED_REWARD, blended)


def whom_to_bar(
    evidence: RaterEvidence,
    shared_rewards: Sequence[Rewards] = (),
    shared_choices: Sequence[Mapping[Any, float]] = (),
    uniform: bool = True,
) -> set[Any]:
    """The workers who get no further tasks. Nobody is barred for sharing a minority's view."""
    from pairgauge.raters.groups import find_groups

    own = evidence.rewards()
    workers = sorted({worker for found in (own, *shared_rewards) for worker in found})
    poor = below_threshold(
        History.of([own.get(worker, ()) for worker in workers]),
        evidence.answers_per_task,
        [History.of([found.get(w, ()) for w in workers]) for found in shared_rewards],
        [np.array([found.get(w, np.nan) for w in workers]) for found in shared_choices],
        uniform,
    )
    if not poor.any():
        return set()
    minority = compress(evidence.workers, find_groups(evidence.answers) > 1)
    return set(compress(workers, poor)) - set(minority)


def below_threshold(
    own: History,
    answers_per_task: int,
    shared_rewards: Sequence[History] = (),
    shared_choices: Sequence[Floats] = (),
    uniform: bool = True,
) -> Bools:
    """The raters whose index falls well short of the accuracy of everyone in the best set.

    The index is UCB1's; with `shared_rewards` U_full's, and with `shared_choices` U_part's. The
    threshold is an accuracy and not a number of raters, so newcomers displace nobody.
    """
    known = pooled(own, shared_rewards, by_option=False)
    judged = known.counts * answers_per_task >= MIN_ANSWERS
    if judged.sum() < MIN_RATERS:
        return np.zeros(own.n_options, dtype=bool)
    shares = _shares(known, shared_choices, uniform)
    index = u_part(known, shares, len(known.reward), EXPLORATION / answers_per_task)
    lowest = _lowest_accuracy(known.means[judged])
    return judged & (index < min(lowest, CHANCE + THRESHOLD_SHARE * (lowest - CHANCE)))


def _lowest_accuracy(accuracy: Floats) -> float:
    if len(accuracy) > _MAX_VOTERS:
        accuracy = np.quantile(accuracy, np.linspace(0, 1, _MAX_VOTERS))
    # The better half always stays, so that the estimate never rests on a few raters.
    return float(min(accuracy[best_set(accuracy)].min(), np.median(accuracy)))


def _shares(own: History, shared_choices: Sequence[Floats], uniform: bool) -> Floats:
    """U_part's β relative to a typical chosen rater, since among many raters every share is tiny.

    In `shared_choices` a rater whom that sibling never met is NaN, and loses nothing by it.
    """
    shares = np.ones(own.n_options)
    if not shared_choices:
        return shares
    choices = np.array(shared_choices)
    met = ~np.isnan(choices).all(axis=0) & (own.counts > 0)
    if met.any():
        lead = own.means[met] - own.means[met].min()
        # The first row assigns this campaign to a group, scaled so as to add nothing to β.
        rows = np.vstack([lead * 1e-9, np.nan_to_num(choices[:, met])])
        beta = choice_shares(rows, preferences=None if uniform else np.array([lead, -lead]))
        shares[met] = np.minimum(beta * met.sum(), 1)
    return shares
