"""Reading a square or a triangle of numbers, with ids along its top, its side, both or neither."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import not_
from pathlib import Path

import numpy as np

from pairgauge.arrays import Floats
from pairgauge.errors import InputError
from pairgauge.inputs.cells import is_number, is_value, looks
from pairgauge.inputs.edges import (
    are_ids,
    are_likely_ids,
    is_counting,
    is_title,
    loosely,
    row_lengths,
    trimmed,
)
from pairgauge.inputs.formats import HEADER_WITHIN_ROWS
from pairgauge.inputs.layout import Ids, option
from pairgauge.inputs.request import Request
from pairgauge.inputs.table import Cells, Table, read_table
from pairgauge.inputs.triangles import (
    diagonal_verdict,
    filled_half,
    is_like_a_matrix,
    right_aligned,
    without_filler,
)
from pairgauge.items import MAX_ITEMS
from pairgauge.text import unguard

_TITLE_ROWS = 4
_NEARLY_ALL = 0.85
_PLACES: dict[Ids, tuple[bool, bool]] = {
    "both": (True, True),
    "top": (True, False),
    "side": (False, True),
    "none": (False, False),
}
_IN_WORDS = {"both": "on top and at the side", "top": "on top", "side": "at the side"}


@dataclass(frozen=True)
class Grid:
    """A matrix as the file has it: `values` has one row for each row of `table`."""

    table: Table
    row_ids: list[str]
    column_ids: list[str]
    values: Floats
    ids: Ids = "both"
    notes: Sequence[str] = ()

    @property
    def description(self) -> str:
        if self.ids != "none":
            return f"a matrix with ids {_IN_WORDS[self.ids]}"
        ids = list(dict.fromkeys([*self.column_ids[:1], *self.row_ids, *self.column_ids]))
        return f"a matrix with no ids, taken to be of {len(ids):,} items in order"

    def square(self, request: Request) -> tuple[Floats, list[str]]:
        """The values in the order of the roster's items, without any filler, and notes."""
        roster = request.roster
        # A triangle may lack the first item's row, and otherwise lacks the last's.
        top_first = self.column_ids[0] not in self.row_ids or self.row_ids[0] in self.column_ids
        ids = [*self.column_ids, *self.row_ids] if top_first else [*self.row_ids, *self.column_ids]
        roster.expect(ids)
        for item_id in ids:
            try:
                roster[item_id]
            except InputError as error:
                if item_id in self.row_ids:
                    raise self.table.error(self.row_ids.index(item_id), str(error)) from None
                raise InputError(f"{self.table}, in the header: {error}") from None
        # The halves are those of the file, whatever the order of the items.
        own = {item_id: at for at, item_id in enumerate(dict.fromkeys(ids))}
        rows, columns = (
            np.array([own[i] for i in each]) for each in (self.row_ids, self.column_ids)
        )
        values, notes = without_filler(self.table, self.values, rows, columns, request.layout.half)
        position = {item_id: at for at, item_id in enumerate(roster.item_ids)}
        places = np.array([position[roster[item_id]] for item_id in own])
        square = np.full((len(position), len(position)), np.nan)
        square[np.ix_(places[rows], places[columns])] = values
        return square, [*self.notes, *notes]


def read_matrix(path: Path | str, item_ids: Sequence[str]) -> Floats:
    """A square matrix in the order of `item_ids`, NaN in gaps. A triangle is mirrored."""
    grid = find_grid(read_table(Path(path), lambda table: find_grid(table, item_ids)), item_ids)
    if grid is None:
        raise InputError(f"{path} is not a matrix with item ids as its header and first column.")
    whole, _ = grid.square(request := Request())
    position = {looks(item_id): at for at, item_id in enumerate(request.roster.item_ids)}
    for item_id in item_ids:
        if looks(item_id) not in position:
            raise InputError(f"{path} has no row or column for the item {item_id!r}.")
    wanted = [position[looks(item_id)] for item_id in item_ids]
    square = whole[np.ix_(wanted, wanted)]
    return np.where(np.isnan(square), square.T, square)


def find_grid(whole: Table, item_ids: Sequence[str] | None) -> Grid | None:
    """The matrix that the table holds, or None if it is some other kind of table."""
    request = Request(item_ids=item_ids)
    return matched_grid(whole, request) or placed_grid(whole, request)


