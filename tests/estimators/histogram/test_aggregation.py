import numpy as np
import pytest
from scipy.stats import binom

from pairgauge import Study
from pairgauge.estimators.histogram import convolution
from pairgauge.scale import Histogram, Range
from tests.support.histograms import rated
from tests.support.plain_tri_exp import conv_inp_aggr


def pdf_of(ratings, **settings):
    study = Study("abc", high="different", estimator="tri-exp", **settings)
    study.tell([(f"w{number}", "a", "b", rating) for number, rating in enumerate(ratings)])
    return study.estimate().fit.pdfs[0]


def test_the_papers_example():
    assert pdf_of([0.55, 0.40]) == pytest.approx(np.array([1, 14, 14, 1]) / 30)


def test_the_baseline_averages_bucket_by_bucket():
    assert pdf_of([0.1, 0.9], correctness=1, aggregation="average").tolist() == [0.5, 0, 0, 0.5]
    assert pdf_of([0.1, 0.9], correctness=1) == pytest.approx([0, 0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("rating", "expected"),
    [
        (0, [1, 0, 0, 0]),
        (0.25, [0, 1, 0, 0]),
        (1, [0, 0, 0, 1]),
        (Range(0.6, 0.6), [0, 0, 1, 0]),
        (Range(0.125, 0.625), [0.25, 0.5, 0.25, 0]),
        (Histogram([3, 1]), [0.375, 0.375, 0.125, 0.125]),
        (Histogram([1, 1, 0, 0, 0, 0, 0, 2]), [0.5, 0, 0, 0.5]),
    ],
)
def test_values_ranges_and_histograms(rating, expected):
    assert pdf_of([rating], correctness=1) == pytest.approx(expected)


def test_each_rater_has_their_own_correctness():
    assert pdf_of([0.8], rater_correctness={"w0": 0.4}) == pytest.approx([0.2, 0.2, 0.2, 0.4])


@pytest.mark.parametrize("buckets", [2, 3, 4, 9])
def test_agrees_with_plain_convolution(buckets):
    rng = np.random.default_rng(buckets)
    study = Study(range(12), high="different", estimator="tri-exp")
    study.tell([("w", *rng.choice(12, 2, replace=False), rng.random()) for _ in range(300)])
    answers = study.estimate().answers
    pairs, pdfs = convolution.aggregate(answers, buckets)
    assert pairs.tolist() == sorted(set(answers.pair))
    for pair, pdf in zip(pairs, pdfs, strict=True):
        expected = conv_inp_aggr(rated(answers.value[answers.pair == pair], buckets, 0.8))
        assert pdf == pytest.approx(expected, abs=1e-12)


def test_thousands_of_answers_on_one_pair():
    pdf = pdf_of([0.9] * 5001, buckets=2, correctness=0.51)
    assert pdf[0] == pytest.approx(binom.cdf(2500, 5001, 0.51))
