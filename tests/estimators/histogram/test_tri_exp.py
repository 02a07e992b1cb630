import numpy as np
import pytest

from pairgauge import Study
from pairgauge.errors import InputError
from pairgauge.estimators.histogram.tri_exp import TrianglePropagator
from tests.support import plain_tri_exp as plain
from tests.support.histograms import rated, square_distances, told


@pytest.mark.parametrize("random_order", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_the_kernel_agrees_with_the_plain_transcription(seed, random_order):
    rng = np.random.default_rng(seed)
    n_items, buckets = rng.integers(3, 14), rng.integers(2, 11)
    relaxation = rng.choice([1, 1.5])
    distances = square_distances(n_items, rng)
    if seed % 2:
        rng.shuffle(distances)  # No longer a metric, so triangles disagree.
    pdfs = rated(distances, buckets, rng.choice([1, 0.8]))
    known = rng.random(len(pdfs)) < rng.choice([0, 0.1, 0.3, 0.7])
    order = rng.permutation(len(pdfs)) if random_order else None
    estimated = TrianglePropagator(n_items, buckets, relaxation, order).estimate(pdfs, known)
    assert estimated == pytest.approx(plain.tri_exp(n_items, pdfs, known, relaxation, order))


@pytest.mark.parametrize("correctness", [1, 0.8])
def test_agreement_survives_long_chains_of_triangles(correctness):
    rng = np.random.default_rng(0)
    distances = square_distances(50, rng)
    known = rng.random(len(distances)) < 0.1
    pdfs = told(50, distances, known, correctness=correctness).estimate().fit.pdfs
    assert pdfs == pytest.approx(plain.tri_exp(50, rated(distances, 4, correctness), known))


@pytest.mark.parametrize(
    ("relaxation", "expected"), [(1, [1, 0, 0, 0]), (1.5, [0.5, 0.5, 0, 0]), (4, [0.25] * 4)]
)
def test_relaxation_widens_what_two_short_sides_allow(relaxation, expected):
    study = Study(
        "abc", high="different", estimator="tri-exp", correctness=1, relaxation=relaxation
    )
    study.tell([("w", "a", "b", 0.1), ("w", "a", "c", 0.1)])
    assert study.estimate().fit.pdfs[2] == pytest.approx(expected)


def test_two_unknown_sides_are_estimated_together():
    study = Study("abc", high="different", estimator="tri-exp", correctness=1, buckets=2)
    study.tell([("w", "a", "b", 0.75)])
    assert study.estimate().fit.pdfs[1:] == pytest.approx(np.array([[1, 2], [1, 2]]) / 3)


def test_intervals_spread_a_buckets_mass_over_its_width():
    study = Study(
        "abc", high="different", estimator="tri-exp", correctness=1, aggregation="average"
    )
    study.tell([("w", "a", "b", 0.3), ("w", "a", "c", 0.1), ("w", "a", "c", 0.9)])
    low, high = study.estimate().interval(0.8)
    assert (low[0, 1], high[0, 1]) == pytest.approx((0.275, 0.475))
    assert (low[0, 2], high[0, 2]) == pytest.approx((0.05, 0.95))


def test_noise_is_learnt_from_repeats_and_not_overstated():
    def noise(study):
        return study.estimate().fit.predict(np.array([0]), np.array([0]))[1][0]

    study = Study("abc", high="different", estimator="tri-exp")
    study.tell([("w", "a", "b", 0.1), ("w", "a", "c", 0.9)])
    assert noise(study) == 0
    ratings = np.random.default_rng(0).normal(0.5, 0.1, 500)
    study.tell([("w", "b", "c", rating) for rating in ratings])
    assert 0.85 * ratings.var() < noise(study) < ratings.var()


@pytest.mark.parametrize("estimator", ["tri-exp", "bl-random"])
def test_too_many_items_are_refused(estimator):
    Study(range(1000), high="different", estimator=estimator)
    with pytest.raises(InputError, match=r"up to 1,000 items.*'latent'"):
        Study(range(1001), high="different", estimator=estimator)


def test_a_restored_bl_random_keeps_its_order():
    rng = np.random.default_rng(0)
    problem = 10, square_distances(10, rng), rng.random(45) < 0.4, "bl-random"
    study, twin, other = told(*problem), told(*problem), told(*problem, seed=1)
    twin.restore(study.snapshot())
    assert np.array_equal(twin.estimate().matrix, study.estimate().matrix)
    assert not np.array_equal(other.estimate().matrix, study.estimate().matrix)
