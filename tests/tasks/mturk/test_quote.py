"""What is found out offline, before anything is posted."""

from random import Random

import pytest

from pairgauge.campaign.setup.config_file import read_config
from pairgauge.errors import InputError
from pairgauge.items import Item
from pairgauge_tasks.mturk import hit_type
from pairgauge_tasks.mturk.documents import MAX_QUESTION_BYTES, write_question
from pairgauge_tasks.mturk.options import hit_options
from pairgauge_tasks.mturk.platform import MTurk
from pairgauge_tasks.page.hit import hit_page
from pairgauge_tasks.platforms import platform_type
from pairgauge_tasks.sandbox.platform import Sandbox
from tests.support.campaigns import write_campaign

ITEMS = [Item(f"p{number}") for number in range(3)]
PICTURES = [Item(item.id, image="picture.png") for item in ITEMS]
PRODUCTION = "https://mturk-requester.us-east-1.amazonaws.com"


def configured(platform=(), **settings):
    platform = {"kind": "mturk", **dict(platform)}
    return read_config(write_campaign(".", n_items=3, platform=platform, **settings), platform_type)


@pytest.mark.parametrize(
    ("endpoint", "real_money", "closed"),
    [
        (None, False, True),
        (PRODUCTION, True, True),
        ("http://127.0.0.1:8700", False, False),
        ("http://localhost:8700", False, False),
        ("http://[::1]:8700", False, False),
        ("https://localhost.example.org", True, False),
        ("https://mturk-requester-sandbox.us-east-1.amazonaws.com.example.org", True, False),
    ],
)
def test_the_endpoint_decides_whether_money_is_real(endpoint, real_money, closed):
    terms = MTurk.quote(configured({"endpoint": endpoint}), ITEMS)
    assert terms.real_money == real_money
    words = ("30 September 2026", "sandbox", "panel", "prolific")
    assert all(word in " ".join(terms.notes) for word in words) == closed


@pytest.mark.parametrize(
    ("platform", "items", "message"),
    [
        ({"endpoint": "http://example.org"}, ITEMS, "Use https"),
        ({"endpoint": "https://example.org:port"}, ITEMS, "no address"),
        ({"endpoint": "https://under_score.example.org"}, ITEMS, "no address"),
        ({}, PICTURES, "'p0' has a local file.*platform.bucket"),
        ({"bucket": "media", "lifetime_minutes": 10_080}, PICTURES, "last a week"),
        ({"bucket": "media", "bucket_endpoint": "http://example.org"}, PICTURES, "Use https"),
        ({"qualifications": {"custom": [{"id": "Q"}] * 11}}, ITEMS, "at most 10"),
        ({"qualifications": {"custom": [{"id": "Q", "values": [1]}]}}, ITEMS, "takes no values"),
        ({"qualifications": {"locales": ["Britain"]}}, ITEMS, "locales"),
        ({}, [*ITEMS, Item("essay", text="\N{GRINNING FACE}" * 6000)], "65,535 bytes.*'essay'"),
    ],
)
def test_what_would_fail_later_is_refused_now(platform, items, message):
    with pytest.raises(InputError, match=message):
        MTurk.quote(configured(platform), items)


def test_no_page_of_an_accepted_campaign_is_too_large():
    config, rng, verdicts = configured(), Random(0), set()
    for length in range(300, 1500, 40):
        letters = ["a", "<", "'", "é", "\N{GRINNING FACE}"]
        items = [
            Item(
                f"<{n}>",
                text=rng.choice(letters) * rng.randrange(length // 3),
                color="#fff" * (n % 2),
            )
            for n in range(60)
        ]
        alone = sorted(range(60), key=lambda n: len(hit_page(config, items, [(n, n)], str)))[-20:]
        worst = write_question(
            hit_page(config, items, list(zip(alone[:10], alone[10:], strict=True)), str)
        )
        try:
            MTurk.quote(config, items)
        except InputError:
            verdicts.add("refused")
            assert len(worst) > MAX_QUESTION_BYTES - 200
        else:
            verdicts.add("accepted")
            assert len(worst) <= MAX_QUESTION_BYTES
    assert verdicts == {"accepted", "refused"}


def test_a_task_of_choices_needs_room_for_three_items_each():
    items = [Item(f"p{number}", text="word " * 300) for number in range(30)]
    MTurk.quote(configured(), items)
    with pytest.raises(InputError, match="65,535"):
        MTurk.quote(configured(question={"prompt": "?", "kind": "triplet"}), items)


def test_items_too_long_for_a_hit_can_be_tried_by_id():
    essays = [Item(item.id, text="word " * 10_000) for item in ITEMS]
    with pytest.raises(InputError, match="65,535"):
        Sandbox.quote(configured({"kind": "sandbox"}), essays)
    assert not Sandbox.quote(configured({"kind": "sandbox", "ids_only": True}), essays).real_money


def test_qualifications_become_requirements():
    wanted = {"locales": ["gb", "US-MN"], "min_approval_percent": 95, "min_approved": 100}
    wanted |= {"adult": True, "masters": True}
    wanted["custom"] = [{"id": "Q1", "comparator": "In", "values": [1, 2]}]
    config = configured({"qualifications": wanted})
    found = {
        r.pop("QualificationTypeId"): r for r in hit_type.requirements(hit_options(config), None)
    }
    places = [{"Country": "GB"}, {"Country": "US", "Subdivision": "MN"}]
    assert found == {
        "00000000000000000071": {"Comparator": "In", "LocaleValues": places},
        "000000000000000000L0": {"Comparator": "GreaterThanOrEqualTo", "IntegerValues": [95]},
        "00000000000000000040": {"Comparator": "GreaterThanOrEqualTo", "IntegerValues": [100]},
        "00000000000000000060": {
            "Comparator": "EqualTo",
            "IntegerValues": [1],
            "ActionsGuarded": "PreviewAndAccept",
        },
        "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6": {"Comparator": "Exists"},
        "Q1": {"Comparator": "In", "IntegerValues": [1, 2]},
    }
    assert MTurk.quote(config, ITEMS).fee("reward", 100, 10) == 45
