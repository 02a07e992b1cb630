"""Sorting raters into groups: by a survey's answers, by a table, or at random."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from pairgauge.errors import InputError, suggestion
from pairgauge.inputs.table import Cells, find_column, read_table

EACH_RATER = "rater"
_PSEUDONYM = re.compile(r"rater-\d{4,}")


def by_survey(survey: pd.DataFrame, name: str, cuts: Sequence[float] = ()) -> dict[str, str]:
    """By worker, their answer or the interval that it lies in. Those who gave none are left out."""
    if name not in (questions := list(survey.columns[1:])):
        choices = ", ".join([EACH_RATER, *questions])
        raise InputError(
            f"The survey has no answers to {name!r}, and no file has that name."
            f"{suggestion(name, questions)} Give --by {choices} or a table."
        )
    return _cut(survey.set_index("worker")[name].dropna(), cuts)


def by_table(path: Path, cuts: Sequence[float] = ()) -> dict[str, str]:
    """From the columns `worker` and `group`. Pseudonyms with no answers are passed over."""
    table = read_table(path).under_header(lambda row: None not in _columns(row))
    if table is None:
        raise InputError(f"{path} needs a column `worker`, with pseudonyms, and a column `group`.")
    table.refuse_long_rows()
    found: dict[str, str] = {}
    names, groups = map(table.texts, _columns(table.header))
    for row, (name, group) in enumerate(zip(map(str.lower, names), groups, strict=True)):
        if not _PSEUDONYM.fullmatch(name):
            raise table.error(row, f"{name!r} is no pseudonym. payments.csv has each person's.")
        if group and found.setdefault(name, group) != group:
            raise table.error(row, f"{name} is in two groups. Keep one row.")
    return _cut(pd.Series(found, dtype="str"), cuts)


def _columns(header: Cells) -> tuple[int | None, int | None]:
    return find_column(header, ["pseudonym", "rater", "worker"]), find_column(header, ["group"])


def at_random(workers: Sequence[str], parts: int, seed: int) -> dict[str, str]:
    """Parts of equal size, as nearly as can be."""
    if not 2 <= parts <= len(workers):
        raise InputError(
            f"--parts is {parts}; give 2 up to the number of raters, {len(workers):,}."
        )
    places = np.random.default_rng(seed).permutation(len(workers)) % parts
    return {worker: f"part {at + 1}" for worker, at in zip(workers, places, strict=True)}


def _cut(values: "pd.Series[str]", cuts: Sequence[float]) -> dict[str, str]:
    if not cuts:
        return dict(zip(values.index, values, strict=True))
    numbers, ends = pd.to_numeric(values, errors="coerce"), sorted(set(cuts))
    if numbers.isna().any():
        raise InputError(f"--cut needs numbers, and {values[numbers.isna()].iloc[0]!r} is not one.")
    between = (f"{low:g} to under {high:g}" for low, high in pairwise(ends))
    names = [f"under {ends[0]:g}", *between, f"{ends[-1]:g} and over"]
    places = np.searchsorted(ends, numbers, side="right")
    return {worker: names[at] for worker, at in zip(values.index, places, strict=True)}