def shared_ids(row: Cells, table: Table, side: int = 0) -> int:
    """How many things the row and the column `side` both name; 0 unless that is most of each."""
    return _shared(row, set(map(loosely, set(table.column(side)))), side)


def _shared(row: Cells, beside: set[str], side: int) -> int:
    named = {loosely(cell) for at, cell in enumerate(row) if cell and at != side}
    shared = len(named & beside)
    is_most = len(named) >= 2 and 2 * shared >= max(len(named), len(beside) - _TITLE_ROWS)
    return shared if is_most else 0


def matched_grid(whole: Table, request: Request) -> Grid | None:
    """A matrix whose header and one of whose columns have the same ids."""
    layout = request.layout
    if layout.ids not in (None, "both") or layout.header == 0 or not _has_size(whole):
        return None
    sides = {side: set(map(loosely, whole.column(side))) for side in _possible_sides(whole)}
    for at, row in enumerate(whole.rows[: min(HEADER_WITHIN_ROWS, len(whole.rows) - 1)]):
        shared, side = max((_shared(row, ids, side), -side) for side, ids in sides.items())
        if shared and _heads_matrix(whole, at, sides[-side], -side, request):
            table = whole.under_header(row.__eq__)
            return _labelled(table, -side, request) if table else None
    return None


def _has_size(whole: Table) -> bool:
    return 1 < len(whole.rows) <= MAX_ITEMS + HEADER_WITHIN_ROWS


def _possible_sides(whole: Table) -> Iterator[int]:
    """The first column, and then any that ends in a name from the top and repeats nothing."""
    yield 0
    top = {loosely(cell) for cell in max(whole.rows[:HEADER_WITHIN_ROWS], key=len)}
    for at, cell in enumerate(whole.rows[-1]):
        if at and (at == 1 or not is_number(cell)) and loosely(cell) in top:
            cells = list(filter(None, whole.column(at)))
            if cells and len(set(cells)) == len(cells):
                yield at


def _heads_matrix(whole: Table, line: int, ids: set[str], side: int, request: Request) -> bool:
    """Rows of a long table, and the first row of a symmetric matrix, also recur in a column."""
    row, below = whole.rows[line], whole.rows[line + 1 :]
    shared = [at for at, name in enumerate(row) if name and at != side and loosely(name) in ids]
    under = [is_value(below[-1][at]) for at in shared if at < len(below[-1])]
    beside = {cells[side : side + 1] for cells in below}
    if len(beside) < _NEARLY_ALL * len(below) or 0 < len(under) >= 2 * sum(under):
        return False
    if not all(is_value(row[at]) for at in shared):
        return len(shared) > 1 or not any(map(is_number, row))
    if not all(map(is_title, whole.rows[:line])):
        return False
    if request.layout.ids:
        return True
    if row[0] and max(map(len, map(trimmed, below))) > len(trimmed(row)):  # No corner.
        return are_ids(trimmed(row))
    top, corner = trimmed(row)[side + 1 :], row[side : side + 1]
    # An empty corner may be the start of an empty diagonal.
    is_corner = below[0][side + 1 : side + 2] != corner or are_likely_ids(top, request)
    return are_ids(top) and not is_number("".join(corner)) and is_corner


def _labelled(table: Table, side: int, request: Request) -> Grid:
    ignored = set(request.layout.ignore)
    table = table.where([item_id not in ignored for item_id in table.texts(side)])
    row_ids = table.texts(side)
    exact, loose = set(row_ids), {loosely(item_id): item_id for item_id in row_ids}
    top = [
        cell if cell in exact else loose.get(loosely(cell), cell)
        for cell in map(unguard, trimmed(table.header))
    ]
    if side == 0 and row_ids and top[0] and _lacks_corner(table, top, request):
        top.insert(0, "")
    columns = {at: name for at, name in enumerate(top) if at != side and name not in ignored}
    sides_with_ids = {at > side for at, name in columns.items() if name in exact}
    extra = [
        at
        for at, name in columns.items()
        if name not in exact
        and ((at > side) not in sides_with_ids or not any(map(is_number, table.column(at))))
    ]
    notes = [f"Left out the column {name!r}." for at in extra if (name := columns.pop(at))]
    for row, cells in enumerate(table.rows):
        if any(cells[max(len(top), side + 1) :]):
            raise table.error(row, "the row has more values than the header has ids.")
    column_ids = list(columns.values())
    _refuse_repeats(table, row_ids, column_ids)
    values = request.ratings(table, list(columns), labelled=False).T
    both = exact.intersection(column_ids)
    if [i for i in row_ids if i in both] == [i for i in column_ids if i in both]:
        values = right_aligned(table, values, row_lengths(table, min(columns)))
    _refuse_strangers(table, row_ids, column_ids, values)
    return Grid(table, row_ids, column_ids, values, "both", notes)


