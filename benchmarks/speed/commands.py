"""Each command as a real process."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil

from benchmarks.speed.inputs import FEATURE_SETS, PAGE, SCALE, Inputs
from benchmarks.speed.processes import Cost, measure, peak_megabytes
from benchmarks.speed.sheet import Column
from pairgauge_workers.commands.common import open_campaign
from tests.support.command_line import Process
from tests.support.services import Redis, wait_until

ON_FILES, ON_A_CAMPAIGN = "Command, on files", "Command, on a campaign"


def _timer(table: str, inputs: Inputs, column: Column, *always: object) -> Callable[..., None]:
    def timed(command: str, *more: object, row: str = "") -> None:
        arguments = "pairgauge", command, *always[:1], *more, *always[1:]
        job = partial(measure, *arguments, patience=inputs.patience)
        column.add(table, row or f"`{command}`", job)

    return timed


def on_files(inputs: Inputs, column: Column) -> None:
    """Leaves results in the folders `results` and `chosen`."""
    timed, folder = _timer(ON_FILES, inputs, column), inputs.folder
    results, chosen, table = folder / "results", folder / "chosen", ("--out", folder / "table.csv")
    scale, sets = ("--scale", *SCALE, "--high", "different"), [folder / n for n in FEATURE_SETS]
    timed("estimate", inputs.ratings, *scale, "--out", folder / "plain")
    featured = folder / "raters", "--items", inputs.items, "--features", sets[0], *scale
    timed("estimate", *featured, "--out", results, row="`estimate --features`, a file a rater")
    timed("estimate", inputs.choices, "--out", chosen, row="`estimate`, triplets")
    for command in ("neighbours", "clusters", "coordinates", "repair"):
        timed(command, results, *table)
    timed("embed", folder / "colours.csv", *table, row="`embed`, colours")
    new = "--items", folder / "new.csv", "--features", folder / "new.parquet"
    timed("predict", results, *new, *table)
    timed("compare", results, *sets)
    timed("compare", chosen, *sets, row="`compare`, triplets")
    timed("init", folder / "new", "--items", inputs.items)
    timed("check", inputs.campaign("checked"))


def on_a_campaign(inputs: Inputs, column: Column) -> None:
    """Leaves a finished campaign named `main` in the folder `out`."""
    # One round buys everything, so that the campaign costs one fit.
    settings = {"mode": "offline", "tasks_per_round": min(inputs.answers // PAGE, 10_000)}
    file, out = inputs.campaign("main", **settings), inputs.folder / "out"
    timed = _timer(ON_A_CAMPAIGN, inputs, column, file, "--out", out)
    for command in ("run", "status", "raters", "export", "audit"):
        timed(command)
    timed("export", "--share", "--to", inputs.folder / "shared", row="`export --share`")
    timed("reliability", "--splits", 1, row="`reliability --splits 1`")
    timed("groups", "--parts", 2, row="`groups --parts 2`")
    timed("bonus", "rater-0001", "0.50", "--reason", "Thank you")
    timed("erase", "rater-0002", "--yes")

    inputs.campaign("main", budget={"answers": inputs.answers + 2 * PAGE}, **settings)
    timed("update")
    timed("resume")
    timed("exclude", "rater-0001")
    timed("pause")
    timed("resume")
    with ExitStack() as stack:
        redis = Redis()
        stack.callback(redis.kill)
        os.environ["PAIRGAUGE_BROKER_URL"] = redis.url
        timed("launch")
        column.add(ON_A_CAMPAIGN, "`worker`", partial(_work, file, out, inputs.patience))
    timed("stop")


def _work(file: Path, out: Path, patience: int) -> Cost:
    campaign, began = open_campaign(file, out), time.perf_counter()
    assert campaign.peek().state == "running"
    with Process("worker", "--out", out, log=out / "worker.log") as worker:
        wait_until(lambda: campaign.peek().state == "finished", seconds=patience)
        seconds, parent = time.perf_counter() - began, psutil.Process(worker.popen.pid)
        pool = [parent, *parent.children()]
        used = sum(sum(process.cpu_times()[:2]) for process in pool)
        return Cost(seconds, max(peak_megabytes(process.pid) for process in pool), used)
