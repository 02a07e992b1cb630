"""The answers that a table's slots or a matrix hold, checked and as `Study.tell` takes them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, compress, repeat
from operator import eq
from typing import Any

import numpy as np

from pairgauge.arrays import Floats
from pairgauge.errors import InputError
from pairgauge.inputs.cells import YES, is_gap, whole_number
from pairgauge.inputs.matrix import Grid
from pairgauge.inputs.request import Request
from pairgauge.inputs.roster import Roster
from pairgauge.inputs.row_choice import left_out
from pairgauge.inputs.table import Table, find_column
from pairgauge.scale import Histogram, Range, Rating
from pairgauge.text import check_text, unguard

_ROUNDING = 1e-9
_SAME = dict.fromkeys([*YES, "same"], True) | dict.fromkeys(
    ["false", "no", "n", "0", "0.0", "different"], False
)

Row = tuple[Any, ...]
Source = int | str | Sequence[str]
"""A column's position, one text for every row, or a text for each."""


@dataclass(frozen=True)
class Slot:
    """One answer in each row. A wide table has many."""

    worker: Source
    items: Sequence[Source]
    answer: int | None
    """None for a choice, which the order of the items tells."""
    is_flag: bool = False
    """Whether the answers are true or false."""


@dataclass(frozen=True)
class Reading:
    """What one table gave."""

    rows: list[Row]
    description: str
    notes: list[str]
    own: Sequence[float]
    """The ratings of items against themselves."""
    header: Sequence[str] = ()
    slots: Sequence[Slot] = ()
    simulated: Collection[str] = ()
    """The raters whom the table marks as simulated."""


def from_slots(
    table: Table, slots: Sequence[Slot], request: Request, description: str, notes: Sequence[str]
) -> Reading:
    rows: list[Row] = []
    blank: list[int] = []
    with_itself: list[int] = []
    own: list[float] = []
    # With a column for each pair, every slot has the same raters.
    first = _workers(table, slots[0].worker) if slots else []
    for slot, answers in zip(slots, _answers(table, slots, request), strict=True):
        workers = first if slot.worker is slots[0].worker else _workers(table, slot.worker)
        items = [_cells(table, source) for source in slot.items]
        is_blank = np.array([answer is None for answer in answers], bool)
        blank += [row for row in np.flatnonzero(is_blank).tolist() if items[0][row]]
        items = _ids(table, items, (~is_blank).tolist(), request.roster)
        repeats = np.zeros(len(answers), bool)
        for one, other in combinations(items, 2):
            repeats |= np.fromiter(map(eq, one, other), bool) & ~is_blank
        with_itself += (repeated := np.flatnonzero(repeats).tolist())
        own += [answers[row] for row in repeated if isinstance(answers[row], float)]
        found = zip(workers, *items, *[answers] * request.kind.rated, strict=True)
        rows += compress(found, (~(is_blank | repeats)).tolist())
    said = left_out(table, blank, "with no rating")
    if len(slots) > 1:
        said = [f"Left out {len(blank):,} cells with no rating."] * bool(blank)
    said += left_out(table, sorted(set(with_itself)), "comparing an item with itself")
    simulated: set[str] = set()
    if (marks := find_column(table.header, ["issimulated"])) is not None:
        simulated.update(compress(first, (cell.casefold() in YES for cell in table.column(marks))))
    return Reading(rows, description, [*notes, *said], own, table.header, slots, simulated)


def _cells(table: Table, source: Source) -> Sequence[str]:
    if isinstance(source, int):
        return table.texts(source)
    return [unguard(source)] * len(table.rows) if isinstance(source, str) else source


def _workers(table: Table, source: Source) -> Sequence[str]:
    workers = _cells(table, source)
    names = {worker: whole_number(worker) for worker in dict.fromkeys(workers)}
    for worker in names:
        try:
            check_text("the rater's name", worker)
        except InputError as error:
            raise table.error(workers.index(worker), str(error)) from None
    return list(map(names.__getitem__, workers))


def _ids(
    table: Table, columns: list[Sequence[str]], used: Sequence[bool], roster: Roster
) -> list[Sequence[str]]:
    """Each cell's item, in the rows that are used. The roster meets ids in the order of reading."""
    texts = dict.fromkeys(chain.from_iterable(compress(zip(*columns, strict=True), used)))
    roster.expect(texts)
    for text in texts:
        try:
            roster[text]
        except InputError as error:
            cells = enumerate(zip(*columns, strict=True))
            row = next(row for row, ids in cells if used[row] and text in ids)
            raise table.error(row, str(error)) from None
    if all(roster[text] == text for text in texts):
        return columns
    return [list(map(roster.get, column, column)) for column in columns]


