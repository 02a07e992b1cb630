import numpy as np
import pytest

from pairgauge import Study
from pairgauge.campaign.setup.error_forecast import likely_error
from pairgauge.estimators.forecast import ForecastCheck
from tests.support.latent import plane, random_pairs, rate, rmse, told


def test_a_study_that_stops_has_reached_its_target():
    rng, truth, target = np.random.default_rng(0), plane(24), 0.045
    study = Study(range(24), high="different")
    for _ in range(10):
        study.tell(rate(truth, study.ask(100), rng))
        if study.estimate().meets(target**2):
            break
    assert study.estimate().meets(target**2)
    assert rmse(study.estimate().matrix, truth) < 1.15 * target


def test_a_small_variance_is_not_enough_without_fresh_answers_that_agree():
    rng = np.random.default_rng(0)
    study = told(12, rate(plane(12), random_pairs(12, 900, rng), rng, noise=0.05))
    assert study.estimate().variance() < 0.002
    assert not study.estimate().meets(0.002)
    study.tell(rate(plane(12, seed=1), random_pairs(12, 60, rng), rng, noise=0.05))
    assert study.estimate().variance() < 0.002
    assert not study.estimate().meets(0.002)


@pytest.mark.parametrize(
    ("answers", "error", "standard_error", "supported"),
    [
        (500, 0.045, 0.002, True),
        (500, 0.046, 0.002, True),  # an excess that luck explains
        (500, 0.055, 0.002, False),  # an overconfident model
        (500, 0.045, 0.02, False),  # too blunt a check for this target
        (10, 0.045, 0.002, False),
    ],
)
def test_what_a_check_supports(answers, error, standard_error, supported):
    check = ForecastCheck(answers, error, 0.045, own_variance=0.005, standard_error=standard_error)
    assert check.supports(variance=0.004, target=0.004) is supported


def test_the_outlook_improves_with_the_budget_and_says_when_it_is_scaled():
    poor, rich = (likely_error(2000, answers, "latent", seed=0) for answers in (10_000, 400_000))
    assert 0 < rich.low < rich.high < poor.high < 0.35
    assert rich.low < poor.low
    assert "simulation of 36 items" in rich.assumptions


@pytest.mark.parametrize(("estimator", "answers"), [("latent", 0), ("latent", 1), ("tri-exp", 40)])
def test_the_outlook_serves_tiny_budgets_and_other_estimators(estimator, answers):
    likely = likely_error(6, answers, estimator, seed=0)
    assert 0 < likely.low < likely.high < 0.7
    assert "scaled" not in likely.assumptions