def _lacks_corner(table: Table, top: list[str], request: Request) -> bool:
    """R leaves out the corner cell, and so does any file with spaces between its cells."""
    row_ids, lengths = table.texts(0), row_lengths(table, 1)
    if (top[0] == row_ids[0] and top[0] not in top[1:]) or max(lengths) == len(top):
        return top[0] in row_ids or lengths.count(len(top)) == 1
    if top[1:] != row_ids or lengths != list(range(1, len(top))):
        return False
    values = request.ratings(table, range(1, len(top)), labelled=False).T
    return not _has_diagonal(table, values, True, request)


def _refuse_repeats(table: Table, row_ids: Sequence[str], column_ids: Sequence[str]) -> None:
    seen: set[str] = set()
    for row, item_id in enumerate(row_ids):
        if not item_id or item_id in seen:
            raise table.error(row, f"each row needs an id of its own, and this has {item_id!r}.")
        seen.add(item_id)
    if not (column_ids and all(column_ids)) or len(set(column_ids)) < len(column_ids):
        raise InputError(f"{table}: each column of the matrix needs an id of its own.")


def _refuse_strangers(table: Table, rows: list[str], columns: list[str], values: Floats) -> None:
    """Only a triangle may lack a row or a column. Otherwise it is a misspelt id, or a total."""
    strangers = set(rows) ^ set(columns)
    filled = np.nan_to_num(values) != 0
    if not (np.triu(filled, 1).any() and np.tril(filled, -1).any()):
        strangers -= {ids[end] for ids in (rows, columns) for end in (0, -1)}
    if strangers:
        raise InputError(
            f"{table}: {min(strangers)!r} is not in both the header and the id column of the "
            f"matrix. Correct it or, if it is no item, add {option('ignore', min(strangers))}."
        )


def placed_grid(whole: Table, request: Request) -> Grid | None:
    """A matrix whose rows and columns correspond by their order alone."""
    whole = _from_vector(whole, request)
    if not _has_size(whole):
        return None
    titles = next((at for at, row in enumerate(whole.rows) if not is_title(row)), 0)
    # PHYLIP starts with the count of its rows.
    titles += whole.rows[0] == (str(len(whole.rows) - 1),) and not is_value(whole.rows[1][0])
    places = [ids for ids in _PLACES if request.layout.ids in (None, ids)]
    for start in (titles - 1, titles) if titles else (0,):
        table = whole.after(start)
        fitting = [ids for ids in places if _fits(table, ids, request)]
        fitting = [ids for ids in fitting if _has_likely_ids(table, ids, request)] or fitting
        # Names above each column that are not those at the side make it a table of other pairs.
        above = whole.rows[start - 1] if start and not request.layout.ids else ()
        if len(trimmed(above)) == len(trimmed(table.rows[0])) > 2 and "side" in fitting:
            fitting.remove("side")
        grids = [grid for ids in fitting if (grid := _placed(table, ids, request))]
        if len(grids) > 1:
            raise table.error(
                0,
                "the numbers along the edge of the matrix could be ids or ratings. Say where the "
                f"ids are, with {' or '.join(option('ids', grid.ids) for grid in grids)}.",
            )
        if grids:
            return grids[0]
    # A spreadsheet's matrix need not start in its first column.
    margin = min(len(list(takewhile(not_, row))) for row in whole.rows)
    moved = replace(whole, rows=[row[margin:] for row in whole.rows])
    return placed_grid(moved, request) if margin else None


