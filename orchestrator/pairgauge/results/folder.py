"""Writing a results folder."""

import json
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from pairgauge.errors import InputError, PairgaugeError, suggestion
from pairgauge.results.analysis.lookup import is_large
from pairgauge.results.contents import Results
from pairgauge.results.estimate import Estimate
from pairgauge.results.model_file import MODEL_FILE, StoredModel
from pairgauge.results.summary import stored_summary
from pairgauge.results.tables import COMPACT_TABLES, FULL_TABLES, tables
from pairgauge.results.writing import from_frame, replacing, write_csv, write_parquet

FORMATS = ("csv", "parquet", "npy", "full")
_OF_THE_ESTIMATE = (*FULL_TABLES, *COMPACT_TABLES, "pdfs", "clusters")
TABLES = ("answers", "payments", "raters", "rounds", *_OF_THE_ESTIMATE)
PREDICTOR_FILE = "predictor.npz"
REPORT_FILE = "report.html"
FIGURE_FILES = ("map.svg", "heat-map.svg", "dendrogram.svg")
RESULT_FILES = (
    *(f"{name}.{suffix}" for name in TABLES for suffix in ("csv", "parquet")),
    *("ids.npy", "matrix.npy", "sd.npy", PREDICTOR_FILE, MODEL_FILE),
    *(*FIGURE_FILES, REPORT_FILE, "summary.json"),
)
UNREADABLE_FILE = "unreadable.csv"
LATE_FILE = "late.csv"
PARTICIPANTS_FOLDER = "participants"
GROUP_FILE = "matrix-group-{}.csv"
GROUPS_FOLDER = "groups"
GROUP_FILES = ("matrices.csv", "matrix-of-*.csv")
"""What `pairgauge groups` writes, by default in that folder."""
CAMPAIGN_FILES = (
    *RESULT_FILES,
    *("trials.csv", "trials.parquet", UNREADABLE_FILE, LATE_FILE, PARTICIPANTS_FOLDER),
    *(GROUP_FILE.format("*"), GROUPS_FOLDER),
)
"""Patterns for every result that a campaign may write."""
PRIVATE_FILES = ("payments.*", UNREADABLE_FILE, LATE_FILE, f"{PARTICIPANTS_FOLDER}/*")
"""Patterns for those that can name people."""
_BYTES_OF_A_PAIR = {"distances": 40, "matrix": 18, "parquet": 16, "npy": 32}


def check_formats(formats: Iterable[str]) -> None:
    for name in formats:
        if name not in FORMATS:
            raise InputError(
                f"There is no format {name!r}.{suggestion(name, FORMATS)} "
                f"The choices are {', '.join(FORMATS)}."
            )


def formats_in(folder: Path) -> list[str]:
    """Those that a folder has. It has none if it has no results."""
    shown_by = {"csv": "answers.csv", "parquet": "answers.parquet", "npy": "matrix.npy"}
    items = stored_summary(folder).get("items")
    if isinstance(items, int) and is_large(items):
        shown_by["full"] = "distances.csv"
    return [name for name, file in shown_by.items() if (folder / file).exists()]


def write_results(folder: Path, results: Results, formats: Sequence[str] = ("csv",)) -> None:
    """Write the raw work, then the estimate and its report, and summary.json last.

    CSV is always written. Another format that the folder already has is kept up to date.
    """
    check_formats(formats)
    wanted = {*formats, *formats_in(folder)}
    with _writing_to(folder):
        _write_tables(folder, results, wanted)
        if (estimate := results.estimate) is not None:
            if "npy" in wanted:
                _write_arrays(folder, estimate)
            _write_model(folder / MODEL_FILE, estimate)
            _write_predictor(folder / PREDICTOR_FILE, estimate)
            _write_report(folder, results, estimate)
        with replacing(folder / "summary.json", bool(results.private_notes)) as file:
            file.write(json.dumps(results.summary, indent=2).encode() + b"\n")


def rewrite_payments(folder: Path, payments: pd.DataFrame) -> None:
    """In each format that the folder has them."""
    with _writing_to(folder):
        write_csv(folder / "payments.csv", [from_frame(payments)], private=True)
        if "parquet" in formats_in(folder):
            write_parquet(folder / "payments.parquet", [from_frame(payments)], private=True)


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # One export at a time, so that the files of a folder belong together.
        with FileLock(folder / ".export.lock"):
            yield
    except OSError as error:
        raise PairgaugeError(f"Cannot write to {folder}: {error.strerror or error}.") from None


def _write_tables(folder: Path, results: Results, formats: Collection[str]) -> None:
    # Only a campaign, which has payments, gives its raters pseudonyms.
    names_people = ("answers", "raters") if results.payments is None else ("payments",)
    outdated = set(_OF_THE_ESTIMATE if results.estimate else ())
    if results.estimate and is_large(len(results.items)):
        _say_size(folder, results.estimate, formats)
    for name, pieces in tables(results, "full" in formats):
        outdated.discard(name)
        write_csv(folder / f"{name}.csv", pieces(), name in names_people)
        if "parquet" in formats and name != "matrix":
            write_parquet(folder / f"{name}.parquet", pieces(), name in names_people)
    for name in outdated:
        for suffix in ("csv", "parquet"):
            (folder / f"{name}.{suffix}").unlink(missing_ok=True)


def _say_size(folder: Path, estimate: Estimate, formats: Collection[str]) -> None:
    """Of the files that have every pair, if any will be written."""
    each, pairs = _BYTES_OF_A_PAIR["npy"] * ("npy" in formats), estimate.answers.n_pairs
    if "full" in formats or not estimate.compact:
        each += 2 * len("".join(map(str, estimate.item_ids)).encode()) // len(estimate.item_ids)
        each += sum(_BYTES_OF_A_PAIR[name] for name in FULL_TABLES)
        each += _BYTES_OF_A_PAIR["parquet"] * ("parquet" in formats)
    if each:
        print(
            f"Writing all {pairs:,} pairs to {folder} takes about {each * pairs / 1e9:.1f} GB, "
            f"and {shutil.disk_usage(folder).free / 1e9:,.1f} GB are free.",
            file=sys.stderr,
            flush=True,
        )


def _write_model(path: Path, estimate: Estimate) -> None:
    if estimate.compact is None:
        path.unlink(missing_ok=True)
        return
    with replacing(path) as file:
        StoredModel(list(map(str, estimate.item_ids)), estimate.rated, estimate.compact).write(file)


def _write_arrays(folder: Path, estimate: Estimate) -> None:
    ids = np.array([str(item_id) for item_id in estimate.item_ids])
    for name, array in (("ids", ids), ("sd", estimate.sd), ("matrix", estimate.matrix)):
        with replacing(folder / f"{name}.npy") as file:
            np.save(file, array, allow_pickle=False)


def _write_predictor(path: Path, estimate: Estimate) -> None:
    if (predictor := estimate.fit.predictor()) is None:
        path.unlink(missing_ok=True)
        return
    from pairgauge.results.prediction import Prediction

    with replacing(path) as file:
        Prediction.of(estimate.settings.features, predictor).write(file)


def _write_report(folder: Path, results: Results, estimate: Estimate) -> None:
    from pairgauge.results.report.page import render

    texts = render(results, estimate)
    for name in (*FIGURE_FILES, REPORT_FILE):
        if name in texts:
            with replacing(folder / name) as file:
                file.write(texts[name].encode())
        else:
            (folder / name).unlink(missing_ok=True)
