import numpy as np
import pytest

from pairgauge.answers import Answers
from pairgauge.arrays import pair_numbers
from pairgauge.raters.copies import copied
from tests.support.latent import plane, random_pairs, rmse, told

N_ITEMS, ANSWERS_EACH = 20, 60


def rows_of(views, seed=0):
    """Each view maps a pair to what one rater would say, before noise and rounding."""
    rng = np.random.default_rng(seed)
    return [
        (rater, a, b, np.clip(round(view(a, b, rng) * 10) / 10, 0, 1))
        for rater, view in enumerate(views)
        for a, b in random_pairs(N_ITEMS, ANSWERS_EACH, rng)
    ]


def study_of(views, seed=0):
    return told(N_ITEMS, rows_of(views, seed))


def sincere(truth, noise=0.08):
    return lambda a, b, rng: rng.normal(truth[a, b], noise)


def test_careless_raters_are_named_and_do_no_harm():
    truth = plane(N_ITEMS)
    careless = [lambda a, b, rng: rng.random(), lambda a, b, rng: 0.8, sincere(1 - truth)]
    alone = study_of([sincere(truth)] * 14).estimate()
    mixed = study_of([sincere(truth)] * 14 + careless * 2).estimate()
    assert list(mixed.raters["flag"]) == [""] * 14 + ["random", "constant", "reversed"] * 2
    assert mixed.raters["weight"][14:].max() < 0.05 < 0.4 < mixed.raters["weight"][:14].min()
    assert rmse(mixed.matrix, truth) < 1.15 * rmse(alone.matrix, truth)


def test_a_minority_with_a_view_of_its_own_counts_like_anyone_else():
    majority, minority = plane(N_ITEMS), plane(N_ITEMS, seed=1)
    clicker = [lambda a, b, rng: rng.random()]
    estimate = study_of([sincere(majority)] * 15 + [sincere(minority)] * 6 + clicker).estimate()
    assert list(estimate.raters["flag"]) == [""] * 21 + ["random"]
    assert estimate.raters["weight"][:21] == pytest.approx(1, abs=0.1)
    everyone = (15 * majority + 6 * minority) / 21
    assert rmse(estimate.matrix, everyone) < 0.8 * rmse(estimate.matrix, majority)


def test_copied_rows_add_nothing():
    rows = rows_of([sincere(plane(N_ITEMS), 0.12)] * 6)
    second_account = [(6, *row[1:]) for row in rows if row[0] == 0]
    pasted_twice = [row for row in rows if row[0] == 1]
    estimate = told(N_ITEMS, rows + second_account + pasted_twice).estimate()
    assert np.flatnonzero(copied(estimate.answers)).tolist() == list(range(360, 480))
    assert estimate.raters["weight"][6] == 0
    assert estimate.raters["weight"][:2].max() < 1.5


def test_a_second_account_is_found_in_a_panel_of_three():
    rng = np.random.default_rng(0)
    pair, truth = np.tile(np.arange(100), 3), rng.random(100)
    value = np.round(rng.normal(truth, 0.1, (2, 100)).clip(0, 1), 1)[[0, 1, 0]].ravel()
    answers = Answers(N_ITEMS, pair, np.arange(300) // 100, value, 0 * value, np.ones(3))
    assert np.flatnonzero(copied(answers)).tolist() == list(range(200, 300))


@pytest.mark.parametrize(("noise", "constant"), [(0, 0), (0, 2), (0.01, 0), (0.1, 3)])
def test_raters_who_are_right_or_never_vary_are_not_taken_for_copies(noise, constant):
    views = [sincere(plane(N_ITEMS), noise)] * 8 + [lambda a, b, rng: 0.8] * constant
    rater, a, b, value = map(np.array, zip(*rows_of(views), strict=True))
    pair = pair_numbers(N_ITEMS, a, b)
    assert not copied(Answers(N_ITEMS, pair, rater, value, 0 * value, np.ones(len(views)))).any()


def test_a_study_that_began_with_reversed_raters_turns_round():
    truth = plane(N_ITEMS)
    rows = rows_of([sincere(1 - truth)] * 2 + [sincere(truth)] * 4)
    study = told(N_ITEMS, rows[: 2 * ANSWERS_EACH])
    for raters in ((2,), (3, 4, 5)):
        study.estimate()
        study.tell(row for row in rows if row[0] in raters)
    assert list(study.estimate().raters["flag"]) == ["reversed"] * 2 + [""] * 4
    assert rmse(study.estimate().matrix, truth) < 0.08


def test_offset_slope_and_noise_are_learnt():
    truth = 0.2 + 0.6 * plane(N_ITEMS)
    middle = truth.mean()
    odd = [
        sincere(truth + 0.15),
        sincere(middle + (truth - middle) / 2, 0.04),
        sincere(truth, 0.17),
    ]
    table = study_of(odd + [sincere(truth)] * 12).estimate().raters
    assert table["offset"][0] == pytest.approx(0.14, abs=0.04)
    assert table["slope"][1] < 0.85 < np.median(table["slope"])
    assert table["noise"][2] > 1.5 * np.median(table["noise"])
    assert table["weight"][2] < 0.5


def test_a_minority_that_looks_random_is_explained_by_its_tastes():
    majority = 0.6 + 0.4 * plane(N_ITEMS)
    # Distances round a circle are spread as evenly as random clicks.
    angles = np.random.default_rng(1).permutation(N_ITEMS) / 10
    circle = 1 - abs(1 - abs(angles[:, None] - angles))
    views = [sincere(majority, 0.05)] * 16 + [sincere(circle)] * 4
    flags = study_of(views + [lambda a, b, rng: rng.random()] * 2, seed=1).estimate().raters["flag"]
    assert not any(flags[:20])
    assert "random" in flags[20:]
