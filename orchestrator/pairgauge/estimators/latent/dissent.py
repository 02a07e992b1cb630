"""Telling a minority that sees the items differently from raters who click at random.

Neither agrees with the majority, but only a minority's answers predict each other.
"""

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats
from pairgauge.estimators.latent.chain import Chain, Problem
from pairgauge.estimators.latent.draws import Draws, implied_of, record
from pairgauge.estimators.latent.kinds import agreement
from pairgauge.estimators.latent.observations import observe
from pairgauge.raters.by_rater import only
from pairgauge.raters.copies import copied

FOLDS = 3
WARMUP_SWEEPS, KEPT_SWEEPS, ADAPTATION = 25, 15, 0.3
FEWEST_ANSWERS_PER_ITEM = 2
# In standard errors: the suspects' agreement as a group, and then each member's.
GROUP_EVIDENCE, MEMBER_EVIDENCE = 3.5, 1.5


def find_dissenters(answers: Answers, suspects: Bools, rng: np.random.Generator) -> Bools:
    """The suspects whose answers are predicted by a fit to the other suspects' answers."""
    answers = only(answers, suspects[answers.rater] & ~copied(answers))
    suspects = np.bincount(answers.rater, minlength=answers.n_raters) > 0
    if suspects.sum() < 2 or len(answers) < FEWEST_ANSWERS_PER_ITEM * answers.n_items:
        return np.zeros_like(suspects)
    rater = answers.rater
    fold = (np.cumsum(suspects) % FOLDS)[rater]
    predicted = np.zeros(len(answers))
    for held_out in (fold == k for k in np.unique(fold)):
        predicted[held_out] = _predict(answers, held_out, rng)

    scores = agreement(rater, answers.value, predicted, answers.n_raters)
    shares = np.bincount(rater, minlength=answers.n_raters) / len(answers)
    # Any two answers vouch for each other, which doubles the variance of the group's score.
    group_score = scores @ np.sqrt(shares / 2)
    return np.asarray((scores > MEMBER_EVIDENCE) & (group_score > GROUP_EVIDENCE))


def _predict(answers: Answers, held_out: Bools, rng: np.random.Generator) -> Floats:
    problem = Problem(observe(only(answers, ~held_out)), np.zeros(answers.n_raters, bool))
    chain, pairs = Chain(problem, None, rng), answers.pair[held_out]
    draws = []
    for sweep in range(WARMUP_SWEEPS + KEPT_SWEEPS):
        chain.sweep(ADAPTATION, judged=None)
        if sweep >= WARMUP_SWEEPS:
            draws.append(record(chain, "raters", rng))
    stacked = Draws(*map(np.stack, zip(*draws, strict=True)))
    means = implied_of(stacked, problem.seen, pairs, repeated=np.empty(0, np.int64)).means
    return np.asarray(means.mean(axis=0))
