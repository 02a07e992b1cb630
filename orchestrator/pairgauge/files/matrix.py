"""Reading a square or triangular table of numbers, with ids along its top or side."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pairgauge.arrays import Floats
from pairgauge.errors import InputError, suggestion
from pairgauge.files.cells import is_gap, is_number, unguard
from pairgauge.files.table import HEADER_WITHIN_ROWS, Cells, Table, read_table
from pairgauge.items import MAX_ITEMS


@dataclass(frozen=True)
class Grid:
    """A matrix as the file has it: `values` has one row for each row of `table`."""

    table: Table
    row_ids: list[str]
    column_ids: list[str]
    values: Floats

    @property
    def item_ids(self) -> list[str]:
        return list(dict.fromkeys(self.column_ids + self.row_ids))

    def square(self, item_ids: Sequence[str]) -> Floats:
        """The values in the order of `item_ids`, which must include all of the grid's own."""
        position = {item_id: at for at, item_id in enumerate(item_ids)}
        for item_id in self.item_ids:
            if item_id not in position:
                problem = unknown_item(item_id, item_ids)
                if item_id in self.row_ids:
                    raise self.table.error(self.row_ids.index(item_id), problem)
                raise InputError(f"{self.table.path}, in the header: {problem}")
        square = np.full((len(item_ids), len(item_ids)), np.nan)
        rows, columns = ([position[i] for i in ids] for ids in (self.row_ids, self.column_ids))
        square[np.ix_(rows, columns)] = self.values
        return square


def read_matrix(path: Path | str, item_ids: Sequence[str]) -> Floats:
    """A square matrix in the order of `item_ids`, NaN in gaps. A triangle is mirrored."""
    grid = find_grid(read_table(Path(path), most_rows=MAX_ITEMS), item_ids)
    if grid is None:
        raise InputError(f"{path} is not a matrix with item ids as its header and first column.")
    if strangers := [item_id for item_id in item_ids if item_id not in set(grid.item_ids)][:1]:
        raise InputError(f"{path} has no row or column for the item {strangers[0]!r}.")
    square = grid.square(list(dict.fromkeys([*item_ids, *grid.item_ids])))
    square = square[: len(item_ids), : len(item_ids)]
    return np.where(np.isnan(square), square.T, square)


def unknown_item(item_id: str, item_ids: Sequence[str]) -> str:
    return f"{item_id[:80]!r} is not among the items.{suggestion(item_id[:80], item_ids)}"


def find_grid(
    whole: Table, item_ids: Sequence[str] | None, largest: float = math.inf
) -> Grid | None:
    """The matrix that the table holds, or None if it is some other kind of table."""
    if len(whole.rows) > MAX_ITEMS + HEADER_WITHIN_ROWS:
        return None
    if item_ids is not None and _is_bare(whole, len(item_ids)):
        return _grid(whole, list(item_ids), list(item_ids), 0, largest)
    side = set(whole.column(0))
    table = whole.under_header(lambda row: _mostly_among(row[1:], side))
    if table is None:
        return _headed_only(whole, largest)
    top = [unguard(cell) for cell in _trimmed(table.header)]
    row_ids = table.texts(0)
    # R leaves out the corner cell.
    has_corner = not (row_ids and top[0] == row_ids[0] and top[0] not in top[1:])
    return _grid(table, row_ids, top[1:] if has_corner else top, 1, largest)


def _headed_only(whole: Table, largest: float) -> Grid | None:
    """Ids along the top alone, above as many rows of numbers."""
    table = whole.under_header(lambda row: len(_trimmed(row)) > 2)
    if table is None or not _is_bare(table, len(_trimmed(table.header))):
        return None
    ids = [unguard(cell) for cell in _trimmed(table.header)]
    return _grid(table, ids, ids, 0, largest) if not all(map(is_number, ids)) else None


def _is_bare(table: Table, size: int) -> bool:
    """Whether the table is `size` rows of numbers, the longest of which has `size` cells."""
    return len(table.rows) == size == max(map(len, table.rows)) and all(
        is_number(cell) or is_gap(cell) for cell in (*table.rows[0], *table.column(0))
    )


def _mostly_among(cells: Cells, side: set[str]) -> bool:
    named = {cell for cell in cells if cell}
    shared = len(named & side)
    return len(named) >= 2 and 2 * shared >= len(named) and 2 * shared >= len(side) - 4


def _trimmed(row: Cells) -> Cells:
    return row[: max(at for at, cell in enumerate(row) if cell) + 1]


def _grid(
    table: Table, row_ids: list[str], column_ids: list[str], first: int, largest: float
) -> Grid:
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
