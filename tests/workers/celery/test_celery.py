import json
import shutil
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from pairgauge.campaign.ledger.tables import steps
from pairgauge_workers.commands.common import open_campaign
from tests.support.campaigns import Driver, read_rows, write_campaign
from tests.support.command_line import PROGRAMS, Process, pairgauge
from tests.support.sandbox import check_books
from tests.support.services import free_port, wait_until

APP = ("-A", "pairgauge_workers.celery.app")


@pytest.fixture(autouse=True)
def broker(redis_server, monkeypatch):
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", redis_server.url)


def status(path):
    return json.loads(pairgauge("status", path, "--json").output)


def test_a_bare_worker_finishes_a_launched_campaign_and_status_outlives_redis(redis_server):
    path = write_campaign(".", estimator="tri-exp")
    pairgauge("launch", path)
    assert "start `pairgauge worker --out " in status(path)["attention"][0].lower()
    with open_campaign(path, None).write() as connection:  # A new worker takes up parked steps.
        connection.execute(
            steps.update().values(parked=True, error="No", due_at=time.time() + 3600)
        )
    redis_server.kill()
    assert "Redis cannot be reached" in status(path)["attention"][0]

    with Process("worker", log="worker.log") as worker:
        wait_until(lambda: "Cannot connect" in worker.output)
        redis_server.start()
        pairgauge("status", path, "--watch")
    assert status(path)["stopped_because"] == "budget"
    assert len(read_rows("runs/points/answers.csv")) == 100
    check_books(open_campaign(path, None))
    events = [json.loads(line) for line in worker.output.splitlines() if line.startswith("{")]
    assert {"post", "collect", "pay", "plan"} <= {event.get("step") for event in events}


@pytest.mark.slow
def test_plain_celery_serves_several_campaigns_without_their_files(postgres, monkeypatch):
    monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", postgres.new_database())
    campaigns = []
    for name in ("first", "second"):
        pairgauge("launch", path := write_campaign(name, name=name, estimator="tri-exp"))
        campaigns.append(open_campaign(path, None))
        shutil.rmtree(name)

    port, elsewhere = free_port(), Path("elsewhere")
    elsewhere.mkdir()
    monkeypatch.setenv("FLOWER_UNAUTHENTICATED_API", "true")
    with (
        Process(
            *APP, "worker", "-n", "plain@test", log="plain.log", program="celery", cwd=elsewhere
        ),
        Process("worker", "--only", "fits", "--concurrency", 1, log="fits.log", cwd=elsewhere),
        Process(
            *APP, "flower", "--address=127.0.0.1", f"--port={port}", log="f.log", program="celery"
        ),
    ):
        wait_until(lambda: all(each.peek().state == "finished" for each in campaigns))
        inspect = [
            PROGRAMS / "celery",
            *APP,
            "inspect",
            "registered",
            "-d",
            "plain@test",
            "-t",
            "20",
        ]
        assert "pairgauge.run_steps" in subprocess.check_output(inspect, text=True)
        workers = f"http://127.0.0.1:{port}/api/workers?status=1"
        wait_until(
            lambda: httpx.get(workers).json().get("plain@test"), ignoring=httpx.TransportError
        )
    for campaign in campaigns:
        assert len(check_books(campaign).assignments) == 10


@pytest.mark.slow
def test_fits_never_take_a_workers_last_process():
    """Two campaigns have fits that never end, and a third is still collected and paid."""
    Path("sitecustomize.py").write_text(
        "import pathlib, time\n"
        "from pairgauge.study import Study\n"
        "def endless(self):\n"
        "    pathlib.Path('fitting').touch()\n"
        "    time.sleep(600)\n"
        "Study.estimate = endless\n"
    )
    for name in ("slow", "slower"):
        pairgauge("launch", write_campaign(name, name=name), "--out", "shared")
    quick = Driver(
        write_campaign("quick", name="quick", estimator="tri-exp", crowd={"delay_seconds": 3}),
        "shared",
    )
    quick.step("plan")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path.cwd()))
        with Process("worker", "--out", "shared", "--concurrency", 2, log="worker.log"):
            wait_until(lambda: Path("fitting").exists() and quick.campaign.peek().spent == 72)
