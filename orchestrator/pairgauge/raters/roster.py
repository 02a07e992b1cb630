"""Who gets further tasks: the best set, and everyone who may not be far behind it."""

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
    Experience,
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
# Far enough below chance that no benefit of the doubt makes up for it.
FLAGGED_REWARD = 0.25
FEWEST_ANSWERS = 10
FEWEST_RATERS = 5
# A rater stays for this share of the lead that the best set's weakest has over chance. Keeping the
# best set alone costs accuracy: the opinions of noisy but sincere people are part of the truth.
ENOUGH_LEAD = 0.5
# UCB1's L for one answer. A guesser's score has a variance of 1/4, and UCB1's own constant, which
# allows for the worst case, would have a campaign buy dozens of tasks from each guesser.
EXPLORATION = 1 / 64
# The vote of more raters than this is so sure that its error is too small for a float.
_MOST_VOTERS = 201


@dataclass(frozen=True)
class Work:
    """What one campaign has seen of its raters."""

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
        """A reward for each task's worth of a worker's answers, which is a half for guessing."""
        rater, score = self._scores()
        counts = np.bincount(rater, minlength=self.answers.n_raters)
        tasks = np.maximum(np.rint(counts / self.answers_per_task), counts >= FEWEST_ANSWERS)
        tasks = tasks.astype(np.int64)
        first_task = np.cumsum(tasks) - tasks
        turn = np.arange(len(rater)) - (np.cumsum(counts) - counts)[rater]
        task, enough = first_task[rater] + turn * tasks[rater] // counts[rater], tasks[rater] > 0
        reward = means(task[enough], score[enough], tasks.sum()).clip(LOWEST_REWARD, HIGHEST_REWARD)
        return {
            worker: reward[first : first + count].tolist()
            for worker, first, count in zip(self.workers, first_task, tasks, strict=True)
            if count and worker is not None
        }

    def _scores(self) -> tuple[Ints, Floats]:
        """The answers that can be judged, sorted by rater: whose each is, and what it earns.

        A rater's mean is (1 + agreement) / 2, in which each tester and check counts as one more
        answer. A rater whom the estimator flags earns less.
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
    work: Work,
    shared_rewards: Sequence[Rewards] = (),
    shared_choices: Sequence[Mapping[Any, float]] = (),
    uniform: bool = True,
) -> set[Any]:
    """The workers who get no further tasks. Nobody is barred for sharing a minority's view."""
    from pairgauge.raters.groups import find_groups

    own = work.rewards()
    workers = sorted({worker for found in (own, *shared_rewards) for worker in found})
    poor = unwanted(
        Experience.of([own.get(worker, ()) for worker in workers]),
        work.answers_per_task,
        [Experience.of([found.get(w, ()) for w in workers]) for found in shared_rewards],
        [np.array([found.get(w, np.nan) for w in workers]) for found in shared_choices],
        uniform,
    )
    if not poor.any():
        return set()
    return set(compress(workers, poor)) - set(compress(work.workers, find_groups(work.answers) > 1))


def unwanted(
    own: Experience,
    answers_per_task: int,
    shared_rewards: Sequence[Experience] = (),
    shared_choices: Sequence[Floats] = (),
    uniform: bool = True,
) -> Bools:
    """The raters whose index falls well short of the accuracy of everyone in the best set.

    The index is UCB1's; with `shared_rewards` U_full's, and with `shared_choices` U_part's. The
    bar is an accuracy and not a number of places, so newcomers displace nobody.
    """
    known = pooled(own, shared_rewards, by_option=False)
    judged = known.counts * answers_per_task >= FEWEST_ANSWERS
    if judged.sum() < FEWEST_RATERS:
        return np.zeros(own.n_options, dtype=bool)
    shares = _shares(known, shared_choices, uniform)
    index = u_part(known, shares, len(known.reward), EXPLORATION / answers_per_task)
    least = _least_accuracy(known.means[judged])
    return judged & (index < min(least, CHANCE + ENOUGH_LEAD * (least - CHANCE)))


def _least_accuracy(accuracy: Floats) -> float:
    if len(accuracy) > _MOST_VOTERS:
        accuracy = np.quantile(accuracy, np.linspace(0, 1, _MOST_VOTERS))
    # However the vote falls, the better half stays, so that a few cannot set the scale alone.
    return float(min(accuracy[best_set(accuracy)].min(), np.median(accuracy)))


def _shares(own: Experience, shared_choices: Sequence[Floats], uniform: bool) -> Floats:
    """U_part's β relative to a typical chosen rater, since among many raters every share is tiny.

    In `shared_choices` a rater whom that sibling never met is NaN, and loses nothing by it.
    """
    shares = np.ones(own.n_options)
    if not shared_choices:
        return shares
    choices = np.array(shared_choices)
    met = ~np.isnan(choices).all(axis=0) & (own.counts > 0)
    if met.any():
        liking = own.means[met] - own.means[met].min()
        # The first row places this campaign in a group, and is too small to count as choices.
        rows = np.vstack([liking * 1e-9, np.nan_to_num(choices[:, met])])
        beta = choice_shares(rows, preferences=None if uniform else np.array([liking, -liking]))
        shares[met] = np.minimum(beta * met.sum(), 1)
    return shares
