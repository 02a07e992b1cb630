"""Finding the header of a table of answers, below any title."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

from pairgauge.inputs import column_names
from pairgauge.inputs.cells import is_number
from pairgauge.inputs.choice_columns import has_choices
from pairgauge.inputs.contents import Contents
from pairgauge.inputs.formats import HEADER_WITHIN_ROWS
from pairgauge.inputs.pair_names import pair_pattern, splits
from pairgauge.inputs.request import Request
from pairgauge.inputs.table import Cells, Table

_MOST_POINTS = 11


def names_items(row: Cells, request: Request) -> bool:
    """Whether the row is a header that says which columns hold the items."""
    kind, given = request.kind, request.layout.columns.values()
    names = [name for name in given if str(name).strip("0123456789,:")]
    if names and all(column_names.select(row, name) for name in names):
        return sum(map(bool, row)) > 1
    if kind.size > 2:
        return has_choices(row, kind)
    # Ids such as `s1` and `s2` are twins too, but they stand beside ratings. A header has numbers
    # only where it counts raters.
    numbers = [cell for cell in row if is_number(cell)]
    if numbers and not (len(numbers) > 1 and numbers == sorted(set(numbers), key=_natural)):
        return False
    return bool(column_names.twins(row)) or any(map(column_names.is_submitted, row))


def _natural(number: str) -> tuple[int, str]:
    return len(number), number


def long_table(whole: Table, request: Request) -> Table:
    """The rows under their header. With none, the columns are named by their positions."""
    line, top = request.layout.header, whole.rows[:HEADER_WITHIN_ROWS]
    if line is None:
        widest = max(top, key=lambda row: sum(map(bool, row)))
        first = next((row for row in top if names_items(row, request)), widest)
        is_header = not _is_data(first, whole, request, is_named=names_items(first, request))
    else:
        first, is_header = top[0], line > 0
    if is_header and (table := _headed(whole, first.__eq__)):
        return table
    titles = next((at for at, row in enumerate(top) if any(row[1:])), 0)
    names = tuple(str(at + 1) for at in range(max(map(len, whole.rows))))
    return replace(whole.after(titles), header=names)


def _is_data(row: Cells, whole: Table, request: Request, is_named: bool) -> bool:
    """Whether the row has ids that recur below it or, unless its names tell, any number."""
    has_numbers = any(map(is_number, row))
    if is_named != has_numbers:
        return has_numbers
    below = set(chain.from_iterable(other for other in whole.rows if other != row))
    return sum(cell in below for cell in row if cell and not is_number(cell)) >= request.kind.size


def pair_table(whole: Table, request: Request) -> tuple[Table, str] | None:
    """The rows under a header that has a column for each pair, and the pattern of its names."""
    layout = request.layout
    is_long = layout.shape not in (None, "pair-columns") or "a" in layout.columns
    if is_long or layout.header == 0 or not request.kind.rated:
        return None
    for row in whole.rows[: 1 if layout.header else HEADER_WITHIN_ROWS]:
        pattern = layout.pairs or pair_pattern(row) or ""
        named = [at for at, cell in enumerate(row) if pattern and splits(pattern, cell)]
        table = _headed(whole, row.__eq__) if len(named) > 1 else None
        if table and (layout.shape or _hold_ratings(Contents(table, request), named)):
            return table, pattern
    return None


def _hold_ratings(contents: Contents, columns: Sequence[int]) -> bool:
    """Whether most of the columns are on the scale, or all have the same few words."""
    filled = list(filter(contents.counts, columns))
    if filled and 2 * sum(map(contents.is_on_scale, filled)) >= len(filled):
        return True
    words = set().union(*map(contents.counts, filled))
    return len(words) <= _MOST_POINTS and 2 * len(words) <= sum(
        map(len, map(contents.counts, filled))
    )


def _headed(whole: Table, is_header: Callable[[Cells], bool]) -> Table | None:
    if (table := whole.under_header(is_header)) is None:
        return None
    # Qualtrics has up to two further rows of header, the last with ids for importing the file.
    for at, row in enumerate(table.rows[:2]):
        if '"ImportId"' in row[0]:
            table = table.after(at + 1)
    # R writes each row's name, with no heading above it.
    width = len(table.header) + 1
    if all(len(row) == width for row in table.rows) and any(table.column(width - 1)):
        names = table.column(0)
        if len(set(names)) == len(names) > 1 and all(map(str.isdecimal, names)):
            table = replace(table, header=("", *table.header))
    return table
