"""Reading a square or triangular table of numbers, with ids along its top or side."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pairgauge.arrays import Floats
from pairgauge.errors import InputError
from pairgauge.files.cells import is_gap, is_number, looks, unguard
from pairgauge.files.roster import Roster
from pairgauge.files.table import HEADER_WITHIN_ROWS, Cells, Table, read_table
from pairgauge.items import MAX_ITEMS

_TITLE_ROWS = 4


@dataclass(frozen=True)
class Grid:
    """A matrix as the file has it: `values` has one row for each row of `table`."""

    table: Table
    row_ids: list[str]
    column_ids: list[str]
    values: Floats

    def square(self, roster: Roster) -> Floats:
        """The values in the order of the roster's items."""
        for item_id in (*self.column_ids, *self.row_ids):
            try:
                roster[item_id]
            except InputError as error:
                if item_id in self.row_ids:
                    raise self.table.error(self.row_ids.index(item_id), str(error)) from None
                raise InputError(f"{self.table.path}, in the header: {error}") from None
        position = {item_id: at for at, item_id in enumerate(roster.item_ids)}
        rows = [position[roster[item_id]] for item_id in self.row_ids]
        columns = [position[roster[item_id]] for item_id in self.column_ids]
        square = np.full((len(position), len(position)), np.nan)
        square[np.ix_(rows, columns)] = self.values
        return square


def read_matrix(path: Path | str, item_ids: Sequence[str]) -> Floats:
    """A square matrix in the order of `item_ids`, NaN in gaps. A triangle is mirrored."""
    grid = find_grid(read_table(Path(path), most_rows=MAX_ITEMS), item_ids)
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
    if len(whole.rows) > MAX_ITEMS + HEADER_WITHIN_ROWS:
        return None
    size = len(whole.rows)
    if _is_bare(whole, size) and not _has_numbered_ids(whole, item_ids):
        if item_ids is not None and size != len(item_ids):
            raise InputError(f"{whole.path} has no ids, and {size} rows for {len(item_ids)} items.")
        ids = list(item_ids or (str(number + 1) for number in range(size)))
        return _grid(whole, ids, ids, 0, largest)
    if headed := _headed_only(whole, largest):
        return headed
    table = whole.under_header(lambda row: heads_matrix(row, whole))
    if table is None:
        return None
    row_ids = table.texts(0)
    exact, loose = set(row_ids), {_loosely(item_id): item_id for item_id in row_ids}
    top = [
        cell if cell in exact else loose.get(_loosely(cell), cell)
        for cell in map(unguard, _trimmed(table.header))
    ]
    # R leaves out the corner cell.
    has_corner = not (row_ids and top[0] == row_ids[0] and top[0] not in top[1:])
    grid = _grid(table, row_ids, top[1:] if has_corner else top, 1, largest)
    _refuse_strangers(grid)
    return grid


def heads_matrix(row: Cells, table: Table) -> bool:
    """Whether the row and the table's first column name mostly the same things."""
    side = set(map(_loosely, set(table.column(0))))
    named = {_loosely(cell) for cell in row[1:] if cell}
    shared = len(named & side)
    return len(named) >= 2 and 2 * shared >= len(named) and 2 * shared >= len(side) - _TITLE_ROWS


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
            f"{grid.table.path}: {min(strangers)!r} is not in both the header and the first "
            "column of the matrix. Correct it or remove it."
        )


def _headed_only(whole: Table, largest: float) -> Grid | None:
    """Ids along the top alone, above as many rows of numbers."""
    table = whole.under_header(lambda row: len(_trimmed(row)) > 2)
    if table is None or not _is_bare(table, len(_trimmed(table.header))):
        return None
    ids = [unguard(cell) for cell in _trimmed(table.header)]
    return _grid(table, ids, ids, 0, largest)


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


def _grid(
    table: Table, row_ids: list[str], column_ids: list[str], first: int, largest: float
) -> Grid:
    if not row_ids:
        raise InputError(f"{table.path} has a header and no rows.")
    seen: set[str] = set()
    end = first + len(column_ids)
    for row, item_id in enumerate(row_ids):
        if not item_id or item_id in seen:
            raise table.error(row, f"each row needs an id of its own, and this has {item_id!r}.")
        if any(table.rows[row][end:]):
            raise table.error(row, "the row has more values than the header has ids.")
        seen.add(item_id)
    if "" in column_ids or len(set(column_ids)) < len(column_ids):
        raise InputError(f"{table.path}: each column of the matrix needs an id of its own.")
    values = np.array(table.numbers(range(first, end), largest), dtype=np.float64).T
    return Grid(table, row_ids, column_ids, values)
