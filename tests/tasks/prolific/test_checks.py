import wave
from decimal import Decimal

import pytest

from tests.support.campaigns import write_campaign
from tests.support.command_line import pairgauge
from tests.support.prolific import the_study
from tests.support.prolific_market import new_id

PUBLIC = {"kind": "prolific", "public_url": "https://rate.example.org"}


def check(folder, expect, **settings):
    path = write_campaign(folder, **{"platform": PUBLIC, **settings})
    outcome = pairgauge("check", path, "--no-forecast", expect=expect)
    return outcome.output + outcome.errors


def launch_command(folder, platform, expect):
    return pairgauge("launch", write_campaign(folder, platform=platform), "--yes", expect=expect)


def test_the_cost_includes_the_fee_and_the_reserve(tmp_path):
    assert "costs £0.58 with fees" in check(tmp_path, 0)


@pytest.mark.parametrize(("currency", "least"), [("GBP", "0.50"), ("USD", "0.67")])
def test_pay_below_the_hourly_minimum_is_refused(tmp_path, currency, least):
    platform = PUBLIC | {"currency": currency}
    pay = {"per_task": 0.49, "bonus": 5, "minutes_per_task": 5}
    assert f"at least {least}" in check(tmp_path, 2, platform=platform, pay=pay)
    check(tmp_path, 0, platform=platform, pay=pay | {"per_task": least})


def test_the_page_and_the_api_need_https(tmp_path):
    assert "public_url" in check(tmp_path, 2, platform={"kind": "prolific"})
    plain = PUBLIC | {"endpoint": "http://api.example.org"}
    assert "https://" in check(tmp_path, 2, platform=plain)


def test_a_missing_or_wrong_token_is_named(tmp_path, fake, monkeypatch):
    monkeypatch.delenv("PROLIFIC_API_TOKEN")
    assert "Set PROLIFIC_API_TOKEN" in launch_command(tmp_path, fake.platform(), 2).errors
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "wrong-token")
    errors = launch_command(tmp_path, fake.platform(), 2).errors
    assert "PROLIFIC_API_TOKEN" in errors
    assert "wrong-token" not in errors


def test_a_higher_fee_is_caught_and_can_be_corrected(tmp_path, fake):
    fake.market.fee = fake.market.fee * 12 / 10
    assert "fee_percent to 51.4" in launch_command(tmp_path, fake.platform(), 2).errors
    launch_command(tmp_path, fake.platform(fee_percent=51.4), 0)


def test_the_vat_of_the_workspace_is_caught_though_the_calculator_lacks_it(tmp_path, fake):
    fake.market.vat = Decimal("0.2")
    assert "fee_percent to 51.4" in launch_command(tmp_path, fake.platform(), 2).errors
    assert not fake.market.studies


def test_a_filter_that_prolific_refuses_is_named_and_can_be_corrected(tmp_path, fake):
    errors = launch_command(tmp_path, fake.platform(filters={"aproval_rate": ["1"]}), 2).errors
    assert "There is no filter aproval_rate" in errors
    launch_command(tmp_path, fake.platform(filters={"approval_rate": {"lower": 95}}), 0)


def test_a_study_with_clips_requires_audio(launch, fake, tmp_path):
    (tmp_path / "clips").mkdir()
    for number in range(6):
        with wave.open(str(tmp_path / "clips" / f"{number}.wav"), "wb") as clip:
            clip.setparams((1, 1, 8000, 0, "NONE", ""))
            clip.writeframes(bytes([number, 200]) * 400)
    launch(items="clips")
    assert the_study(fake)["peripheral_requirements"] == ["audio"]


def test_another_currency_is_caught(tmp_path, fake):
    fake.market.currency = "USD"
    assert "workspace is in USD" in launch_command(tmp_path, fake.platform(), 2).errors
    assert not fake.market.studies


def test_several_workspaces_need_a_project(tmp_path, fake):
    fake.market.workspaces[new_id()] = [project := new_id()]
    assert "platform.project" in launch_command(tmp_path, fake.platform(), 2).errors
    launch_command(tmp_path, fake.platform(project=project), 0)