def _from_vector(whole: Table, request: Request) -> Table:
    """One row or column of numbers, as `pdist` gives, is a triangle read row by row."""
    if len(whole.rows) > 1 and len(whole.rows[-1]) + len(whole.rows[0]) > 2:
        return whole
    cells = [cell for row in whole.rows for cell in row]
    size = math.isqrt(2 * len(cells))
    if size < 2 or size * (size + 1) != 2 * len(cells) or not all(map(is_value, cells)):
        return whole
    if request.layout.half not in ("upper", "lower"):
        raise InputError(
            f"{whole} is one list of numbers. If it is a triangle of {size + 1} items, row by row, "
            "add --half upper (as pdist gives) or --half lower."
        )
    square = np.full((size + 1, size + 1), "NA", object)
    lower = np.tri(size + 1, k=-1, dtype=bool)
    square[lower if request.layout.half == "lower" else lower.T] = cells
    rows = list(map(tuple, square))
    return replace(whole, rows=rows, lines=[whole.lines[0]] * len(rows))


def _edges(table: Table, ids: Ids) -> tuple[Table, list[str], list[str]]:
    """The rows of values, the ids on top and the ids at the side."""
    has_top, has_side = _PLACES[ids]
    body = table.after(has_top)
    top = [unguard(cell.removeprefix("# ")) for cell in trimmed(table.rows[0])] * has_top
    has_corner = top[:1] == ["#"] or (has_side and len(top) > len(body.rows))
    return body, top[has_corner:], body.texts(0) if has_side else []


def _fits(table: Table, ids: Ids, request: Request) -> bool:
    """Whether what lies inside these edges has the size of a matrix."""
    (has_top, has_side), (body, top, side) = _PLACES[ids], _edges(table, ids)
    size = len(body.rows)
    if size < 2 or (has_top and (request.layout.header == 0 or len(top) - size not in (0, 1))):
        return False
    if not all(map(are_ids, filter(None, [top, side]))):
        return False
    if top and side and top != side and not (is_counting(top) or is_counting(side)):
        return False
    cells = [*body.rows[0][has_side:], *body.rows[-1][has_side:]]
    is_numeric = all(is_value(cell) or request.coded(cell) is not None for cell in cells)
    return is_numeric and abs(max(row_lengths(body, has_side)) - size) <= 1


def _has_likely_ids(table: Table, ids: Ids, request: Request) -> bool:
    return all(are_likely_ids(edge, request) for edge in _edges(table, ids)[1:] if edge)


def _placed(table: Table, ids: Ids, request: Request) -> Grid | None:
    body, top, side = _edges(table, ids)
    size, lengths, layout = len(body.rows), row_lengths(body, bool(side)), request.layout
    columns = range(bool(side), bool(side) + max(size, *lengths))
    values = right_aligned(body, request.ratings(body, columns, labelled=False).T, lengths)
    names = side if side and (not top or is_counting(top)) else top
    has_diagonal, half = True, filled_half(values[:, -size:])
    if max(lengths) > size:  # An upper triangle whose last row is empty.
        if side or not np.isnan(values[:, 0]).all() or np.nansum(np.tril(values[:, 1:], -1)):
            return None
        values, has_diagonal, half = values[:, 1:], False, "upper"
    elif max(lengths) < size and not np.isnan(values.diagonal()).all():
        return None
    elif half and not np.isnan(values.diagonal()).all():
        known = names or request.item_ids
        has_diagonal = _has_diagonal(body, values, len(known) == size if known else None, request)
    elif not (layout.says_matrix or half or is_like_a_matrix(values)):
        return None
    count = size + (not has_diagonal)
    names = names or list(request.item_ids or (str(number + 1) for number in range(count)))
    if len(names) != count:
        given = f"has {len(names)} ids" if top or side else f"has no ids for the {len(names)} given"
        raise InputError(f"{body} is a matrix of {count} items, but {given}.")
    row_ids, column_ids = (names[:size], names[-size:])[:: 1 if half == "upper" else -1]
    return Grid(body, row_ids, column_ids, values, ids)


def _has_diagonal(table: Table, values: Floats, by_ids: bool | None, request: Request) -> bool:
    """Of a triangle, by the layout, or else by the count of its ids and the look of its values."""
    verdicts = {by_ids, diagonal_verdict(values)} - {None}
    if request.layout.diagonal is None and len(verdicts) != 1:
        raise InputError(
            f"{table}: cannot tell whether the triangle includes its diagonal, where each item "
            "meets itself. Add --diagonal if it does, or else --no-diagonal and an id for each of "
            f"the {len(values) + 1} items, if it has ids."
        )
    return bool(verdicts.pop() if request.layout.diagonal is None else request.layout.diagonal)
