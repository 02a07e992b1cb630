"""What a campaign is said to need or to buy, before it has happened."""

from types import SimpleNamespace

import pytest

from pairgauge.campaign.views.projection import project
from tests.support.campaigns import write_campaign
from tests.support.command_line import pairgauge


def history(*answers):
    """Each round costs a cent an answer and a minute, and the variance is one over the answers."""
    return [
        SimpleNamespace(answers=count, variance=1 / count, spent=max(answers[:n]), at=60 * n)
        for n, count in enumerate(answers, 1)
    ]


@pytest.mark.parametrize("answers", [(20, 40, 20), (100, 200, 300, 80)])
def test_no_trend_is_drawn_from_rounds_whose_answers_were_removed(answers):
    assert project(history(*answers), target=0.002) is None


def test_the_trend_goes_on_from_the_answers_that_are_left():
    ahead = project(history(100, 200, 300, 400, 300), target=0.002)
    assert ahead["answers"] == pytest.approx(200, abs=1)
    assert float(ahead["money"]) > 0


def test_the_forecast_takes_the_options_of_the_estimator():
    # Seven items are too many for this estimator with its default of four buckets.
    path = write_campaign(".", 7, estimator="ls-maxent-cg", buckets=2, budget={"answers": 10})
    assert "Forecast: " in pairgauge("check", path).output
