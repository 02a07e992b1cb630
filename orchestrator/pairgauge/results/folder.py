"""Writing a results folder."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock

from pairgauge.arrays import Floats, Ints, NamedArrays, pair_items
from pairgauge.errors import InputError, PairgaugeError, suggestion
from pairgauge.estimators.histogram import convolution
from pairgauge.results.contents import Results
from pairgauge.results.distances import LEVEL
from pairgauge.results.estimate import Estimate
from pairgauge.results.writing import from_frame, replacing, write_csv, write_parquet

FORMATS = ("csv", "parquet", "npy")
TABLES = ("answers", "payments", "raters", "rounds", "distances", "pdfs", "clusters", "matrix")
PREDICTOR_FILE = "predictor.npz"
REPORT_FILE = "report.html"
FIGURE_FILES = ("map.svg", "heat-map.svg", "dendrogram.svg")
RESULT_FILES = (
    *(f"{name}.{suffix}" for name in TABLES for suffix in ("csv", "parquet")),
    *("ids.npy", "matrix.npy", "sd.npy", PREDICTOR_FILE),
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
ANSWER_COLUMNS = ["worker", "a", "b", "rating", "low", "high", "histogram"]
PAYMENT_COLUMNS = ["worker", "rater", "kind", "amount", "fee", "state"]
DECIMALS = 6
_PAIRS_AT_ONCE = 250_000
_MATRIX_ROWS_AT_ONCE = 1_000

Pieces = Callable[[], Iterable[pa.Table]]


def check_formats(formats: Iterable[str]) -> None:
    for name in formats:
        if name not in FORMATS:
            raise InputError(
                f"There is no format {name!r}.{suggestion(name, FORMATS)} "
                f"The choices are {', '.join(FORMATS)}."
            )


def write_results(folder: Path, results: Results, formats: Sequence[str] = ("csv",)) -> None:
    """Write the raw work, then the estimate and its report, and summary.json last.

    CSV is always written. Another format that the folder already has is kept up to date.
    """
    check_formats(formats)
    parquet = "parquet" in formats or (folder / "answers.parquet").exists()
    npy = "npy" in formats or (folder / "matrix.npy").exists()
    # Only a campaign, which has payments, gives its raters pseudonyms.
    names_people = ("answers", "raters") if results.payments is None else ("payments",)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # One export at a time, so that the files of a folder belong together.
        with FileLock(folder / ".export.lock"):
            for name, pieces in tables(results):
                private = name in names_people
                write_csv(folder / f"{name}.csv", pieces(), private)
                if parquet and name != "matrix":
                    write_parquet(folder / f"{name}.parquet", pieces(), private)
            if (estimate := results.estimate) is not None:
                if estimate.entities is None:
                    for stale in ("clusters.csv", "clusters.parquet"):
                        (folder / stale).unlink(missing_ok=True)
                if npy:
                    _write_arrays(folder, estimate)
                _write_predictor(folder / PREDICTOR_FILE, estimate)
                _write_report(folder, results, estimate)
            with replacing(folder / "summary.json", bool(results.private_notes)) as file:
                file.write(json.dumps(results.summary, indent=2).encode() + b"\n")
    except OSError as error:
        raise PairgaugeError(f"Cannot write to {folder}: {error.strerror or error}.") from None


def matrix_pieces(item_ids: Sequence[Any], matrix: Floats, decimals: int) -> Iterator[pa.Table]:
    ids = [str(item_id) for item_id in item_ids]
    for start in range(0, len(ids), _MATRIX_ROWS_AT_ONCE):
        rows = slice(start, start + _MATRIX_ROWS_AT_ONCE)
        columns = np.ascontiguousarray(matrix[rows].T).round(decimals)
        yield pa.table([ids[rows], *columns], names=["id", *ids])


def tables(results: Results) -> Iterator[tuple[str, Pieces]]:
    """Each table's name, and a function that makes it."""

    def whole(frame: pd.DataFrame) -> Pieces:
        return lambda: [from_frame(frame)]

    yield "answers", whole(_answers(results.answers))
    no_payments = pd.DataFrame(columns=PAYMENT_COLUMNS)
    yield "payments", whole(no_payments if results.payments is None else results.payments)
    yield "raters", whole(results.rater_table.round(DECIMALS))
    if results.rounds is not None:
        yield "rounds", whole(results.rounds)
    if results.trials is not None:
        yield "trials", whole(results.trials)
    if (estimate := results.estimate) is None:
        return
    yield "distances", lambda: _distances(estimate)
    yield "matrix", lambda: matrix_pieces(estimate.item_ids, estimate.matrix, DECIMALS)
    yield "pdfs", lambda: _pdfs(estimate)
    if estimate.entities is not None:
        entities = {"id": list(map(str, estimate.item_ids)), "cluster": estimate.entities}
        yield "clusters", whole(pd.DataFrame(entities))


def _answers(answers: pd.DataFrame) -> pd.DataFrame:
    if "rating" not in answers:
        return answers
    extras = [column for column in answers.columns if column not in ANSWER_COLUMNS]
    table = answers.reindex(columns=ANSWER_COLUMNS + extras)
    weights = table["histogram"].dropna().map(lambda row: " ".join(str(float(w)) for w in row))
    return table.assign(histogram=weights.astype("string"))


def _by_pair(
    estimate: Estimate, pairs: Ints, columns: Callable[[slice], NamedArrays]
) -> Iterator[pa.Table]:
    """`columns` gives the values of some of the rows, so that memory holds a piece at a time."""
    ids = pa.array(map(str, estimate.item_ids))
    for start in range(0, max(len(pairs), 1), _PAIRS_AT_ONCE):
        rows = slice(start, start + _PAIRS_AT_ONCE)
        a, b = pair_items(len(ids), pairs[rows])
        values = {name: column.round(DECIMALS) for name, column in columns(rows).items()}
        yield pa.table({"a": ids.take(a), "b": ids.take(b), **values})


def _distances(estimate: Estimate) -> Iterator[pa.Table]:
    fit, counts = estimate.fit, estimate.answers.counts()

    def columns(rows: slice) -> NamedArrays:
        low, high = fit.interval(LEVEL, rows)
        mean, sd = fit.mean[rows], np.sqrt(fit.variance[rows])
        return {"distance": mean, "sd": sd, "low": low, "high": high, "answers": counts[rows]}

    return _by_pair(estimate, np.arange(len(counts)), columns)


def _pdfs(estimate: Estimate) -> Iterator[pa.Table]:
    if (every_pdf := estimate.fit.pdfs) is not None:
        pairs, pdfs = np.arange(len(every_pdf)), every_pdf
    else:
        pairs, pdfs = convolution.aggregate(estimate.answers, estimate.options.buckets)
    known = estimate.answers.counts()[pairs].clip(max=1)

    def columns(rows: slice) -> NamedArrays:
        buckets = {f"p{number}": column for number, column in enumerate(pdfs[rows].T, 1)}
        return {"known": known[rows], **buckets}

    return _by_pair(estimate, pairs, columns)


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
