"""Ratings against choices of the same items, for each minute of raters' time.

The kinds define a distance differently, so each is held to its own fit to all recorded answers,
and its error is given over the sd of those distances. Questions are random for all.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.choices.crowds import Recorded
from benchmarks.recording import load
from pairgauge import Study
from pairgauge.arrays import Floats, pair_items

MINUTES, RUNS = (5, 10, 20, 40), 12


def distances(n_items: int, rows: list[Any], settings: dict[str, Any]) -> Floats:
    study = Study(range(n_items), population="raters", progress=False, **settings)
    study.tell(rows)
    return study.estimate().fit.mean


def report(name: str, n_items: int, rows: list[Any], seconds: float, **settings: Any) -> None:
    rng, whole, errors = np.random.default_rng(0), distances(n_items, rows, settings), []
    for minutes in MINUTES:
        samples = (rng.permutation(len(rows))[: round(60 * minutes / seconds)] for _ in range(RUNS))
        fits = [distances(n_items, [rows[at] for at in sample], settings) for sample in samples]
        errors.append(np.sqrt(np.mean((np.array(fits) - whole) ** 2)) / whole.std())
    print(name, f"{seconds} s", *(f"{error:.2f}" for error in errors), sep=" | ", flush=True)


def _meta(folder: Path) -> Any:
    return json.loads((folder / "meta.json").read_text())


def main(args: argparse.Namespace) -> None:
    print("set | an answer takes | relative error after these minutes:", *MINUTES)
    rated, chosen = load(args.folders[0]), args.folders[1:]
    table, seconds = rated.ratings, _meta(chosen[0])["likert9_same_items"]["seconds_per_judgement"]
    assert table is not None
    ends = pair_items(rated.n_items, table["pair"].to_numpy())
    rows = list(zip(table["rater"], *ends, table["value"], strict=True))
    report(rated.name, rated.n_items, rows, seconds, high="different")
    for folder, crowd in zip(chosen, map(Recorded, chosen), strict=True):
        rows = list(zip(crowd.raters, *crowd.rows.T, strict=True))
        seconds = _meta(folder)["seconds_per_judgement"]
        report(crowd.name, crowd.n_items, rows, seconds, kind=crowd.kind_name)
