"""Who gets further tasks: the best set, and everyone who may yet belong to it."""

from collections.abc import Sequence

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.raters.bandits import (
    HIGHEST_REWARD,
    LOWEST_REWARD,
    Experience,
    choice_shares,
    pooled,
    u_part,
)
from pairgauge.raters.cells import means
from pairgauge.raters.labelers import Schedule
from pairgauge.raters.voting import best_set

SCHEDULE = Schedule(testers_per_log=1, tests_per_log=2)
CHANCE = 0.5
FEWEST_ANSWERS = 10
FEWEST_RATERS = 5
# UCB1's L for one answer. A guesser's score has a variance of 1/4, and UCB1's own constant, which
# allows for the worst case, would have a campaign buy dozens of tasks from each guesser.
EXPLORATION = 1 / 16
# The vote of more raters than this is so sure that its error is too small for a float.
_MOST_VOTERS = 201


def task_rewards(n_raters: int, task: Ints, rater: Ints, scores: Floats) -> Experience:
    """A reward for each rater's task: the mean of the scores of its answers, where any is known."""
    keys, submission = np.unique(task * n_raters + rater, return_inverse=True)
    reward = means(submission, scores, len(keys))
    known = ~np.isnan(reward)
    raters = keys[known] % max(n_raters, 1)
    return Experience(n_raters, raters, reward[known].clip(LOWEST_REWARD, HIGHEST_REWARD))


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
