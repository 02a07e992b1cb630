"""Reading ratings from a long table, a matrix or an MTurk batch-results file."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import compress, repeat
from pathlib import Path

import numpy as np

from pairgauge.arrays import Floats
from pairgauge.errors import InputError
from pairgauge.inputs.cells import is_gap
from pairgauge.inputs.layouts import Columns, Layout, find_layout, refuse_layout
from pairgauge.inputs.matrix import Grid, find_grid, shared_ids
from pairgauge.inputs.roster import Roster
from pairgauge.inputs.table import Table, find_column, read_table
from pairgauge.scale import Histogram, Range, Rating, Scale
from pairgauge.text import check_text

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

    @cached_property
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
    named, roster = columns or Columns(), Roster(item_ids)

    def find(table: Table) -> Layout | Grid | None:
        layout = find_layout(table, named)
        if any(astuple(named)) or (layout and not _is_matrix(layout, table)):
            return layout
        return find_grid(table, item_ids, _largest(scale))

    table = read_table(Path(path), wanted=find)
    found = find(table) or refuse_layout(table, named)
    if isinstance(found, Layout):
        rows, notes = _from_layout(found, scale, roster)
    else:
        rows, notes = _from_grid(found, scale, roster)
    if table.sheet:
        notes.insert(0, f"Only the workbook's sheet {table.sheet!r} was read.")
    if not rows:
        raise InputError(" ".join([f"{table} holds no ratings.", *notes]))
    if unnamed := _name_stand_ins(rows, roster.item_ids):
        notes.append(f"The file names no rater for {unnamed:,} of {len(rows):,} ratings.")
    return Ratings(rows, roster.item_ids, [*notes, *roster.notes()])


def _is_matrix(layout: Layout, whole: Table) -> bool:
    """Items can be called a, b and distance."""
    table = layout.table
    return len(table.rows) <= len(table.header) and shared_ids(table.header, whole) > 0


def _largest(scale: Scale) -> float:
    return max(abs(scale.min), abs(scale.max))


def _name_stand_ins(rows: list[Row], item_ids: Sequence[str]) -> int:
    """Give a pair's first, second, ... unsigned rating to a first, second, ... stand-in.

    Repeats then count as different people's opinions, and each stand-in has many answers.
    Returns how many ratings were unsigned.
    """
    names = [f"{UNNAMED}{number + 1}" for number in range(_MOST_UNNAMED)]
    position = {item_id: at for at, item_id in enumerate(item_ids)}
    turns: dict[str, bytearray] = defaultdict(lambda: bytearray(len(item_ids)))
    unsigned = 0
    for at, (worker, a, b, rating) in enumerate(rows):
        if not worker:
            of_first, second = (turns[a], position[b]) if a < b else (turns[b], position[a])
            rows[at] = names[of_first[second]], a, b, rating
            of_first[second] = (of_first[second] + 1) % _MOST_UNNAMED
            unsigned += 1
    return unsigned


def _from_layout(layout: Layout, scale: Scale, roster: Roster) -> tuple[list[Row], list[str]]:
    table, notes = _without_disowned(layout.table)
    workers = _workers(table, layout.worker)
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


def _workers(table: Table, at: int | None) -> list[str]:
    workers = table.texts(at)
    for worker in dict.fromkeys(workers):
        try:
            check_text("the rater's name", worker)
        except InputError as error:
            raise table.error(workers.index(worker), str(error)) from None
    return workers


def _without_disowned(table: Table) -> tuple[Table, list[str]]:
    notes: list[str] = []
    for name, marks, reason in (
        ("assignmentstatus", {"rejected"}, "of rejected work"),
        ("excluded", _YES, "marked as excluded"),
    ):
        if (at := find_column(table.header, [name])) is not None:
            marked = [cell.casefold() in marks for cell in table.column(at)]
            notes += _left_out(table, np.flatnonzero(marked).tolist(), reason)
            table = table.where([not mark for mark in marked])
    return table, notes


def _left_out(table: Table, rows: list[int], reason: str) -> list[str]:
    if not rows:
        return []
    count = "1 row" if len(rows) == 1 else f"{len(rows):,} rows"
    return [f"Left out {count} {reason}, first at line {table.lines[min(rows)]}."]


def _ratings(table: Table, at: int, scale: Scale) -> list[Rating | None]:
    """Each row's rating, checked against the scale, or None where it has none."""
    (values,) = table.numbers([at], _largest(scale))
    ratings: list[Rating | None] = [
        None if math.isnan(value) else value for value in values.tolist()
    ]
    vague = dict(_vague_ratings(table, values, scale))
    for row, rating in vague.items():
        ratings[row] = rating
    for row in sorted([*vague, *np.flatnonzero(scale.excludes(values))]):
        try:
            scale.centre(vague.get(row, values[row]))
        except InputError as error:
            raise table.error(row, f"{error} Correct the rating or the scale.") from None
    return ratings


def _vague_ratings(table: Table, values: Floats, scale: Scale) -> Iterator[tuple[int, Rating]]:
    """Ranges and histograms, as answers.csv has them."""
    low, high, weights, sd = (
        find_column(table.header, [name]) for name in ("low", "high", "histogram", "sd")
    )
    # Beside an sd, as in distances.csv, low and high are an interval and not somebody's answer.
    if low is not None and high is not None and sd is None:
        ends = table.numbers([low, high], _largest(scale))
        middles = ends.mean(axis=0)
        # Bounds that are not centred on the rating mean something else.
        is_range = ~(np.isnan(middles) | (abs(values - middles) > _ROUNDING))
        for row in np.flatnonzero(is_range).tolist():
            yield row, Range(*ends[:, row].tolist())
    if weights is not None:
        for row, cell in enumerate(table.column(weights)):
            if cell and not is_gap(cell):
                try:
                    yield row, Histogram(tuple(map(float, re.split(r",? +", cell.strip("[]")))))
                except ValueError:
                    raise table.error(row, "a histogram is numbers with spaces between.") from None


def _from_grid(grid: Grid, scale: Scale, roster: Roster) -> tuple[list[Row], list[str]]:
    square, ids = grid.square(roster), roster.item_ids
    np.fill_diagonal(square, np.nan)
    notes = list(grid.notes)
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
    for a, b in np.argwhere(scale.excludes(square)):
        try:
            scale.centre(square[a, b])
        except InputError as error:
            row = [roster[item_id] for item_id in grid.row_ids].index(ids[a])
            raise grid.table.error(row, f"{error} It is in the column {ids[b]!r}.") from None
    rows: list[Row] = []
    for a, values in zip(ids, square, strict=True):
        rated = ~np.isnan(values)
        rows += zip(repeat(""), repeat(a), compress(ids, rated), values[rated].tolist())
    return rows, notes
