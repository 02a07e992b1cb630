"""The default estimator on triplets and odd-one-out, from simulated raters with Gaussian noise."""

from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from pairgauge import InputError, Study
from pairgauge.questions import KINDS
from pairgauge.questions.chances import implied_distances, simulated_choices
from tests.support.choices import CHOICE_KINDS, crowd, triples

N_ITEMS, NOISE = 20, 0.12
every_kind = pytest.mark.parametrize("kind", CHOICE_KINDS)


def points_of(n_items):
    return np.random.default_rng(1).random((n_items, 2))


def truth(kind, points):
    square, pairs = squareform(pdist(points)), np.arange(len(pdist(points)))
    return implied_distances(KINDS[kind](), square, NOISE, pairs)


def told(kind, n_items, rows, **options):
    study = Study(range(n_items), kind=kind, **options)
    study.tell(rows)
    return study


@cache
def fitted(kind, n_items=N_ITEMS):
    rows = crowd(kind, [(points_of(n_items), NOISE)] * 20, n_items)
    return told(kind, n_items, rows).estimate()


def error(estimate, kind, points):
    return float(np.sqrt(np.mean((estimate.condensed - truth(kind, points)) ** 2)))


@every_kind
def test_distances_are_near_the_truth_and_their_sds_say_how_near(kind):
    estimate = fitted(kind)
    real = error(estimate, kind, points_of(N_ITEMS))
    assert real < 0.1
    assert 0.7 < real / np.sqrt(estimate.variance()) < 1.25
    assert 0 < estimate.crowd_variance() < estimate.variance() / 4


@every_kind
@pytest.mark.parametrize("n_items", [N_ITEMS, 45])
def test_a_distance_is_the_chance_that_the_pair_is_not_called_closest(kind, n_items):
    estimate, (one, other) = fitted(kind, n_items), KINDS[kind].closest
    rows = np.array([row for row in permutations(range(n_items), 3) if row[one] + row[other] == 19])
    table = pd.DataFrame(
        {"pair": rows[:, [one, other]].min(axis=1), "p": estimate.probability(rows)}
    )
    closest = table.groupby("pair")["p"].mean()
    assert estimate.matrix[closest.index, 19 - closest.index] == pytest.approx(
        1 - closest, abs=0.02
    )


@every_kind
def test_probabilities_add_up_and_are_calibrated(kind):
    rng = np.random.default_rng(0)
    estimate, square = fitted(kind), squareform(pdist(points_of(N_ITEMS)))
    rows = simulated_choices(KINDS[kind](), square, NOISE, triples(N_ITEMS, 3000, rng), rng)
    chances = np.array([estimate.probability(rows[:, order]) for order in KINDS[kind].options])
    assert chances.sum(axis=0) == pytest.approx(1, abs=1e-4)
    assert chances.max(axis=0).mean() == pytest.approx(np.mean(chances.argmax(0) == 0), abs=0.04)
    frame = pd.DataFrame(rows, columns=KINDS[kind].item_columns).iloc[:5, ::-1]
    assert estimate.probability(frame) == pytest.approx(chances[0, :5], abs=1e-5)
    assert len(estimate.probability([])) == 0


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([(0, 1, 2), ("w", 0, 1, 2)], r"Row 2 .* give \(anchor, chosen, other\)"),
        ([(0, 1, 1)], "Row 1 has an item twice"),
        ([(0, 1, 99)], "Row 1: .*99"),
    ],
)
def test_a_probability_is_only_for_three_of_the_items(rows, said):
    with pytest.raises(InputError, match=said):
        fitted("triplet").probability(rows)


def test_before_any_answer_every_option_is_as_likely_and_ratings_have_none():
    blank = Study(range(3), kind="odd-one-out").estimate()
    assert blank.probability([(0, 1, 2)]) == [1 / 3]
    assert blank.condensed == pytest.approx(2 / 3)
    with pytest.raises(InputError, match="Only choices"):
        Study(range(3), high="similar").estimate().probability([(0, 1)])


@every_kind
def test_careless_raters_are_flagged_and_leave_the_distances_alone(kind):
    points = points_of(N_ITEMS)
    raters = [(points, NOISE)] * 7 + [(points, 1e6)] * 2 + [(points, -NOISE)]
    estimate = told(kind, N_ITEMS, crowd(kind, raters, 90)).estimate()
    assert list(estimate.raters["flag"]) == [""] * 7 + ["random", "random", "reversed"]
    assert estimate.raters["weight"][7:].max() < 0.1
    assert error(estimate, kind, points) < min(0.08, 1.25 * np.sqrt(estimate.variance()))


@every_kind
def test_raters_who_never_err_give_the_extreme_distances(kind):
    points = points_of(10)
    estimate = told(kind, 10, crowd(kind, [(points, 1e-9)] * 4, 400)).estimate()
    real = implied_distances(KINDS[kind](), squareform(pdist(points)), 0, np.arange(45))
    assert estimate.condensed == pytest.approx(real, abs=0.08)


def test_one_rater_leaves_doubt_about_the_crowd_but_none_about_who_came_to_a_team():
    rows = crowd("triplet", [(points_of(8), NOISE)], 100)
    shares = [told("triplet", 8, rows, population=p).estimate() for p in ("crowd", "raters")]
    assert shares[0].crowd_variance() > 0.02**2
    assert shares[1].crowd_variance() == 0


def test_a_rater_who_chooses_by_the_lesser_dimension_is_sincere():
    points = points_of(N_ITEMS)
    raters = [(points * [1, 0.5], 0.04)] * 9 + [(points * [0, 1], 0.04)]
    estimate = told("odd-one-out", N_ITEMS, crowd("odd-one-out", raters, 80)).estimate()
    assert not any(estimate.raters["flag"])


def test_features_help_and_place_new_items():
    points, rng = points_of(50), np.random.default_rng(0)
    features, rows = rng.normal(points, 0.05), crowd("triplet", [(points[:40], NOISE)] * 10, 16)
    blind = told("triplet", 40, rows).estimate()
    helped = told("triplet", 40, rows, features=features[:40]).estimate()
    assert error(helped, "triplet", points[:40]) < 0.6 * error(blind, "triplet", points[:40])
    distance, sd = helped.predict(features[40:45], features[45:])
    real = squareform(truth("triplet", points))[range(40, 45), range(45, 50)]
    assert np.all(np.abs(distance - real) < 3 * sd)
    assert sd.mean() < 0.2


def test_chosen_questions_teach_more_than_random_ones_and_a_target_is_met_truly():
    points, kind, errors = points_of(N_ITEMS), "odd-one-out", {}
    for selection in ("random", "best"):
        study = Study(range(N_ITEMS), kind=kind, selection=selection)
        for turn in range(5):
            shown = np.array(study.ask(80)).reshape(20, 4, 3)
            study.tell(crowd(kind, [(points, NOISE)] * 20, 0, turn, shown))
        errors[selection] = error(estimate := study.estimate(), kind, points)
    assert errors["best"] < 0.9 * errors["random"]
    assert estimate.meets((2 * errors["best"]) ** 2)
    assert not estimate.meets((errors["best"] / 1.2) ** 2)


@pytest.mark.parametrize("over", ["mean", "max", "neighbours"])
def test_questions_go_to_a_new_item_until_enough_are_out(over):
    rows = crowd("triplet", [(points_of(12), NOISE)] * 10, 40)
    study = told("triplet", 13, rows, over=over)
    first = study.ask(10)
    assert sum(12 in question for question in first) >= 8
    assert not set(first) & set(study.ask(10))
    assert len(study.ask(700)) == 700
