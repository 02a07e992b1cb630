from itertools import combinations, product

import numpy as np
import pytest

from pairgauge.raters.labelers import LabelerSelection, Schedule
from pairgauge.raters.voting import best_set, leave_one_out_medians, vote_accuracy, vote_weights

ACCURACY = np.array([0.55, 0.9, 0.85, 0.5, 0.88])
EVERYONE = np.arange(5)


def enumerated(accuracy, weights):
    total = 0
    for right in map(np.array, product([True, False], repeat=len(accuracy))):
        lead = weights[right].sum() - weights[~right].sum()
        total += np.where(right, accuracy, 1 - accuracy).prod() * (np.sign(lead) + 1) / 2
    return total


@pytest.mark.parametrize("voting", ["simple", "weighted"])
@pytest.mark.parametrize("price", [0, 0.01])
@pytest.mark.parametrize("seed", range(5))
def test_the_linear_search_finds_the_best_of_all_sets(voting, price, seed):
    accuracy = np.random.default_rng(seed).uniform(0.4, 0.9, 6)
    weights = vote_weights(accuracy, voting)

    def worth(chosen):
        return enumerated(accuracy[chosen], weights[chosen]) - price * len(chosen)

    found = best_set(accuracy, voting, np.full(6, float(price)))
    subsets = (list(chosen) for size in range(1, 7) for chosen in combinations(range(6), size))
    assert worth(found) == pytest.approx(max(map(worth, subsets)), abs=1e-3)
    assert vote_accuracy(accuracy, weights) == pytest.approx(
        worth(list(range(6))) + 6 * price, abs=1e-3
    )
    assert voting == "weighted" or len(found) % 2


def test_a_dear_labeler_gives_way_to_a_cheap_one_who_is_nearly_as_good():
    assert best_set(np.array([0.91, 0.9, 0.6]), costs=np.array([0.1, 0.01, 0.1])).tolist() == [1]


def test_each_rating_is_set_against_the_weighted_median_of_the_others():
    rng = np.random.default_rng(0)
    for size in rng.integers(2, 9, 100):
        values, weights = rng.integers(5, size=size) / 4, rng.integers(1, 4, size)
        medians = [
            np.median(np.repeat(np.delete(values, own), np.delete(weights, own)))
            for own in range(size)
        ]
        assert leave_one_out_medians(values, weights).tolist() == medians


def labelled(tasks, present=lambda task: EVERYONE, **options):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=tasks)
    learner = LabelerSelection(5, Schedule(2, 1), **options)

    def buy(task, labeler):
        return truth[task] ^ (rng.random() > ACCURACY[labeler])

    return learner, [learner.handle(task, present(task), buy) for task in range(tasks)], truth


def test_selection_settles_on_the_best_set_and_explores_ever_less():
    learner, outcomes, _ = labelled(1000)
    assert sorted(learner.best_set(EVERYONE)) == [1, 2, 4]
    assert learner.accuracy == pytest.approx(ACCURACY, abs=0.12)
    exploring = np.array([outcome.kind != "keeper" for outcome in outcomes])
    assert exploring[:500].sum() > 4 * exploring[500:].sum() > 0
    assert all((outcome.label is None) == (outcome.kind == "retest") for outcome in outcomes)


def test_a_late_arrival_is_tried_and_the_absent_are_never_asked():
    def present(task):
        return np.array([0, 1, 2, 3] if task < 300 else [0, 2, 3, 4])

    _, outcomes, _ = labelled(600, present, voting="weighted", costs=np.full(5, 0.01))
    assert all(set(o.labelers) <= set(present(task)) for task, o in enumerate(outcomes))
    assert sum(4 in outcome.labelers for outcome in outcomes[500:]) > 80


def test_asking_one_by_one_buys_fewer_labels_for_an_easier_standard():
    def bought_and_right(certainty):
        _, outcomes, truth = labelled(600, voting="weighted", certainty=certainty)
        kept = [(o, right) for o, right in zip(outcomes, truth, strict=True) if o.kind == "keeper"]
        return np.mean([(len(o.labelers), o.label == right) for o, right in kept], axis=0)

    lax, strict = bought_and_right(0.9), bought_and_right(0.99)
    assert lax[0] < strict[0] < 5
    assert strict[1] > 0.93
