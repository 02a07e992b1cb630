import numpy as np
import pytest

from tests.support.latent import plane, random_pairs, rmse, told

N_ITEMS, ANSWERS_EACH = 20, 60


def study_of(views, seed=0):
    """Each view maps a pair to what one rater would say, before noise and rounding."""
    rng = np.random.default_rng(seed)
    rows = [
        (rater, a, b, np.clip(round(view(a, b, rng) * 10) / 10, 0, 1))
        for rater, view in enumerate(views)
        for a, b in random_pairs(N_ITEMS, ANSWERS_EACH, rng)
    ]
    return told(N_ITEMS, rows)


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


def test_a_minority_with_a_view_of_its_own_is_not_flagged():
    majority, minority = plane(N_ITEMS), plane(N_ITEMS, seed=1)
    clicker = [lambda a, b, rng: rng.random()]
    flags = (
        study_of([sincere(majority)] * 16 + [sincere(minority)] * 5 + clicker)
        .estimate()
        .raters["flag"]
    )
    assert list(flags) == [""] * 21 + ["random"]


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


def test_a_minority_that_looks_random_is_cleared_by_agreeing_with_itself():
    majority = 0.6 + 0.4 * plane(N_ITEMS)
    # Distances round a circle are spread as evenly as random clicks.
    angles = np.random.default_rng(1).permutation(N_ITEMS) / 10
    circle = 1 - abs(1 - abs(angles[:, None] - angles))
    views = [sincere(majority, 0.05)] * 16 + [sincere(circle)] * 4
    flags = study_of(views + [lambda a, b, rng: rng.random()] * 2, seed=1).estimate().raters["flag"]
    assert not any(flags[:20])
    assert "random" in flags[20:]
