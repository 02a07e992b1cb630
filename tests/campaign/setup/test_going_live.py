import json
import re
from pathlib import Path
from unittest import mock

import pytest

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.raters import Sibling
from pairgauge.campaign.ledger.tables import raters
from pairgauge.campaign.quality.siblings import scores
from pairgauge.campaign.records import control
from pairgauge.errors import InputError
from pairgauge_tasks.hosting import host_page
from pairgauge_workers.commands.common import open_campaign
from pairgauge_workers.step_loop import StepLoop, run_due_steps
from tests.support.campaigns import Driver, read_rows, write_campaign
from tests.support.command_line import pairgauge, running
from tests.support.page import PageRater, join_url
from tests.support.services import wait_until

FILE = Path("campaign.yaml")
OUT = Path("runs/points")
PANEL = {"kind": "panel", "linger_minutes": 0}


def write(**settings):
    return write_campaign(".", **{"estimator": "tri-exp", "budget": {"answers": 10}, **settings})


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.mark.usefixtures("no_models")
def test_the_readmes_way_from_simulated_raters_to_real_ones():
    Path("items.txt").write_text("a\nb\nc\n")
    pairgauge("init", "study", "--items", "items.txt")
    file, out = Path("study/campaign.yaml"), Path("runs/study")
    file.write_text(file.read_text().replace("estimator: latent", "estimator: tri-exp"))
    pairgauge("run", file)
    pairgauge("export", file, "--format", "npy")
    simulated = (out / "answers.csv").read_text()

    text = file.read_text().replace("{kind: sandbox}", json.dumps(PANEL))
    file.write_text(re.sub(r"budget: .*", "budget: {answers: 3}", text))
    pairgauge("run", file, typed="no\n", expect=2)
    assert (out / "answers.csv").exists()
    with running("run", file, "--yes") as output:
        link = wait_until(lambda: re.findall(r"http://\S+", output()))[0]
        left = {path.name for path in out.glob("[!.]*") if not path.name.startswith("ledger")}
        assert PageRater(link, "Ada").work()
    assert left == {"study-simulated", "pairgauge.log"}
    assert (out / "study-simulated/answers.csv").read_text() == simulated
    assert (summary_in(out)["simulated"], len(read_rows(out / "answers.csv"))) == (False, 3)


def test_a_launched_simulation_ends_in_its_own_folder_beside_other_items(any_database):
    pairgauge("launch", write(budget={"answers": 50}))
    simulated = open_campaign(FILE, None)
    StepLoop(simulated).run_until(lambda summary: summary["answers"])
    pairgauge("launch", write(platform=PANEL, n_items=5, pay={"pairs_per_task": 5}))
    real = open_campaign(FILE, None)
    with host_page(real):
        assert PageRater(join_url(real)).work()
    control.stop(real)
    for campaign in (real, simulated.refreshed()):
        run_due_steps(campaign)
    assert (summary_in(OUT)["simulated"], summary_in(OUT)["answers"]) == (False, 5)
    kept = summary_in(OUT / "points-simulated")
    assert (kept["simulated"], kept["state"], kept["items"]) == (True, "finished", 12)


def test_a_crash_while_setting_aside_is_completed_by_the_same_command():
    pairgauge("run", write())
    with mock.patch.object(control, "begin_stopping", side_effect=OSError):
        pairgauge("launch", write(platform=PANEL), "--yes", expect=1)
    pairgauge("launch", FILE, "--yes")
    simulated, real = Campaign.all(open_campaign(FILE, None).ledger)
    assert (simulated.peek().answers, real.peek().answers) == (10, 0)
    assert (simulated.folder / "sandbox").is_dir()


def test_simulated_results_make_way_for_a_real_campaign_of_another_name():
    pairgauge("run", write())
    pairgauge("launch", write(name="real", platform=PANEL), "--yes", "--out", OUT)
    assert list(OUT.glob("*.csv")) == []
    assert summary_in(OUT / "points-simulated")["simulated"]


def test_people_on_the_sandbox_start_afresh_and_no_simulated_rater_joins_them():
    pairgauge("run", write())
    assert "sets it aside" in pairgauge("update", write(crowd={"raters": 0}), expect=2).errors
    pairgauge("launch", FILE)
    loop = StepLoop(open_campaign(FILE, None))
    summary = loop.run_until(lambda summary: summary["tasks"]["open"])
    assert (summary["simulated"], summary["answers"]) == (False, 0)
    for command in ("run", "update", "sandbox"):
        assert "real raters" in pairgauge(command, write(crowd=None), expect=2).errors


def test_a_campaign_that_a_person_has_answered_is_never_set_aside():
    pairgauge("run", write())
    with open_campaign(FILE, None).write() as connection:
        connection.execute(raters.update().values(worker="APERSON"))
    assert "another name" in pairgauge("run", write(platform=PANEL), "--yes", expect=2).errors
    assert (OUT / "answers.csv").exists()


def test_a_real_campaign_takes_neither_ratings_nor_lessons_from_a_simulated_one():
    pairgauge("run", write())
    copy = Path("pilot.csv")
    copy.write_text((OUT / "answers.csv").read_text().replace(",", ";").replace("true", "TRUE"))
    for command, ratings in (("check", OUT / "matrix.csv"), ("launch", copy)):
        path = write(name="real", platform=PANEL, ratings=str(ratings))
        assert "simulated raters" in pairgauge(command, path, expect=2).errors
    people = Driver(write(name="people", crowd={"raters": 0}), "runs/people").campaign
    with pytest.raises(InputError, match="simulated"):
        scores(people, Sibling(name="points"))
