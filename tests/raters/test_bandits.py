import numpy as np
import pytest

from pairgauge.raters.bandits import (
    History,
    choice_shares,
    distortion,
    pooled,
    preference_groups,
    u_full,
    u_part,
    ucb1,
)
from pairgauge.raters.selection import below_threshold
from pairgauge.raters.testers import Exploration


def history(*rewards):
    return History.of(rewards)


def test_ucb1_is_the_mean_plus_a_bonus_and_tries_the_untried_first():
    index = ucb1(history([0.2, 0.4], [0.9], []), time=10)
    assert index == pytest.approx(
        [0.3 + np.sqrt(np.log(10)), 0.9 + np.sqrt(2 * np.log(10)), np.inf]
    )


def test_u_full_undoes_a_distortion_and_counts_the_others_samples():
    own, other = history([0.3, 0.5], [0.8], []), history([0.09, 0.25], [0.64], [0.36])
    assert distortion(own.log_means, other.log_means) == pytest.approx([0.5] * 3)
    bonus = np.sqrt(2 * np.log(10) / np.array([4, 2, 1]))
    assert u_full(own, [other], time=10) == pytest.approx(np.array([0.4, 0.8, 0.6]) + bonus)


def test_one_distortion_for_all_options_lets_others_correct_an_unlucky_sample():
    own, other = history([0.3], [0.8]), history([0.8] * 5, [0.3] * 5)
    assert pooled(own, [other]).means == pytest.approx([0.3, 0.8])
    assert pooled(own, [other], by_option=False).means[0] > 0.7


def test_u_part_prefers_what_the_group_chooses_and_discounts_other_groups():
    choices = np.array([[5.0, 3, 1], [9, 4, 0], [0, 10, 40]])
    orders = np.array([[3.0, 2, 1], [1, 2, 3]])
    own = history([0.5], [0.5], [0.5])
    assert preference_groups(choices, orders).tolist() == [0, 0, 1]
    assert np.argmax(u_part(own, choice_shares(choices), time=9)) == 2
    assert np.argmax(u_part(own, choice_shares(choices, 0, orders), time=9)) == 0


GOOD = [[0.9], [0.88], [0.92], [0.87], [0.91]]


def test_a_guesser_goes_at_once_and_a_doubtful_rater_only_on_more_evidence():
    assert below_threshold(history(*GOOD, [0.6], [0.66], []), 20).tolist() == [0] * 5 + [1, 0, 0]
    assert below_threshold(history(*GOOD, [0.66] * 9), 20).tolist() == [0] * 5 + [1]


def test_a_noisy_but_sincere_rater_stays():
    assert not below_threshold(history(*GOOD, [0.75] * 50), 20).any()


def test_few_raters_or_few_answers_bar_nobody_and_half_always_stay():
    assert not below_threshold(history([0.9], [0.9], [0.1]), 20).any()
    assert not below_threshold(history(*GOOD, [0.1]), 2).any()
    for seed in range(20):
        rewards = np.random.default_rng(seed).uniform(0.01, 0.99, (300 if seed else 9, 1))
        assert below_threshold(history(*rewards), 500).mean() <= 0.5


def test_siblings_rewards_bar_a_rater_who_has_not_come_yet():
    nobody_yet = history(*[[]] * 6)
    assert below_threshold(nobody_yet, 20, [history(*GOOD, [0.5])]).tolist() == [0] * 5 + [1]


def test_siblings_choices_end_the_doubt_unless_they_want_another_kind_of_rater():
    own = history(*GOOD, [0.665])
    alike, opposite = np.array([5.0, 4, 7, 3, 6, 0]), np.array([30.0, 40, 10, 50, 20, 200])
    assert not below_threshold(own, 20)[-1]
    assert below_threshold(own, 20, shared_choices=[alike])[-1]
    assert not below_threshold(own, 20, shared_choices=[np.where(alike > 0, alike, np.nan)])[-1]
    assert not below_threshold(own, 20, shared_choices=[alike, opposite / 5], uniform=True)[-1]
    assert below_threshold(own, 20, shared_choices=[alike, opposite / 20], uniform=False)[-1]


def test_testers_keep_a_page_full_and_take_a_falling_share():
    testers, shares = Exploration(), []
    for task in range(400):
        page = testers.fill([(task, 1000 + slot) for slot in range(20)])
        assert len(set(page)) == len(page) == 20
        shares.append(sum(pair in testers.offered for pair in page) / 20)
    assert max(shares) <= 0.2
    assert np.mean(shares[:40]) > 5 * np.mean(shares[40:]) > 0
    seen = set(testers.offered)
    assert not seen & set(Exploration(400, [(*pair, 0) for pair in seen]).fill([(0, 1)] * 20, seen))
