import numba
import numpy as np
import pytest
from scipy.spatial.distance import squareform

from pairgauge import Study
from pairgauge.scale import Histogram, Range
from tests.support.latent import plane, random_pairs, rate, rmse, told

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_unasked_pairs_are_recovered_with_honest_intervals(rng):
    truth = plane(40)
    estimate = told(40, rate(truth, random_pairs(40, 500, rng), rng)).estimate()
    low, high = estimate.interval(0.9)
    error = rmse(estimate.matrix, truth)
    assert error < 0.06
    assert 0.7 < error / np.sqrt(estimate.variance()) < 1.25
    assert 0.83 < squareform((low <= truth) & (truth <= high), checks=False).mean() < 0.98


def test_yes_or_no_answers_give_the_share_who_say_yes(rng):
    truth = plane(15)
    rows = [
        (k % 30, a, b, rng.random() < truth[a, b])
        for k, (a, b) in enumerate(random_pairs(15, 1200, rng))
    ]
    assert rmse(told(15, rows).estimate().matrix, truth) < 0.09


def test_a_much_asked_pair_tends_to_its_plain_average(rng):
    rows = rate(plane(10), random_pairs(10, 200, rng), rng)
    rows += [(100 + k, 0, 1, 1.0 if k % 5 == 0 else 0.3) for k in range(600)]
    assert told(10, rows).estimate().matrix[0, 1] == pytest.approx(0.44, abs=0.03)


def test_no_answers_leave_every_distance_open():
    estimate = Study("abcd", high="different").estimate()
    low, high = estimate.interval(0.9)
    assert (estimate.matrix[0, 1], low[0, 1], high[0, 1]) == pytest.approx((0.5, 0.05, 0.95))
    assert not estimate.meets(1.0)


@pytest.mark.parametrize("rating", [0, 0.37, 1])
def test_identical_answers_give_that_distance(rating, rng):
    rows = [(k % 5, a, b, rating) for k, (a, b) in enumerate(random_pairs(10, 90, rng))]
    estimate = told(10, rows).estimate()
    assert estimate.fit.mean == pytest.approx(rating, abs=0.02)
    assert estimate.variance("max") < 0.01
    assert not any(estimate.raters["flag"])


def test_exact_answers_are_noticed_and_returned_as_given(rng):
    truth = plane(16) * squareform(rng.uniform(0.9, 1.1, 120))
    study = Study(range(16), high="different")
    for _ in range(5):
        study.tell(rate(truth, study.ask(40), rng, noise=0))
    estimate = study.estimate()
    assert estimate.matrix == pytest.approx(truth, abs=1e-9)
    assert estimate.variance("max") == 0
    assert len(study.ask(7)) == 7


def test_raters_who_repeat_themselves_are_not_taken_for_exact(rng):
    rows = rate(plane(12), random_pairs(12, 66, rng), rng)
    assert told(12, rows + rows).estimate().fit.variance.min() > 1e-5


def test_unrated_items_and_unconnected_groups_stay_uncertain(rng):
    truth, pairs = plane(21), random_pairs(10, 200, rng)
    pairs += [(a + 10, b + 10) for a, b in pairs]
    sd = told(21, rate(truth, pairs, rng, noise=0.05)).estimate().sd
    within = squareform(sd[:10, :10]).mean()
    assert sd[:10, 10:20].mean() > 3 * within
    assert sd[20, :20].mean() > 3 * within


@pytest.mark.parametrize("vague", [Range(0.1, 0.9), Histogram([1, 1, 1, 1])])
def test_a_vague_answer_says_less_than_a_number(vague, rng):
    rows = rate(plane(10), random_pairs(9, 150, rng), rng, noise=0.05)

    def sd_after(rating):
        return told(10, rows + [(k, 0, 9, rating) for k in range(4)]).estimate().sd[0, 9]

    assert sd_after(vague) > 2 * sd_after(0.5)


def test_a_refit_after_one_page_takes_that_page_in(rng):
    truth = plane(21)
    study = told(21, rate(truth, random_pairs(20, 500, rng), rng, noise=0.05))
    before = study.estimate()
    study.tell(rate(truth, [(item, 20) for item in range(20)], rng, noise=0.05))
    was, now = (np.abs(each.matrix - truth)[20].mean() for each in (before, study.estimate()))
    assert now < min(0.04, was / 2)


def test_a_restored_study_goes_on_exactly_and_leaves_old_fits_alone(rng):
    truth = plane(12)
    rows, more = (rate(truth, random_pairs(12, 50, rng), rng, raters=r) for r in (5, 8))
    original, restored = told(12, rows), told(12, rows)
    first = original.estimate().fit
    state = {name: array.copy() for name, array in first.state().items()}
    restored.restore(original.snapshot())
    assert original.ask(10) == restored.ask(10)
    original.tell(more)
    restored.tell(more)
    assert np.array_equal(original.estimate().sd, restored.estimate().sd)
    assert all(np.array_equal(array, state[name]) for name, array in first.state().items())


def test_a_pair_has_the_same_figures_in_any_company(rng):
    fit = told(30, rate(plane(30), random_pairs(30, 200, rng), rng)).estimate().fit
    chosen = [rng.permutation(435)[:count] for count in (1, 3, 17, 70)]
    for pairs, some in [(pairs, fit.marginals(pairs)) for pairs in chosen]:
        assert np.array_equal([some.mean, some.variance], [fit.mean[pairs], fit.variance[pairs]])


def test_the_number_of_threads_changes_nothing(rng, monkeypatch):
    rows = rate(plane(20), random_pairs(20, 3200, rng), rng)
    matrices = []
    for threads in (1, 2):
        with monkeypatch.context() as patch:
            patch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
            matrices.append(told(20, rows).estimate().matrix)
    assert np.array_equal(*matrices)
