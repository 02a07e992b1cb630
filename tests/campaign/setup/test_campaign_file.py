from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairgauge import InputError
from pairgauge.campaign.setup.config_file import read_config
from pairgauge_tasks.platforms import platform_type

FILE = """\
name: 007
items: items.csv
question:
  prompt: How different are these?
  scale: {min: 0, max: 7, high: different}
platform: {kind: sandbox}
pay: {per_task: 0.29, pairs_per_task: 20}
budget: {money: 40.00}
"""


def read(text, encoding="utf-8"):
    path = Path("study/campaign.yaml")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return read_config(path, platform_type)


def test_values_stay_as_typed_and_paths_are_relative_to_the_file():
    config = read(FILE)
    assert config.name == "007"
    assert (config.pay.per_task, config.pay.reward_cents) == (Decimal("0.29"), 29)
    assert config.items == Path("study/items.csv").resolve()


def test_an_emoji_survives_a_json_writer():
    assert (
        read(FILE.replace("How different are these?", '"\\ud83d\\ude00"')).question.prompt == "😀"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert read(FILE.replace("\n", "\r\n"), encoding) == read(FILE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("budget:", "budgte:", "line 8: unknown key 'budgte'. Did you mean 'budget'"),
        ("high:", "hihg:", "line 5: unknown key 'question.scale.hihg'. Did you mean 'high'"),
        ("sandbox}", "mturk, endpont: x}", "line 6: .*'platform.endpont'. Did you mean 'endpoint'"),
        ("sandbox}", "sandbx}", "line 6: platform.kind must be one of .* Did you mean 'sandbox'"),
        ("items: items.csv\n", "", "items is missing"),
        ("0.29", "0.295", "line 7: pay.per_task is '0.295'.*2 decimal places"),
        ("0.29", "-1", "line 7: pay.per_task"),
        ("0.29", "0,29", "line 7: .*decimal point"),
        ("40.00", "1,000", "line 8: .*decimal point"),
        ("max: 7", "max: 0", "line 5: .*min must be below max"),
        ("max: 7", "max: .inf", "line 5: question.scale.max"),
        ("{money: 40.00}", "{}", "line 8: budget: give at least one"),
        ("{money: 40.00}", "40", "line 8: budget must be a section"),
        ("40.00}", ", answers: 100}", "line 8: budget.money has no value"),
        ("name: 007", "name: ../up", "line 1: name"),
        ("budget:", "name: again\nbudget:", "line 8: 'name' is given twice"),
        (", high: different", "", "line 5: .*`high: similar` or `high: different`"),
        ("budget:", "estimator: laten\nbudget:", "line 8: .*Did you mean 'latent'"),
        ("  prompt", "\tprompt", "line 4: .*Indent with spaces"),
        (FILE, "", "is not a campaign file"),
        (FILE, "[" * 5000, "line 1|nests"),
        (FILE, "a: &a [*a]", "nests"),
        (FILE, "#" * 300_000, "too large"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    with pytest.raises(InputError, match=message):
        read(FILE.replace(old, new))


def test_aliases_cannot_multiply_without_end():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 20)}]" for n in range(1, 8)]
    with pytest.raises(InputError, match="nests or repeats"):
        read("\n".join(["a0: &a0 x", *levels]))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, len(FILE)),
    st.integers(0, 12),
    st.text(" \n\t:,-{}[]#&*!|>'\"%?0a\x00é", max_size=5),
)
def test_any_slip_of_the_hand_gives_a_config_or_a_message(start, length, typed):
    try:
        outcome = read(FILE[:start] + typed + FILE[start + length :]).model_dump_json()
    except InputError as error:
        outcome = str(error)
    assert "study/" in outcome or "items" in outcome
