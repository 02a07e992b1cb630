"""What the machine itself can do to a campaign."""

import random
import resource
import signal
import time
from contextlib import ExitStack

from pairgauge_workers.commands.common import open_campaign
from tests.support.campaigns import Driver, write_campaign
from tests.support.command_line import Process, pairgauge
from tests.support.sandbox import check_books
from tests.support.services import free_port, wait_until
from tests.support.venues import VENUES


def test_a_full_disk_ends_the_run_with_a_message_and_the_same_command_resumes():
    def no_file_may_grow_past_600_kb():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    with ExitStack() as stack:
        venue = VENUES["mturk"](".", stack, budget={"answers": 100})
        Driver(venue.path, "runs/points").ledger.close()
        with Process(
            "run", venue.path, log="run.log", preexec_fn=no_file_may_grow_past_600_kb
        ) as run:
            assert run.popen.wait() == 1
        assert "The ledger cannot be used" in run.output
        assert "Traceback" not in run.output
        assert 0 < open_campaign(venue.path, None).peek().places < 20
        pairgauge("run", venue.path)
        assert venue.check(open_campaign(venue.path, None)) == 20


def test_a_clock_that_jumps_about_does_no_harm(monkeypatch):
    crowd = {"replay": "ratings.csv", "delay_seconds": 0.1, "faults": {"lost_replies": 0.2}}
    settings = {"crowd": crowd, "estimator": "tri-exp"}
    port = free_port()
    path = write_campaign(
        ".", platform={"kind": "mturk", "endpoint": f"http://127.0.0.1:{port}"}, **settings
    )
    with Process(
        "sandbox", path, "--port", port, "--state", "service", log="sandbox.log"
    ) as server:
        wait_until(lambda: str(port) in server.output)
        driver, draw, real, offset = Driver(path), random.Random(1), time.time, [0.0]

        def jump_and_look():
            offset[0] += draw.choice([-1, 1]) * draw.choice([0, 5, 3600, 30 * 86_400])
            return driver.campaign.peek().state == "finished"

        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: real() + offset[0])
            driver.run_until(jump_and_look)
    assert len(check_books(driver.campaign, "service").assignments) == 10
