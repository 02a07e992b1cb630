"""A DataFrame of answers, such as answers.csv, to and from what a study is told."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pairgauge.errors import InputError
from pairgauge.questions.base import QuestionKind
from pairgauge.scale import Histogram, Range

_ROUNDING = 1e-9
_FLAGS = dict.fromkeys(["true", "yes", "y", "1", "1.0", "x"], True)
_FLAGS |= dict.fromkeys(["false", "no", "n", "0", "0.0", ""], False)


def as_frame(rows: Sequence[tuple[Any, ...]], kind: QuestionKind) -> pd.DataFrame:
    """A range or a histogram gives its centre as the rating, and adds columns of its own."""
    table = pd.DataFrame(rows, columns=kind.columns())
    if not kind.rated:
        return table
    name = kind.columns()[-1]
    vague = {at: row[-1] for at, row in enumerate(rows) if isinstance(row[-1], Range | Histogram)}
    table[name] = np.array([kind.scale.centre(row[-1]) for row in rows], float)
    if name == "is_same":
        return table.assign(is_same=table[name] > 0.5)
    if ranges := {at: each for at, each in vague.items() if isinstance(each, Range)}:
        table["low"] = pd.Series({at: each.low for at, each in ranges.items()}, dtype=float)
        table["high"] = pd.Series({at: each.high for at, each in ranges.items()}, dtype=float)
    if weights := {at: each.weights for at, each in vague.items() if isinstance(each, Histogram)}:
        table["histogram"] = pd.Series(weights, dtype=object)
    return table


def numbered_columns(
    frame: pd.DataFrame, needed: Sequence[str]
) -> tuple[Sequence[int], list[list[Any]]]:
    """The numbers, from 1, of the rows that are not marked `excluded`, and those rows' columns."""
    if missing := [column for column in needed if column not in frame.columns]:
        raise InputError(f"The table lacks {', '.join(missing)}; it needs {', '.join(needed)}.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The table has two columns named {repeated!r}. Keep one.")
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    if "excluded" in frame:
        frame = frame[~_flags(frame["excluded"].astype(object).fillna(""))]
    return frame.index.to_list(), [_column(frame, name) for name in needed]


def _column(frame: pd.DataFrame, name: str) -> list[Any]:
    column = frame[name]
    if name == "is_same":
        column = _flags(column.replace("", np.nan))
    return _ratings(frame) if name == "rating" else column.to_list()


def _flags(column: "pd.Series[Any]") -> "pd.Series[bool]":
    flags = column.map({cell: _FLAGS.get(str(cell).strip().lower()) for cell in column.unique()})
    if flags.isna().any():
        number, cell = next(iter(column[flags.isna()].items()))
        raise InputError(f"Row {number}: {column.name} is {cell!r}; give True or False.")
    return flags.astype(bool)


def _ratings(frame: pd.DataFrame) -> list[Any]:
    """With the ranges and histograms that answers.csv keeps beside their centres."""
    ratings = frame["rating"].to_list()
    if "low" in frame and "high" in frame:
        centre, low, high = (
            pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
            for name in ("rating", "low", "high")
        )
        # Bounds that are not centred on the rating mean something else.
        for at in np.flatnonzero(abs(centre - (low + high) / 2) <= _ROUNDING).tolist():
            ratings[at] = Range(low[at], high[at])
    if "histogram" in frame:
        for at in np.flatnonzero(frame["histogram"].notna()).tolist():
            cell = frame["histogram"].iloc[at]
            try:
                if weights := tuple(map(float, cell.split() if isinstance(cell, str) else cell)):
                    ratings[at] = Histogram(weights)
            except (TypeError, ValueError):
                raise InputError(
                    f"Row {frame.index[at]}: a histogram is numbers with spaces between."
                ) from None
    return ratings
