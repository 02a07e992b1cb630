import shutil
import sys
from pathlib import Path
from unittest import mock

import pytest

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import URL_VARIABLE, Ledger, embedded_url, ledger_url
from pairgauge.errors import InputError
from pairgauge_tasks.serving import Server
from pairgauge_workers.commands.common import open_campaign
from tests.support.campaigns import Driver, read_rows, write_campaign
from tests.support.command_line import pairgauge

FILE = Path("campaign.yaml")
QUICK = {"estimator": "tri-exp", "budget": {"answers": 30}}


def contents(folder):
    """SQLite's own files come and go as the test's connections close."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if ".sqlite" not in path.name}


def half_done():
    driver = Driver(write_campaign(".", **QUICK), "A")
    driver.run_until(lambda: driver.campaign.peek().answers)
    driver.ledger.close()


@pytest.mark.parametrize("ledger", ["", "sqlite:///shared.sqlite"])
def test_a_command_on_a_copy_leaves_the_original_alone(ledger, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, ledger)
    pairgauge("run", write_campaign(".", **QUICK), "--out", "A")
    shutil.copytree("A", "B")
    before = contents("A")
    pairgauge("exclude", FILE, "rater-0001", "--out", "B")
    assert any(row["excluded"] == "true" for row in read_rows("B/answers.csv"))
    assert contents("A") == before


@pytest.mark.parametrize(("command", "answers"), [("stop", 20), ("run", 30)])
def test_a_moved_folder_goes_on_where_it_now_is(command, answers):
    half_done()
    Path("A").rename("B")
    pairgauge(command, FILE, "--out", "B")
    assert 0 < len(read_rows("B/answers.csv")) <= answers
    assert open_campaign(FILE, Path("B")).peek().state == "finished"
    assert not Path("A").exists()


def test_a_workers_processes_find_a_moved_folder(monkeypatch):
    half_done()
    Path("A").rename("B")
    monkeypatch.setenv(URL_VARIABLE, "")  # The command sets it.
    app = "pairgauge_workers.celery.app"
    monkeypatch.setitem(sys.modules, app, mock.Mock())
    pairgauge("worker", "--out", "B")
    assert Campaign.find(Ledger(ledger_url(None)), "points").folder == Path("B").resolve()


def test_a_launched_campaign_follows_its_ledger_with_no_command_to_say_so():
    pairgauge("launch", write_campaign(".", **QUICK), "--out", "A")
    shutil.copytree("A", "B")
    assert Campaign.find(Ledger(embedded_url(Path("B"))), "points").folder == Path("B").resolve()


def test_campaigns_in_a_named_ledger_keep_their_own_folders_until_launched_elsewhere(monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, "sqlite:///ledger.sqlite")
    for name in ("one", "two"):
        pairgauge("launch", write_campaign(name, name=name, **QUICK), "--out", f"out-{name}")
    Path("out-two").rename("moved")
    pairgauge("launch", "two/campaign.yaml", "--out", "moved")
    pairgauge("pause", "one/campaign.yaml", "--out", "elsewhere")
    folders = [campaign.folder.name for campaign in Campaign.all(Ledger(ledger_url(None)))]
    assert folders == ["out-one", "moved"]
    with pytest.raises(InputError, match="results of the campaign 'one'"):
        open_campaign(Path("two/campaign.yaml"), Path("out-one"))


def test_two_campaigns_with_one_out_keep_their_own_results():
    sizes = {"one": 5, "two": 6}
    for name, size in sizes.items():
        pairgauge("run", write_campaign(name, size, name=name, **QUICK), "--out", "A")
    for name, folder in (("one", "A"), ("two", "A/campaign-two")):
        assert f"{folder}/report.html" in pairgauge("status", f"{name}/{FILE}", "--out", "A").output
        assert len(read_rows(f"{folder}/matrix.csv")) == sizes[name]
    live = write_campaign("two", name="two", platform={"kind": "panel"}, **QUICK)
    assert f"--out {Path('A').resolve()}`" in pairgauge("launch", live, "--out", "A", "-y").output
    assert open_campaign(live, Path("A")).folder == Path("A/campaign-two").resolve()
    assert Path("A/campaign-two/two-simulated/matrix.csv").exists()


def test_the_sandbox_serves_the_campaigns_state_or_says_that_it_is_new():
    half_done()
    with mock.patch.object(Server, "wait"):
        assert "empty" not in pairgauge("sandbox", FILE, "--out", "A", "--port", 0).output
        assert not Path("runs").exists()
        assert "new, empty marketplace" in pairgauge("sandbox", FILE, "--port", 0).output
