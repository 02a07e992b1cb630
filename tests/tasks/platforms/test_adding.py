import json

import pytest

from pairgauge_tasks.platforms import PLATFORMS
from tests.support.campaigns import read_rows, write_campaign
from tests.support.command_line import pairgauge


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(PLATFORMS, "oracle", "tests.support.oracle:Oracle")


def test_one_module_and_one_line_make_a_platform():
    path = write_campaign(".", platform={"kind": "oracle", "rating": 3}, estimator="tri-exp")
    pairgauge("run", path)
    assert [float(row["rating"]) for row in read_rows("runs/points/answers.csv")] == [3] * 100
    assert json.loads(pairgauge("status", path, "--json").output)["spent"] == "3.10"


def test_its_keys_are_checked_like_any_others():
    path = write_campaign(".", platform={"kind": "oracle", "ratng": 3})
    assert "Did you mean 'rating'" in pairgauge("check", path, expect=2).errors
    assert '"const": "oracle"' in pairgauge("schema").output
