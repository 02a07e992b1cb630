"""The Python API, in a process of its own."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from benchmarks.speed.inputs import PAGE, SCALE, Inputs
from benchmarks.speed.processes import Cost, Timings, peak_megabytes
from pairgauge import Study, read_items, read_ratings, read_results
from pairgauge.scale import Scale


def timings(inputs: Inputs) -> Timings:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        yield from process.submit(_session, inputs).result().items()


def _session(inputs: Inputs) -> dict[str, Cost]:
    costs = {}

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        Path("/proc/self/clear_refs").write_text("5")  # Starts the peak afresh.
        began = time.perf_counter()
        yield
        costs[name] = Cost(time.perf_counter() - began, peak_megabytes())

    with timed("`read_items`"):
        ids = [item.id for item in read_items(inputs.items)]
    with timed("`read_ratings`"):
        read_ratings(inputs.ratings, Scale(*SCALE), ids)
    with timed("`read_results`"):
        read_results(inputs.folder / "results")
    table, study = pd.read_csv(inputs.ratings), Study(ids, SCALE, high="different")
    with timed("`Study.tell`"):
        study.tell(table)
    with timed("`Study.estimate`"):
        study.estimate()
    with timed("`Study.ask`, two for each item"):
        pairs = study.ask(2 * inputs.n_items)
    with timed("`Study.tell`, one more page"):
        study.tell([("late", a, b, 4) for a, b in pairs[:PAGE]])
    with timed("`Study.estimate` after it"):
        study.estimate()
    return costs
