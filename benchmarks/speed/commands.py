"""Each command as a real process."""

import os
import time
from contextlib import ExitStack

import psutil

from benchmarks.speed.inputs import PAGE, SCALE, Inputs
from benchmarks.speed.processes import Cost, Timings, measure, peak_megabytes
from pairgauge_workers.commands.common import open_campaign
from tests.support.command_line import Process
from tests.support.services import Redis, wait_until


def on_ratings(inputs: Inputs) -> Timings:
    results, table = inputs.folder / "results", inputs.folder / "table.csv"
    scale = ("--scale", *SCALE, "--high", "different")
    yield "`estimate`", measure("pairgauge", "estimate", inputs.ratings, *scale, "--out", results)
    for command in ("neighbours", "clusters", "coordinates", "repair"):
        yield f"`{command}`", measure("pairgauge", command, results, "--out", table)


def on_a_campaign(inputs: Inputs) -> Timings:
    """Leaves a finished campaign named `main` in the folder `out`."""
    file, out = inputs.campaign("main"), inputs.folder / "out"

    def timed(command: str, *more: object) -> tuple[str, Cost]:
        return f"`{command}`", measure("pairgauge", command, file, *more, "--out", out)

    yield "`init`", measure("pairgauge", "init", inputs.folder / "new", "--items", inputs.items)
    yield "`schema`", measure("pairgauge", "schema")
    yield "`check`", measure("pairgauge", "check", file)
    yield from map(timed, ["run", "status", "raters", "export", "audit", "retry"])
    yield timed("bonus", "rater-0001", "0.50", "--reason", "Thank you")

    inputs.campaign("main", budget={"answers": inputs.answers + 2 * PAGE})
    yield from map(timed, ["update", "resume"])
    yield from (timed(command, "rater-0001") for command in ("exclude", "restore"))
    yield timed("pause")
    timed("resume")
    with ExitStack() as stack:
        redis = Redis()
        stack.callback(redis.kill)
        os.environ["PAIRGAUGE_BROKER_URL"] = redis.url
        yield timed("launch")
        campaign, began = open_campaign(file, out), time.perf_counter()
        worker = stack.enter_context(Process("worker", "--out", out, log=out / "worker.log"))
        wait_until(lambda: campaign.peek().state == "finished", seconds=3600)
        seconds, pool = time.perf_counter() - began, psutil.Process(worker.popen.pid).children()
        yield "`worker`", Cost(seconds, max(peak_megabytes(process.pid) for process in pool))
    yield timed("stop")
