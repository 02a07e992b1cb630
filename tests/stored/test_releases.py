"""What each release stored opens whole and goes on. Its own code wrote each archive."""

import json
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import pytest

from pairgauge import Study, read_results
from pairgauge_workers.commands.common import open_campaign
from tests.stored.store_prolific import API_PORT
from tests.support import prolific
from tests.support.campaigns import read_rows
from tests.support.command_line import pairgauge, running
from tests.support.prolific_market import Session
from tests.support.sandbox import check_books
from tests.support.services import wait_until

HERE = Path(__file__).parent
RELEASES = sorted(path.name.removesuffix(".tar.xz") for path in HERE.glob("0*.tar.xz"))


def unpack(name):
    subprocess.run(["tar", "-xf", HERE / f"{name}.tar.xz", "--no-same-owner"], check=True)


def shared_columns(old, new):
    return [{name: row[name] for name in old[0]} for row in new[: len(old)]]


@pytest.mark.parametrize("out", ["sqlite", "postgresql"])
@pytest.mark.parametrize("release", RELEASES)
def test_a_campaign_in_mid_run_goes_on(release, out, request, monkeypatch):
    unpack(release)
    if out == "postgresql":
        postgres = request.getfixturevalue("postgres")
        monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", url := postgres.new_database())
        load = [postgres.programs / "psql", url, "--quiet", "--file=ledger.sql"]
        subprocess.run([*load, "--set=ON_ERROR_STOP=1"], check=True, capture_output=True)
    answers, before = read_rows(f"{out}/answers.csv"), Path(out, "summary.json").read_bytes()

    def command(name, *arguments):
        return pairgauge(name, "campaign.yaml", *arguments, "--out", out).output

    now = json.loads(command("status", "--json"))
    for name in ("state", "answers", "spent", "reserved"):
        assert now[name] == json.loads(before)[name]
    settings = json.loads(Path("campaign.yaml").read_text())
    settings["question"]["scale"]["high"] = "different"  # The changelog's step.
    Path("campaign.yaml").write_text(json.dumps(settings))
    command("run")
    command("audit")
    assert "granted before" in command("bonus", "rater-0001", "0.07", "--reason", "Thanks")
    campaign = open_campaign(Path("campaign.yaml"), Path(out))
    assert len(check_books(campaign).assignments) == 5
    campaign.ledger.close()
    assert shared_columns(answers, read_rows(f"{out}/answers.csv")) == answers
    assert {row["worker"] for row in answers if row["excluded"] == "true"} == {"rater-0001"}


def test_a_prolific_campaign_with_work_unpaid_goes_on(move_clock, monkeypatch):
    unpack("prolific-0.2.0")
    stored = json.loads(Path("prolific.json").read_text())
    move_clock(stored["now"] + 10 - time.time())
    monkeypatch.setenv("PROLIFIC_API_TOKEN", prolific.TOKEN)
    monkeypatch.setattr(prolific, "Server", partial(prolific.Server, port=API_PORT))
    arguments = ("campaign.yaml", "--out", "out")
    with prolific.FakeProlific() as fake:
        market, crowd, at_work = fake.market, prolific.Crowd(fake), stored["at_work"]
        market.workspaces, market.studies = stored["workspaces"], stored["studies"]
        for session in stored["sessions"]:
            study = market.studies[session["study"]]
            market.sessions[session["id"]] = Session(**session | {"study": study})
        crowd.thanked = stored["thanked"] | {at_work["id"]: at_work["form"]}
        assert [session.paid for session in market.sessions.values()] == [35, 35, 0, 0, 0, 0]
        assert json.loads(pairgauge("status", *arguments, "--json").output)["answers"] == 20

        campaign = open_campaign(Path("campaign.yaml"), Path("out"))
        with running("run", *arguments, "--yes"):
            thanks = crowd.insist(partial(httpx.post, at_work["url"], data=at_work["form"]))
            fake.complete(market.sessions[at_work["id"]], prolific.completion_code(thanks))
            wait_until(lambda: crowd.send_one() is None and campaign.peek().state == "finished")
        pairgauge("audit", *arguments)
    prolific.check_books(campaign, crowd)
    assert [session.paid for session in market.sessions.values()] == [35] * 8
    assert (len(market.studies), len(read_rows("out/answers.csv"))) == (2, 40)
    assert campaign.peek().spent == 8 * (43 + 8)  # The ledger rounds each fee up.
    campaign.ledger.close()


@pytest.mark.parametrize("release", RELEASES)
def test_a_results_folder_can_be_read_and_analysed(release):
    unpack(release)
    shutil.rmtree("sqlite/sandbox")
    results, rows = read_results("sqlite"), read_rows("sqlite/distances.csv")
    assert results.item_ids == [f"p{number}" for number in range(12)]
    written = [float(row["distance"]) for row in rows]
    assert results.matrix[np.triu_indices(12, 1)].tolist() == written
    for command in ("neighbours", "clusters", "coordinates"):
        assert "p5" in pairgauge(command, "sqlite").output
    np.save("features.npy", results.matrix[:, :3])
    assert "features" in pairgauge("compare", "sqlite", "features.npy").output
    refusal = pairgauge("predict", "sqlite", "--items", "items.csv", expect=2)
    assert "--features" in refusal.errors


@pytest.mark.parametrize("release", RELEASES[2:])
def test_a_saved_study_and_a_model_give_what_they_gave(release):
    unpack(f"study-{release}")
    expected, results = dict(np.load("expected.npz")), read_results("results")
    assert not Path("results/distances.csv").exists()
    np.testing.assert_allclose(results.matrix, expected["matrix"], atol=1e-4)
    predicted = results.predict(expected["points"][:3] + 0.1, expected["points"][3:6])
    np.testing.assert_allclose(predicted, expected["predicted"], atol=1e-4)
    study, rows = Study.load("study.zip"), read_rows("results/answers.csv")
    assert study.answers["rating"].tolist() == [float(row["rating"]) for row in rows]
    assert len(study.ask(2)) == 2