def _answers(table: Table, slots: Sequence[Slot], request: Request) -> Iterator[Sequence[Any]]:
    """For each slot, each row's answer, or None where it has none."""
    scale, columns = request.kind.scale, [slot.answer for slot in slots if slot.answer is not None]
    if not columns or slots[0].is_flag:
        for _ in slots:
            yield _flags(table, columns[0], request) if columns else [True] * len(table.rows)
        return
    # Read together, so that the columns agree on what a comma means.
    for at, values in zip(columns, request.ratings(table, columns), strict=True):
        for row in np.flatnonzero(scale.excludes(values))[:1].tolist():
            request.check_scale(table, row, values[row], table.name(at))
        # A scale has few points, so the rows share their numbers.
        points, places = np.unique(values, return_inverse=True)
        shared = np.where(np.isnan(points), np.array(None), points)
        ratings: list[Rating | None] = shared[places].tolist()
        for row, rating in _vague_ratings(table, values, request) if len(columns) == 1 else ():
            try:
                scale.centre(rating)
            except InputError as error:
                raise table.error(row, f"{error} Correct the rating or the scale.") from None
            ratings[row] = rating
        yield ratings


def _flags(table: Table, at: int, request: Request) -> list[Rating | None]:
    cells = table.column(at)
    ratings: dict[str, Rating | None] = {}
    for cell in dict.fromkeys(cells):
        text = request.decode(cell).casefold()
        if not (is_gap(text) or text in _SAME):
            raise table.error(cells.index(cell), f"{cell[:40]!r} is neither true nor false.")
        ratings[cell] = None if is_gap(text) else request.kind.rating(_SAME[text])
    return list(map(ratings.__getitem__, cells))


def _vague_ratings(table: Table, values: Floats, request: Request) -> Iterator[tuple[int, Rating]]:
    """Ranges and histograms, as answers.csv has them."""
    low, high, weights, sd = (
        find_column(table.header, [name]) for name in ("low", "high", "histogram", "sd")
    )
    # Beside an sd, as in distances.csv, low and high are an interval and not somebody's answer.
    if low is not None and high is not None and sd is None:
        ends = table.numbers([low, high], request.largest)
        middles = ends.mean(axis=0)
        # Bounds that are not centred on the rating mean something else.
        is_range = ~(np.isnan(middles) | (abs(values - middles) > _ROUNDING))
        for row in np.flatnonzero(is_range).tolist():
            yield row, Range(*ends[:, row].tolist())
    if weights is not None:
        for row, cell in enumerate(table.column(weights)):
            if cell and not is_gap(cell):
                try:
                    parts = re.split(r",? +", cell.strip("[]").replace('"', ""))
                    yield row, Histogram(tuple(map(float, parts)))
                except ValueError:
                    raise table.error(row, "a histogram is numbers with spaces between.") from None


def from_grid(grid: Grid, request: Request, worker: str) -> Reading:
    roster, (square, notes) = request.roster, grid.square(request)
    ids, own = roster.item_ids, square.diagonal().tolist()
    np.fill_diagonal(square, np.nan)
    for a, b in np.argwhere(request.kind.scale.excludes(square))[:1]:
        halves = " To read only one half, add --half upper or --half lower."
        halves *= bool(abs(square[a, b] - square[b, a]) > _ROUNDING)
        row = [roster[item_id] for item_id in grid.row_ids].index(ids[a])
        request.check_scale(grid.table, row, square[a, b], repr(ids[b]), halves)
    if not np.any(np.abs(square - square.T) > _ROUNDING):
        square[np.tri(len(ids), k=-1, dtype=bool) & ~np.isnan(square.T)] = np.nan
    else:
        notes.append("The matrix is not symmetric, so each half counts as a rating.")
    rows: list[Row] = []
    for a, values in zip(ids, square, strict=True):
        rated = ~np.isnan(values)
        rows += zip(repeat(worker), repeat(a), compress(ids, rated), values[rated].tolist())
    return Reading(rows, grid.description, notes, own)
