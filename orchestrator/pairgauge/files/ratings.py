"""Reading ratings from a long table, a matrix or an MTurk batch-results file."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pairgauge.answers import Histogram, Range, Rating, Scale
from pairgauge.errors import InputError
from pairgauge.files.cells import is_gap
from pairgauge.files.layouts import Columns, Layout, find_layout, unknown_columns
from pairgauge.files.matrix import Grid, find_grid, heads_matrix
from pairgauge.files.roster import Roster
from pairgauge.files.table import Table, find_column, read_table

UNNAMED = "unnamed-"
_MOST_UNNAMED = 50
_ROUNDING = 1e-9
_YES = frozenset({"true", "yes", "y", "1", "1.0", "x"})

Row = tuple[str, str, str, Rating]


@dataclass(frozen=True, repr=False)
class Ratings:
    rows: list[Row]
    """(worker, a, b, rating), as `Study.tell` takes them."""
    item_ids: list[str]
    notes: list[str]
    """What was left out or assumed."""

    @property
    def names_raters(self) -> bool:
        return not all(worker.startswith(UNNAMED) for worker, *_ in self.rows)

    def __repr__(self) -> str:
        return f"<{len(self.rows)} ratings of {len(self.item_ids)} items>"


def read_ratings(
    path: Path | str,
    scale: Scale | tuple[float, float],
    item_ids: Sequence[str] | None = None,
    columns: Columns | None = None,
) -> Ratings:
    """Every usable rating in the file. Without `item_ids`, the items are those that it names."""
    scale = scale if isinstance(scale, Scale) else Scale(*scale)
    table = read_table(Path(path))
    roster, layout = Roster(item_ids), find_layout(table, columns or Columns())
    # Items can be called a, b and distance.
    if layout and not (
        len(layout.table.rows) <= len(layout.table.header)
        and heads_matrix(layout.table.header, table)
    ):
        rows, notes = _from_layout(layout, scale, roster)
    elif grid := find_grid(table, item_ids, _largest(scale)):
        rows, notes = _from_grid(grid, scale, roster)
    else:
        raise unknown_columns(table, max(table.rows[:5], key=lambda row: sum(map(bool, row))))
    if not rows:
        raise InputError(" ".join([f"{path} holds no ratings.", *notes]))
    if unnamed := sum(not row[0] for row in rows):
        rows = list(_with_stand_ins(rows))
        notes.append(f"The file names no rater for {unnamed:,} of {len(rows):,} ratings.")
    return Ratings(rows, roster.item_ids, [*table.notes, *notes, *roster.notes()])


def _largest(scale: Scale) -> float:
    return max(abs(scale.min), abs(scale.max))


def _with_stand_ins(rows: list[Row]) -> Iterator[Row]:
    """Give a pair's first, second, ... unsigned rating to a first, second, ... stand-in.

    Repeats then count as different people's opinions, and each stand-in has many answers.
    """
    names = [f"{UNNAMED}{number + 1}" for number in range(_MOST_UNNAMED)]
    repeats: Counter[tuple[str, str]] = Counter()
    for worker, a, b, rating in rows:
        if not worker:
            pair = (a, b) if a < b else (b, a)
            worker = names[repeats[pair] % _MOST_UNNAMED]
            repeats[pair] += 1
        yield worker, a, b, rating


def _from_layout(layout: Layout, scale: Scale, roster: Roster) -> tuple[list[Row], list[str]]:
    table, notes = _without_disowned(layout.table)
    workers = table.texts(layout.worker)
    rows: list[Row] = []
    blank: list[int] = []
    with_itself: list[int] = []
    for a_at, b_at, rating_at in layout.questions:
        ratings = _ratings(table, rating_at, scale)
        cells = zip(workers, table.texts(a_at), table.texts(b_at), ratings, strict=True)
        for row, (worker, a, b, rating) in enumerate(cells):
            if rating is None:
                if a or b or len(layout.questions) == 1:
                    blank.append(row)
                continue
            try:
                a, b = roster[a], roster[b]
            except InputError as error:
                raise table.error(row, str(error)) from None
            if a == b:
                with_itself.append(row)
            else:
                rows.append((worker, a, b, rating))
    notes += _left_out(table, blank, "with no rating")
    notes += _left_out(table, with_itself, "comparing an item with itself")
    return rows, notes


def _without_disowned(table: Table) -> tuple[Table, list[str]]:
    notes: list[str] = []
    for name, marks, reason in (
        ("assignmentstatus", {"rejected"}, "of rejected work"),
        ("excluded", _YES, "marked as excluded"),
    ):
        if (at := find_column(table.header, [name])) is not None:
            marked = [cell.casefold() in marks for cell in table.column(at)]
            notes += _left_out(table, np.flatnonzero(marked).tolist(), reason)
            table = table.select(row for row, mark in enumerate(marked) if not mark)
    return table, notes


def _left_out(table: Table, rows: list[int], reason: str) -> list[str]:
    if not rows:
        return []
    count = "1 row" if len(rows) == 1 else f"{len(rows):,} rows"
    return [f"Left out {count} {reason}, first at line {table.lines[min(rows)]}."]


def _ratings(table: Table, at: int, scale: Scale) -> list[Rating | None]:
    """Each row's rating, checked against the scale, or None where it has none."""
    (values,) = table.numbers([at], _largest(scale))
    ratings: list[Rating | None] = [None if math.isnan(value) else value for value in values]
    for row, rating in _vague_ratings(table, values, scale):
        ratings[row] = rating
    for row, given in enumerate(ratings):
        try:
            if given is not None:
                scale.centre(given)
        except InputError as error:
            raise table.error(row, f"{error} Correct the rating or the scale.") from None
    return ratings


