"""The Python API, in a process of its own."""

import io
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import pyplot

from benchmarks.speed.inputs import FEATURE_SETS, PAGE, SCALE, Inputs
from benchmarks.speed.processes import Cost, measure, peak_megabytes
from benchmarks.speed.shapes import SHAPES
from benchmarks.speed.sheet import Column, Sheet
from pairgauge import (
    Study,
    compare,
    compare_groups,
    embed,
    read_features,
    read_items,
    read_ratings,
    read_results,
    reliability,
)

READING, STUDYING = "Python, reading", "Python"


class Session:
    """Calls that build on each other. After one fails, so do those that need its result."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.folder, self.ids = inputs, inputs.folder, inputs.ids.tolist()
        self.outcomes: list[tuple[str, str, Cost | None]] = []

    def timed(self, row: str, call: Callable[[], Any], table: str = STUDYING) -> Any:
        result = cost = None
        Path("/proc/self/clear_refs").write_text("5")  # Starts the peak afresh.
        began, used = time.perf_counter(), time.process_time()
        with Sheet().attempt(row):
            result = call()
            cost = Cost(time.perf_counter() - began, peak_megabytes(), time.process_time() - used)
        self.outcomes.append((table, row, cost))
        return result

    def reading(self) -> None:
        timed, folder, ids = partial(self.timed, table=READING), self.folder, self.ids
        timed("`read_items`", lambda: read_items(self.inputs.items))
        for shape, name in SHAPES.items():
            timed(f"`read_ratings`: {shape}", partial(read_ratings, folder / name, SCALE, ids))
        timed("`read_ratings`: triplets", lambda: read_ratings(self.inputs.choices, None, ids))
        timed("`read_features`", lambda: read_features(folder / "good.parquet", ids))
        timed("`read_results`, and its matrix", lambda: read_results(folder / "results").matrix)

    def ratings(self) -> None:
        timed, folder, ids = self.timed, self.folder, self.ids
        sets = [folder / name for name in FEATURE_SETS]
        study = Study(ids, SCALE, "different", features=read_features(sets[0], ids), progress=False)
        timed("`Study.tell`", partial(study.tell, pd.read_csv(self.inputs.ratings)))
        timed("`Study.estimate`, with features", study.estimate)
        pairs = timed("`Study.ask`, two for each item", lambda: study.ask(2 * len(ids)))
        timed("`Study.tell`, a page", lambda: study.tell([(0, *p, 4) for p in pairs[:PAGE]]))
        estimate = timed("`Study.estimate` after it", study.estimate)
        timed("`Study.save`", lambda: study.save(folder / "study.zip"))
        timed("`Study.load`", lambda: Study.load(folder / "study.zip"))
        timed("`Estimate.matrix`", lambda: estimate.matrix)
        for plot in ("plot_map", "plot_heat_map", "plot_dendrogram"):
            timed(f"`{plot}`, as a PDF", partial(_draw, getattr(estimate, plot)))
        timed("`Estimate.save`", lambda: estimate.save(folder / "saved"))
        new = pd.read_parquet(folder / "new.parquet").set_index("id")
        timed("`predict`", lambda: estimate.predict(new, new[::-1]))
        timed("`predict_neighbours`", lambda: estimate.predict_neighbours(new, 5))
        timed("`compare`", lambda: compare(folder / "saved", sets))
        timed("`embed`, colours", partial(embed, read_items(folder / "colours.csv")))
        timed("`reliability`, one split", lambda: reliability(estimate, 1))
        halves = (estimate.workers[start:3000:2] for start in range(2))
        timed("`compare_groups`", lambda: compare_groups(estimate, *halves))

    def choices(self) -> None:
        timed, rows = self.timed, pd.read_csv(self.inputs.choices)
        study = Study(self.ids, kind="triplet", progress=False)
        timed("Triplets: `Study.tell`", lambda: study.tell(rows))
        estimate = timed("Triplets: `Study.estimate`", study.estimate)
        timed("Triplets: `Study.ask`, two for each item", lambda: study.ask(2 * len(self.ids)))
        answers = rows.drop(columns="worker")
        timed("Triplets: `probability` of each answer", lambda: estimate.probability(answers))


def timings(inputs: Inputs, column: Column) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        outcomes = process.submit(_outcomes, inputs).result()
    for table, row, cost in outcomes:
        column.sheet.put(table, row, column.name, cost or "failed")
        if cost is None:
            column.sheet.failed.append(f"{row}, {column.name}")


def compile_kernels(inputs: Inputs) -> None:
    """So that no timing includes compiling."""
    given = inputs.ratings, "--scale", *SCALE, "--high", "different"
    measure("pairgauge", "estimate", *given, "--out", inputs.folder / "results")
    measure("pairgauge", "repair", inputs.folder / "results")
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(_outcomes, inputs).result()


def _outcomes(inputs: Inputs) -> list[tuple[str, str, Cost | None]]:
    session = Session(inputs)
    for part in (session.reading, session.ratings, session.choices):
        try:
            part()
        except Exception as error:
            session.outcomes.append((STUDYING, f"The rest of {part.__name__}: {error!r}", None))
    return session.outcomes


def _draw(plot: Callable[[], Any]) -> None:
    figure = plot().figure
    figure.savefig(io.BytesIO(), format="pdf")
    pyplot.close(figure)
