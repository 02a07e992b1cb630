from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from pairgauge import Study
from pairgauge.estimators.histogram.next_best import NextBest
from pairgauge.estimators.histogram.tri_exp import TrianglePropagator
from tests.support import plain_tri_exp as plain
from tests.support.histograms import rated, square_distances, told

ESTIMATORS = ["tri-exp", "bl-random", "ls-maxent-cg", "maxent-ips"]


def problem(n_items, share_known, seed=0):
    rng = np.random.default_rng(seed)
    distances = square_distances(n_items, rng)
    return n_items, distances, rng.random(len(distances)) < share_known


@pytest.mark.parametrize("over", ["mean", "max"])
@pytest.mark.parametrize("seed", range(4))
def test_the_question_is_the_one_that_the_plain_look_ahead_finds(over, seed):
    n_items, distances, known = problem(9, 0.6, seed)
    remaining = plain.look_ahead(n_items, rated(distances, 4, 0.8), known, over)
    best = np.flatnonzero(~known)[remaining.round(9).argmin()]
    expected = list(combinations(range(n_items), 2))[best]
    assert told(n_items, distances, known, over=over).ask(1) == [expected]


def test_a_batch_is_the_online_choice_repeated():
    one_by_one = told(*problem(9, 0.5))
    assert told(*problem(9, 0.5)).ask(2) == one_by_one.ask(1) + one_by_one.ask(1)


@pytest.mark.parametrize("time_budget", [1e-6, 0.01, 0.1, np.inf])
def test_any_time_budget_gives_distinct_open_pairs(time_budget):
    n_items, distances, known = problem(12, 0.3)
    propagator = TrianglePropagator(n_items, 4)
    pdfs = propagator.estimate(rated(distances, 4, 0.8), known)
    pending = np.flatnonzero(~known)[:5]
    selection = NextBest(propagator, time_budget=time_budget)
    chosen = selection.choose(pdfs, known, pending, 30, np.random.default_rng(0))
    assert len(set(chosen) - set(pending) - set(np.flatnonzero(known))) == 30


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_an_offline_plan_covers_every_pair_before_it_repeats(estimator):
    plan = Study("abcd", high="different", estimator=estimator).ask(20)
    assert len(plan) == 20
    assert len(set(plan[:6])) == 6
    assert set(Counter(plan).values()) == {3, 4}


def test_a_large_plan_reaches_every_item():
    plan = Study(range(93), high="different", estimator="tri-exp").ask(400)
    assert len(set(plan)) == 400
    assert len({item for pair in plan for item in pair}) == 93


def test_pairs_with_fewest_answers_in_or_out_are_asked_again_first():
    study = Study("abc", high="different", estimator="tri-exp")
    study.tell([("w", "a", "b", 0.6)] * 3 + [("w", "a", "c", 0.6)] + [("w", "b", "c", 0.6)] * 6)
    assert study.ask(1, raters_per_pair=9) == [("a", "c")]
    assert study.ask(1) == [("a", "b")]
