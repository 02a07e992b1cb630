"""Who gets further tasks: the best set, and everyone who may yet belong to it."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.methods.base import Fit
from pairgauge.raters.agreement import answer_scores, flagged
from pairgauge.raters.bandits import (
    HIGHEST_REWARD,
    LOWEST_REWARD,
    Experience,
    choice_shares,
    pooled,
    u_part,
)
from pairgauge.raters.cells import means
from pairgauge.raters.correctness import agrees
from pairgauge.raters.labelers import Schedule
from pairgauge.raters.voting import Voting, best_set, majority_rating, vote_weights

Pair = tuple[int, int]
SCHEDULE = Schedule(testers_per_log=1, tests_per_log=2)
MOST_OF_A_PAGE = 0.2
FEWEST_VOTERS = 2
CHANCE = 0.5
# Far enough below chance that no benefit of the doubt makes up for it.
FLAGGED_REWARD = 0.25
FEWEST_ANSWERS = 10
FEWEST_RATERS = 5
# UCB1's L for one answer. A guesser's score has a variance of 1/4, and UCB1's own constant, which
# allows for the worst case, would have a campaign buy dozens of tasks from each guesser.
EXPLORATION = 1 / 16
# The vote of more raters than this is so sure that its error is too small for a float.
_MOST_VOTERS = 201


class Exploration:
    """Chooses the testers, and puts them on pages for as long as the schedule says to explore."""

    def __init__(self, tasks: int = 0, offered: Iterable[Sequence[int]] = ()) -> None:
        self.tasks = tasks
        self.offered = {(a, b): times for a, b, times in offered}

    def fill(self, page: Sequence[Pair], seen: Container[Pair] = (), places: int = 1) -> list[Pair]:
        """The page, with testers that its rater has not `seen` in place of its last pairs."""
        self.tasks += places
        offered, room = self.offered, int(len(page) * MOST_OF_A_PAGE)
        for pair in page[:room]:
            if len(offered) < SCHEDULE.testers(self.tasks):
                offered.setdefault(pair, 0)
        due = [p for p in offered if offered[p] < SCHEDULE.tests(self.tasks) and p not in seen]
        chosen = sorted(due, key=offered.__getitem__)[:room]
        offered |= {pair: offered[pair] + places for pair in chosen}
        rest = Counter(page) - Counter(chosen)
        return [*list(rest.elements())[: len(page) - len(chosen)], *chosen]


def tester_results(answers: Answers, testers: Ints, accuracy: Floats, voting: Voting) -> Ints:
    """For each rater, the testers on which they agreed with the others' vote, and those judged."""
    weights = vote_weights(accuracy, voting)
    results = np.zeros((2, answers.n_raters), dtype=np.int64)
    for tester in testers:
        asked = answers.pair == tester
        raters, rater = np.unique(answers.rater[asked], return_inverse=True)
        values = means(rater, answers.value[asked], len(raters))
        for own in range(len(raters) if len(raters) > FEWEST_VOTERS else 0):
            vote = majority_rating(np.delete(values, own), np.delete(weights[raters], own))
            results[:, raters[own]] += (int(agrees(values[own], vote)), 1)
    return results


def task_rewards(
    answers: Answers, fit: Fit, answers_per_task: int, testers: Ints, voting: Voting, checks: Ints
) -> Experience:
    """A reward for each task's worth of a rater's answers, which is a half for guessing.

    It is (1 + agreement) / 2, in which each tester and each of `checks` (a row of those passed and
    a row of those asked) counts as one more answer. A rater whom the estimator flags gets less.
    """
    size, scores = answers.n_raters, answer_scores(answers, fit)
    accuracy = np.nan_to_num(means(answers.rater, scores, size), nan=CHANCE)
    passed, asked = checks + tester_results(answers, testers, accuracy, voting)
    scored = np.flatnonzero(~np.isnan(scores))
    scored = scored[np.argsort(answers.rater[scored], kind="stable")]
    rater, counts = answers.rater[scored], np.bincount(answers.rater[scored], minlength=size)
    blended = (counts[rater] * scores[scored] + passed[rater]) / (counts + asked)[rater]
    blended[flagged(answers, fit)[rater]] = FLAGGED_REWARD
    tasks = np.maximum(np.rint(counts / answers_per_task), counts >= FEWEST_ANSWERS).astype(int)
    turn = np.arange(len(rater)) - (np.cumsum(counts) - counts)[rater]
    task = (np.cumsum(tasks) - tasks)[rater] + turn * tasks[rater] // counts[rater]
    enough = tasks[rater] > 0
    reward = means(task[enough], blended[enough], tasks.sum())
    return Experience(
        size, np.repeat(np.arange(size), tasks), reward.clip(LOWEST_REWARD, HIGHEST_REWARD)
    )


def unwanted(
    own: Experience,
    answers_per_task: int,
    shared_rewards: Sequence[Experience] = (),
    shared_choices: Sequence[Floats] = (),
    uniform: bool = True,
) -> Bools:
    """The raters whose index is below the accuracy of everyone in the best set.

    The index is UCB1's; with `shared_rewards` U_full's, and with `shared_choices` U_part's. The
    bar is an accuracy and not a number of places, so newcomers displace nobody.
    """
    known = pooled(own, shared_rewards, by_option=False)
    judged = known.counts * answers_per_task >= FEWEST_ANSWERS
    if judged.sum() < FEWEST_RATERS:
        return np.zeros(own.n_options, dtype=bool)
    shares = _shares(known, shared_choices, uniform)
    index = u_part(known, shares, len(known.reward), EXPLORATION / answers_per_task)
    return judged & (index < _least_accuracy(known.means[judged]))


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
