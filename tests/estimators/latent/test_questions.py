from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairgauge import Study
from tests.support.latent import plane, random_pairs, rate, told


@settings(max_examples=40, deadline=None, derandomize=True)
@given(n_items=st.integers(3, 30), count=st.integers(1, 600), later=st.integers(0, 100))
def test_questions_before_any_answer_are_spread_evenly(n_items, count, later):
    study = Study(range(n_items), high="different")
    pairs = study.ask(count)
    by_item = np.bincount(np.ravel(pairs), minlength=n_items)
    assert len(pairs) == count
    assert np.ptp(by_item) <= 2
    times = Counter(pairs + study.ask(later))
    if count + later <= n_items * (n_items - 1) // 2:
        assert max(times.values()) == 1


@pytest.mark.parametrize("over", ["mean", "max"])
def test_questions_go_to_the_item_that_nobody_rated(over):
    rng = np.random.default_rng(0)
    study = told(16, rate(plane(16), random_pairs(15, 400, rng), rng), over=over)
    assert all(15 in pair for pair in study.ask(1) + study.ask(1) + study.ask(1))
    assert sum(15 in pair for pair in study.ask(10)) >= 6


def test_questions_still_out_are_not_asked_again():
    rng = np.random.default_rng(0)
    study = told(30, rate(plane(30), random_pairs(30, 200, rng), rng))
    assert len(set(study.ask(30)) & set(study.ask(30))) <= 3


def test_far_more_questions_than_pairs_can_be_asked():
    rng = np.random.default_rng(0)
    study = told(5, rate(plane(5), random_pairs(5, 20, rng), rng))
    times = Counter(study.ask(5000))
    assert (times.total(), len(times)) == (5000, 10)


@pytest.mark.parametrize("over", ["mean", "max"])
def test_a_large_study_spreads_its_questions(over):
    rng = np.random.default_rng(0)
    study = told(170, rate(plane(170), random_pairs(170, 400, rng), rng), over=over)
    pairs = study.ask(700)
    assert len(pairs) == 700
    assert len(set(pairs)) > 650
    assert len(np.unique(pairs)) > 140


@pytest.mark.parametrize("first", [0, 100])
def test_a_large_study_opens_with_every_item_against_the_same_few(first):
    rng = np.random.default_rng(0)
    study = Study(range(200), high="different")
    told_first = study.ask(first) if first else []
    study.tell(rate(plane(200), told_first, rng))
    pairs = np.array(told_first + study.ask(300) + study.ask(400 - first))
    shares = np.bincount(pairs.ravel())
    pivots = np.argsort(shares)[-8:]
    assert 0.6 < np.isin(pairs, pivots).any(axis=1).mean() < 0.9
    assert shares.min() >= 2
    assert len(np.unique(pairs, axis=0)) > 600


def test_small_asks_of_several_raters_a_pair_complete_the_opening():
    study = Study(range(200), high="different")
    pairs = np.unique(
        [pair for _ in range(8) for pair in study.ask(100, raters_per_pair=3)], axis=0
    )
    pivots = np.isin(pairs, np.argsort(np.bincount(pairs.ravel()))[-8:]).sum(axis=1)
    assert np.count_nonzero(pivots == 2) == 28
    assert 0.69 < np.mean(pivots > 0) < 0.75


def test_a_study_of_neighbours_opens_with_pairs_that_the_features_put_near():
    points = np.random.default_rng(0).normal(size=(200, 4))
    ranks = np.linalg.norm(points[:, None] - points, axis=2).argsort().argsort()
    shares = {}
    for over in ("mean", "neighbours"):
        a, b = np.transpose(
            Study(range(200), high="different", features=points, over=over).ask(500)
        )
        shares[over] = np.mean(np.minimum(ranks[a, b], ranks[b, a]) <= 15)
    assert shares["neighbours"] > 0.75 > 0.45 > shares["mean"]
