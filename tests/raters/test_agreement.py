import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from pairgauge import InputError, Study
from pairgauge.answers import Answers
from pairgauge.raters.agreement import agreement, answer_scores
from pairgauge.raters.groups import find_groups
from pairgauge.raters.profile import profile
from tests.support.crowds import N_ITEMS, ratings, study_of, view

SPAM = ["random", "constant", "reversed"]


def correctness(study):
    return study.estimate().answers.correctness


def test_correctness_follows_agreement_and_needs_something_to_compare():
    learnt = correctness(study_of(ratings([0] * 8 + SPAM)))
    assert learnt[:8].min() > 0.75 > 0.62 > learnt[8:].max()
    assert correctness(study_of(ratings([0]) * 3)).tolist() == [0.8]


@pytest.mark.parametrize("voters", [2, 3, 7])
def test_correctness_of_yes_or_no_answers_is_near_the_truth(voters):
    rng, pairs = np.random.default_rng(voters), np.column_stack(np.triu_indices(40, 1))
    study = Study(range(40), high="different", estimator="tri-exp", buckets=2)
    study.tell(
        (w, a, b, (a % 2 != b % 2) ^ (rng.random() < 0.1)) for a, b in pairs for w in range(voters)
    )
    assert correctness(study) == pytest.approx(0.9, abs=0.04)


def test_checks_outrank_agreement_and_a_stated_value_outranks_both():
    rows, checks = ratings([0] * 5), {0: (0, 5), 1: (5, 5)}
    learning, stated = study_of(rows, rater_correctness={1: 0.6}), study_of(rows, correctness=0.7)
    before = learning.estimate().matrix
    learning.screen(checks)
    stated.screen(checks)
    assert correctness(learning)[:2] == pytest.approx([0.4, 0.6])
    assert not np.allclose(learning.estimate().matrix, before)
    assert correctness(stated).tolist() == [0.7] * 5
    with pytest.raises(InputError, match="passed"):
        learning.screen({0: (3, 2)})


def test_correctness_depends_on_the_answers_alone():
    rows = ratings([0] * 4 + SPAM)
    stepwise, restored = study_of(rows[:100]), study_of(rows)
    stepwise.estimate()
    stepwise.tell(rows[100:])
    restored.restore(stepwise.snapshot())
    assert np.array_equal(restored.estimate().matrix, stepwise.estimate().matrix)


@pytest.mark.parametrize("estimator", ["tri-exp", "latent"])
def test_agreement_tells_the_manners_apart(estimator):
    estimate = study_of(ratings([0] * 8 + SPAM), estimator).estimate()
    found = agreement(estimate.answers, estimate.fit)
    assert found[:8].min() > 0.6
    assert found[8:] == pytest.approx([0, 0, -0.8], abs=0.3)
    scores = answer_scores(estimate.answers, estimate.fit).reshape(11, -1)
    assert np.nanmean(scores, axis=1) == pytest.approx((1 + found) / 2)
    assert [bool(reason) for reason in profile(estimate.answers, estimate.fit)["reason"][:8]] == [
        False
    ] * 8


def test_a_page_of_pairs_that_are_all_alike_judges_nobody():
    answers = study_of([(w, 0, b, 1) for w in range(3) for b in range(1, 16)]).estimate().answers
    assert np.isnan(agreement(answers, None)).all()
    assert np.isnan(answer_scores(answers, None)).all()


def test_nobody_is_borne_out_by_their_own_answers():
    estimate = study_of(ratings(["random"] * 4, each=30), "latent").estimate()
    assert agreement(estimate.answers, estimate.fit).mean() < 0.2


def test_groups_get_a_matrix_each_and_the_minority_is_not_flagged():
    study = study_of(ratings([0] * 14 + [1] * 6 + SPAM * 2), "latent")
    majority, minority = study.groups()
    assert set(range(14)) <= set(majority.workers)
    assert set(range(14, 20)) <= set(minority.workers)
    assert len(majority.workers) + len(minority.workers) <= 21
    for group, seed in ((majority, 0), (minority, 1)):
        assert np.corrcoef(squareform(group.matrix), view(seed))[0, 1] > 0.95
    estimate = study.estimate()
    described = profile(estimate.answers, estimate.fit)
    assert not any(described["flag"][14:20])
    assert set(described["reason"][14:20]) == {"sees the items as group 2 does"}


def test_pairs_that_everyone_rated_hide_no_group():
    rng, views = (
        np.random.default_rng(0),
        [pdist(np.random.default_rng(s).random((80, 2))) for s in (1, 2)],
    )
    rater = np.repeat(np.arange(300), 30)
    turn = np.arange(len(rater)) % 30
    pair = np.where(turn < 3, turn, rng.integers(len(views[0]), size=len(rater)))
    value = np.where(rater < 200, views[0][pair], views[1][pair]) + rng.normal(0, 0.1, len(pair))
    groups = find_groups(Answers(80, pair, rater, value, 0 * value, np.ones(300)))
    assert np.mean(groups == 1 + (np.arange(300) >= 200)) > 0.9


def test_three_views_make_three_groups():
    answers = study_of(ratings([0] * 10 + [1] * 8 + [2] * 6)).estimate().answers
    assert find_groups(answers).tolist() == [1] * 10 + [2] * 8 + [3] * 6


@pytest.mark.parametrize(
    "manners",
    [[0] * 20, [0] * 14 + SPAM * 4, [0] * 10 + ["reversed"] * 8, ["random"] * 20, ["constant"] * 9],
)
@pytest.mark.parametrize(("each", "noise"), [(12, 0.1), (40, 0.3), (120, 0.02), (120, 0)])
def test_noise_spam_and_uses_of_the_scale_make_no_groups(manners, each, noise):
    assert study_of(ratings(manners, each, noise, seed=each)).groups() == []


def test_a_study_with_little_or_nothing_has_no_groups():
    assert Study(range(N_ITEMS), high="different").groups() == []
    assert (
        study_of([(rater, 0, b, b % 2) for rater in range(7) for b in range(1, 10)]).groups() == []
    )


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_any_answers_can_be_described(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        n_items, n_raters, size = rng.integers(3, 9), rng.integers(1, 14), rng.integers(400)
        rater = np.unique(rng.integers(n_raters, size=size), return_inverse=True)[1]
        pair = rng.integers(n_items * (n_items - 1) // 2, size=size)
        value = [rng.random(size).round(), pair % 2.0, (pair + rater) % 2.0][rng.integers(3)]
        everyone = np.ones(len(set(rater)))
        answers = Answers(n_items, pair, rater, value, np.zeros(size), everyone)
        described = profile(answers, None)
        assert {len(column) for column in described.values()} == {len(everyone)}
        assert not np.any(abs(described["agreement"]) > 1 + 1e-9)
        assert np.array_equal(find_groups(answers), described["group"])
