"""A user's file as a table of text that remembers its lines."""

import math
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress, repeat
from pathlib import Path

import numpy as np

from pairgauge.arrays import Floats
from pairgauge.errors import InputError
from pairgauge.inputs.cells import NumberError, column_key, parse_numbers
from pairgauge.inputs.formats import (
    HEADER_WITHIN_ROWS,
    MAX_ROWS,
    SEPARATORS,
    Numbered,
    read_sheets,
    refuse_sparse,
)
from pairgauge.text import unguard

Cells = tuple[str, ...]
_LONGEST_NAME = 80


@dataclass(frozen=True)
class Table:
    """The rows that hold anything, without the spaces around their cells."""

    path: Path
    sheet: str
    """Empty unless the file is a workbook or an array file with several."""
    rows: Sequence[Cells]
    lines: Sequence[int]
    """Where each row starts in the file."""
    header: Cells = ()
    _columns: dict[int, list[str]] = field(default_factory=dict, init=False, compare=False)

    def __str__(self) -> str:
        return f"{self.path}, sheet {self.sheet!r}" if self.sheet else str(self.path)

    def under_header(self, is_header: Callable[[Cells], bool]) -> "Table | None":
        """The rows below the first that `is_header` accepts, which passes over any title."""
        for at, header in enumerate(self.rows[:HEADER_WITHIN_ROWS]):
            if is_header(header):
                # Files that were joined end to end repeat their header.
                kept = [False] * at + [row != header for row in self.rows[at:]]
                return replace(self.where(kept), header=header)
        return None

    def where(self, kept: Sequence[bool]) -> "Table":
        rows, lines = compress(self.rows, kept), compress(self.lines, kept)
        return replace(self, rows=list(rows), lines=array("q", lines))

    def after(self, count: int) -> "Table":
        """Without its first rows."""
        return replace(self, rows=self.rows[count:], lines=self.lines[count:])

    def repeated(self, counts: Sequence[int]) -> "Table":
        """With each row as many times as its count."""
        rows, lines = map(repeat, self.rows, counts), map(repeat, self.lines, counts)
        return replace(self, rows=list(chain(*rows)), lines=array("q", chain(*lines)))

    def with_columns(self, columns: Sequence[tuple[str, Sequence[str]]]) -> "Table":
        """The same lines with other names and cells."""
        rows = list(zip(*(cells for _, cells in columns), strict=True))
        return replace(self, header=tuple(name for name, _ in columns), rows=rows)

    def name(self, at: int) -> str:
        """A column as a message names it."""
        name = self.header[at] if at < len(self.header) else ""
        return repr(name[:_LONGEST_NAME]) if name and name != str(at + 1) else str(at + 1)

    def title(self, at: int) -> str:
        """As `name`, for a sentence in which a bare number would be unclear."""
        name = self.name(at)
        return f"column {name}" if name.isdecimal() else name

    def column(self, at: int | None) -> list[str]:
        """A column's cells, empty where a row is short or there is no such column."""
        if at is None:
            return [""] * len(self.rows)
        if at not in self._columns:
            self._columns[at] = [row[at] if at < len(row) else "" for row in self.rows]
        return self._columns[at]

    def texts(self, at: int | None) -> list[str]:
        cells = self.column(at)
        return list(map(unguard, cells)) if "'" in "".join(set(cells)) else cells

    def numbers(
        self,
        columns: Sequence[int],
        largest: float = math.inf,
        decode: Callable[[str], str] | None = None,
    ) -> Floats:
        """One array of numbers for each of the columns, NaN in gaps."""
        cells = [self.column(at) for at in columns]
        texts = {cell: decode(cell) for cell in dict.fromkeys(chain(*cells))} if decode else {}
        try:
            values = parse_numbers(texts.values() if decode else chain(*cells), largest)
        except NumberError as error:
            cell = next((cell for cell, text in texts.items() if text == error.text), error.text)
            row = min(column.index(cell) for column in cells if cell in column)
            raise self.error(row, str(error)) from None
        if decode:
            values = {cell: values[text] for cell, text in texts.items()}
        numbers = np.fromiter(map(values.__getitem__, chain.from_iterable(cells)), np.float64)
        return numbers.reshape(len(columns), len(self.rows))

    def refuse_long_rows(self) -> None:
        width = len(self.header)
        refuse_sparse(str(self), width * len(self.rows), sum(map(len, self.rows)))
        for number, row in enumerate(self.rows):
            if len(row) > width and any(row[width:]):
                raise self.error(
                    number,
                    f"there are {len(row)} cells under a header of {width}. "
                    "Name every column, and put quotes around any cell that holds the separator.",
                )

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self}, line {self.lines[row]}: {problem}")


def find_column(header: Cells, names: Iterable[str]) -> int | None:
    """The column with the first of `names`, given as column keys, that the header has."""
    keys = [column_key(cell) for cell in header]
    return next((keys.index(name) for name in names if name in keys), None)


def read_table(path: Path, wanted: Callable[[Table], object] = bool) -> Table:
    """Of a workbook's sheets, the first that is `wanted`, or else the first."""
    tables = read_tables(path)
    first = next(tables)
    return next(filter(wanted, chain([first], tables)), first) if first.sheet else first


class EmptyError(InputError):
    """A file with nothing in it."""


def read_tables(
    path: Path, *, separators: str = SEPARATORS, most_rows: int = MAX_ROWS
) -> Iterator[Table]:
    """One table, or one for each sheet that holds anything. Lines split at a separator."""
    is_empty = True
    try:
        for sheet, numbered in read_sheets(path, separators):
            # One sheet of several may be about something else, and so be longer.
            table = _gather(path, sheet, numbered, MAX_ROWS if sheet else most_rows)
            if table.rows:
                is_empty = False
                yield table
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    if is_empty:
        raise EmptyError(f"{path} is empty.")


def _gather(path: Path, sheet: str, numbered: Numbered, most_rows: int) -> Table:
    rows: list[Cells] = []
    lines = array("q")
    for line, cells in numbered:
        # Interned, because a long table says the same few things a million times.
        row = tuple(map(sys.intern, map(str.strip, cells)))
        if any(row):
            rows.append(row)
            lines.append(line)
            if len(rows) > most_rows + HEADER_WITHIN_ROWS:
                raise InputError(f"{path} has more than {most_rows:,} rows, the limit.")
    return Table(path, sheet, rows, lines)
