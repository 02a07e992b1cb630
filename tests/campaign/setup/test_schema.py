import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from pairgauge import InputError
from pairgauge.campaign.setup.config_file import read_config
from pairgauge_tasks.platforms import platform_type
from tests.support.command_line import pairgauge

EXAMPLES = Path(__file__).parents[3] / "config"
SHIPPED = json.loads((EXAMPLES / "campaign.schema.json").read_text())
SMALLEST = {
    "name": 7,
    "items": "items.csv",
    "question": {"prompt": "How different?", "scale": {"min": 0, "max": 7, "high": "different"}},
    "platform": {"kind": "sandbox"},
    "budget": {"money": 3.60},
}


def fits_schema(campaign):
    return Draft202012Validator(SHIPPED).is_valid(campaign)


def is_read(campaign):
    Path("campaign.yaml").write_text(json.dumps(campaign))
    try:
        read_config(Path("campaign.yaml"), platform_type)
    except InputError:
        return False
    return True


def test_the_shipped_schema_is_current():
    Draft202012Validator.check_schema(SHIPPED)
    assert json.loads(pairgauge("schema").output) == SHIPPED, "run `make schema`"


@pytest.mark.parametrize(
    "file", sorted(EXAMPLES.glob("*/campaign.yaml")), ids=lambda f: f.parent.name
)
def test_every_example_fits_the_schema(file):
    assert fits_schema(YAML(typ="safe").load(file))


def test_init_points_editors_to_the_schema():
    pairgauge("init", "study")
    named = Path("study/campaign.yaml").read_text().splitlines()[0].partition("$schema=")[2]
    assert json.loads(Path("study", named).read_text()) == SHIPPED


@pytest.mark.parametrize(
    ("change", "valid"),
    [
        ({}, True),
        ({"platform": "panel"}, True),
        ({"platform": {"kind": "panel", "invitations": 5, "port": 8000}}, True),
        ({"platform": {"kind": "prolific", "fee_percent": 33.3}}, True),
        ({"question": {"prompt": "The same?", "kind": "same"}}, True),
        ({"raters": {"select": True, "siblings": ["pilot", {"name": "lab"}]}}, True),
        ({"raters": {"screening": {"gold": [{"a": 1, "b": 2, "rating": 0}]}}}, True),
        ({"budgte": {}}, False),
        ({"platform": "panle"}, False),
        ({"platform": {"kind": "sandbox", "invitations": 5}}, False),
        ({"platform": {"kind": "sandbox", "endpoint": "http://127.0.0.1:8700"}}, False),
        ({"question": {"prompt": "How different?"}}, False),
        ({"pay": {"per_task": -1}}, False),
        ({"estimator": "laten"}, False),
    ],
    ids=str,
)
def test_the_schema_agrees_with_the_reader(change, valid):
    assert (fits_schema(SMALLEST | change), is_read(SMALLEST | change)) == (valid, valid)
