"""Reading a square or triangular table of numbers, with ids along its top or side."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from pairgauge.arrays import Floats
from pairgauge.errors import InputError
from pairgauge.inputs.cells import is_gap, is_number, looks
from pairgauge.inputs.formats import HEADER_WITHIN_ROWS
from pairgauge.inputs.roster import Roster
from pairgauge.inputs.table import Cells, Table, read_table
from pairgauge.items import MAX_ITEMS
from pairgauge.text import unguard

_TITLE_ROWS = 4


@dataclass(frozen=True)
class Grid:
    """A matrix as the file has it: `values` has one row for each row of `table`."""

    table: Table
    row_ids: list[str]
    column_ids: list[str]
    values: Floats
    notes: Sequence[str] = ()

    def square(self, roster: Roster) -> Floats:
        """The values in the order of the roster's items."""
        for item_id in (*self.column_ids, *self.row_ids):
            try:
                roster[item_id]
            except InputError as error:
                if item_id in self.row_ids:
                    raise self.table.error(self.row_ids.index(item_id), str(error)) from None
                raise InputError(f"{self.table}, in the header: {error}") from None
        position = {item_id: at for at, item_id in enumerate(roster.item_ids)}
        rows = [position[roster[item_id]] for item_id in self.row_ids]
        columns = [position[roster[item_id]] for item_id in self.column_ids]
        square = np.full((len(position), len(position)), np.nan)
        square[np.ix_(rows, columns)] = self.values
        return square


def read_matrix(path: Path | str, item_ids: Sequence[str]) -> Floats:
    """A square matrix in the order of `item_ids`, NaN in gaps. A triangle is mirrored."""
    find = partial(find_grid, item_ids=item_ids)
    grid = find(read_table(Path(path), wanted=find))
    if grid is None:
        raise InputError(f"{path} is not a matrix with item ids as its header and first column.")
    roster = Roster(None)
    whole = grid.square(roster)
    position = {looks(item_id): at for at, item_id in enumerate(roster.item_ids)}
    for item_id in item_ids:
        if looks(item_id) not in position:
            raise InputError(f"{path} has no row or column for the item {item_id!r}.")
    wanted = [position[looks(item_id)] for item_id in item_ids]
    square = whole[np.ix_(wanted, wanted)]
    return np.where(np.isnan(square), square.T, square)


def find_grid(
    whole: Table, item_ids: Sequence[str] | None, largest: float = math.inf
) -> Grid | None:
    """The matrix that the table holds, or None if it is some other kind of table."""
    size = len(whole.rows)
    if not 1 < size <= MAX_ITEMS + HEADER_WITHIN_ROWS:
        return None
    if _is_bare(whole, size) and not _has_numbered_ids(whole, item_ids):
        if item_ids is not None and size != len(item_ids):
            raise InputError(f"{whole} has no ids, and {size} rows for {len(item_ids)} items.")
        ids = list(item_ids or (str(number + 1) for number in range(size)))
        return _grid(whole, ids, dict(enumerate(ids)), largest)
    if headed := _headed_only(whole, largest):
        return headed
    sides = list(_possible_sides(whole))
    table = whole.under_header(lambda row: any(shared_ids(row, whole, side) for side in sides))
    if table is None:
        return None
    return _labelled(table, max(sides, key=partial(shared_ids, table.header, whole)), largest)


def shared_ids(row: Cells, table: Table, side: int = 0) -> int:
    """How many things the row and the column `side` both name; 0 unless that is most of each."""
    beside = set(map(_loosely, set(table.column(side))))
    named = {_loosely(cell) for at, cell in enumerate(row) if cell and at != side}
    shared = len(named & beside)
    is_most = len(named) >= 2 and 2 * shared >= max(len(named), len(beside) - _TITLE_ROWS)
    return shared if is_most else 0


def _possible_sides(whole: Table) -> Iterator[int]:
    """The first column, and then any that ends in something from the top and repeats nothing."""
    yield 0
    top = {_loosely(cell) for cell in max(whole.rows[:HEADER_WITHIN_ROWS], key=len)}
    for at, cell in enumerate(whole.rows[-1]):
        if at and _loosely(cell) in top:
            cells = list(filter(None, whole.column(at)))
            if len(set(cells)) == len(cells):
                yield at


