"""A round's work in the database, counted in SQLite's own instructions and so never timed."""

import pytest

from pairgauge.campaign.views import status
from tests.support.instructions import counting_instructions
from tests.support.page import hosted

ROUNDS = 15
# Enough to count an entry in each of a few indexes, and too few to read a row of each.
INSTRUCTIONS_FOR_AN_EARLIER_ROUND = 20


@pytest.fixture
def instructions():
    with counting_instructions() as executed:
        yield executed


@pytest.mark.parametrize("kind", ["sandbox", "panel"])
def test_a_round_does_not_read_the_rounds_before_it(kind, instructions, monkeypatch):
    monkeypatch.setattr(status, "CURVE_POINTS", 3)
    settings = {"mode": "online", "estimator": "bl-random", "budget": {"answers": 1000}}
    costs = []
    with hosted(".", platform={"kind": kind}, **settings) as driver:
        driver.step("plan")
        for _ in range(3 * ROUNDS):
            began = next(instructions)
            assert kind == "sandbox" or driver.rater().work()
            for step in ("post", "collect", "pay", "plan"):
                driver.step(step)
            summary = status.current_summary(driver.campaign)
            costs.append(next(instructions) - began)
    assert summary["round"] == 3 * ROUNDS
    growth = min(costs[-5:]) - min(costs[ROUNDS - 5 : ROUNDS])
    assert growth / (2 * ROUNDS) < INSTRUCTIONS_FOR_AN_EARLIER_ROUND