def _vague_ratings(table: Table, values: list[float], scale: Scale) -> Iterator[tuple[int, Rating]]:
    """Ranges and histograms, as answers.csv has them."""
    low, high, weights, sd = (
        find_column(table.header, [name]) for name in ("low", "high", "histogram", "sd")
    )
    # Beside an sd, as in distances.csv, low and high are an interval and not somebody's answer.
    if low is not None and high is not None and sd is None:
        for row, ends in enumerate(zip(*table.numbers([low, high], _largest(scale)), strict=True)):
            middle = sum(ends) / 2
            # Bounds that are not centred on the rating mean something else.
            if not (math.isnan(middle) or abs(values[row] - middle) > _ROUNDING):
                yield row, Range(*ends)
    if weights is not None:
        for row, cell in enumerate(table.column(weights)):
            if not is_gap(cell):
                try:
                    yield row, Histogram(tuple(map(float, re.split(r",? +", cell.strip("[]")))))
                except ValueError:
                    raise table.error(row, "a histogram is numbers with spaces between.") from None


def _from_grid(grid: Grid, scale: Scale, roster: Roster) -> tuple[list[Row], list[str]]:
    square, ids = grid.square(roster), roster.item_ids
    np.fill_diagonal(square, np.nan)
    notes = []
    lower = np.tri(len(ids), k=-1, dtype=bool)
    for name, half in (("upper", lower.T), ("lower", lower)):
        # Programs fill the unused half of a triangular matrix with zeros.
        if np.all(square[half] == 0) and np.nansum(np.abs(square)) > 0:
            square[half] = np.nan
            notes.append(f"The {name} half of the matrix is all zeros, and was read as empty.")
    if not np.any(np.abs(square - square.T) > _ROUNDING):
        square[lower & ~np.isnan(square.T)] = np.nan
    else:
        notes.append("The matrix is not symmetric, so each half counts as a rating.")
    first, second = np.nonzero(~np.isnan(square))
    rows: list[Row] = []
    for a, b, rating in zip(first, second, square[first, second].tolist(), strict=True):
        try:
            rows.append(("", ids[a], ids[b], scale.centre(rating)))
        except InputError as error:
            problem = f"{error} It is in the column {ids[b]!r}."
            raise grid.table.error(
                [roster[i] for i in grid.row_ids].index(ids[a]), problem
            ) from None
    return rows, notes