def _labelled(table: Table, side: int, largest: float) -> Grid:
    """Ids along the top, and in the column `side`."""
    row_ids = table.texts(side)
    exact, loose = set(row_ids), {_loosely(item_id): item_id for item_id in row_ids}
    top = [
        cell if cell in exact else loose.get(_loosely(cell), cell)
        for cell in map(unguard, _trimmed(table.header))
    ]
    # R leaves out the corner cell.
    if side == 0 and row_ids and top[0] == row_ids[0] and top[0] not in top[1:]:
        top.insert(0, "")
    columns = {at: name for at, name in enumerate(top) if at != side}
    sides_with_ids = {at > side for at, name in columns.items() if name in exact}
    extra = [
        at
        for at, name in columns.items()
        if name not in exact
        and ((at > side) not in sides_with_ids or not any(map(is_number, table.column(at))))
    ]
    notes = [f"Left out the column {name!r}." for at in extra if (name := columns.pop(at))]
    _refuse_long_rows(table, max(len(top), side + 1))
    grid = _grid(table, row_ids, columns, largest)
    _refuse_strangers(grid)
    return replace(grid, notes=notes)


def _loosely(text: str) -> str:
    return looks(text).casefold()


def _refuse_strangers(grid: Grid) -> None:
    """Only a triangle may lack a row or a column. Otherwise it is a misspelt id, or a total."""
    strangers = set(grid.row_ids) ^ set(grid.column_ids)
    filled = ~np.isnan(grid.values)
    if not (np.triu(filled, 1).any() and np.tril(filled, -1).any()):
        strangers -= {ids[end] for ids in (grid.row_ids, grid.column_ids) for end in (0, -1)}
    if strangers:
        raise InputError(
            f"{grid.table}: {min(strangers)!r} is not in both the header and the id "
            "column of the matrix. Correct it or remove it."
        )


def _headed_only(whole: Table, largest: float) -> Grid | None:
    """Ids along the top alone, above as many rows of numbers."""
    table = whole.under_header(lambda row: len(_trimmed(row)) > 2)
    if table is None or not _is_bare(table, len(_trimmed(table.header))):
        return None
    ids = [unguard(cell) for cell in _trimmed(table.header)]
    return _grid(table, ids, dict(enumerate(ids)), largest)


def _has_numbered_ids(table: Table, item_ids: Sequence[str] | None) -> bool:
    """Ids such as 1, 2, 3 make a square of numbers too, but its corner is empty or left out."""
    first = table.rows[0]
    if first[0]:
        return len(first) == len(table.rows) - 1
    top = [cell for cell in first if cell]
    is_distinct = 0 < len(top) == len(set(top))
    return is_distinct and (item_ids is None or set(top) <= set(item_ids))


def _is_bare(table: Table, size: int) -> bool:
    """Whether the table is `size` rows of numbers, the longest of which has `size` cells."""
    return len(table.rows) == size == max(map(len, table.rows)) and all(
        is_number(cell) or is_gap(cell) for cell in (*table.rows[0], *table.column(0))
    )


def _trimmed(row: Cells) -> Cells:
    return row[: max(at for at, cell in enumerate(row) if cell) + 1]


def _refuse_long_rows(table: Table, width: int) -> None:
    for row, cells in enumerate(table.rows):
        if any(cells[width:]):
            raise table.error(row, "the row has more values than the header has ids.")


def _grid(table: Table, row_ids: list[str], columns: Mapping[int, str], largest: float) -> Grid:
    if not row_ids:
        raise InputError(f"{table} has a header and no rows.")
    seen: set[str] = set()
    for row, item_id in enumerate(row_ids):
        if not item_id or item_id in seen:
            raise table.error(row, f"each row needs an id of its own, and this has {item_id!r}.")
        seen.add(item_id)
    column_ids = list(columns.values())
    if "" in column_ids or len(set(column_ids)) < len(column_ids):
        raise InputError(f"{table}: each column of the matrix needs an id of its own.")
    return Grid(table, row_ids, column_ids, table.numbers(list(columns), largest).T)
