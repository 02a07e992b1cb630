"""The one place where a user's file becomes rows of text."""

import csv
import io
import json
import math
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from pairgauge.errors import InputError
from pairgauge.files.cells import NumberError, column_key, guard, parse_numbers, unguard

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
HEADER_WITHIN_ROWS = 30
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SNIFFED_CHARACTERS = 20_000

Cells = tuple[str, ...]
Numbered = Iterator[tuple[int, Iterable[str]]]


@dataclass(frozen=True)
class Table:
    """The rows that hold anything, without the spaces around their cells."""

    path: Path
    rows: Sequence[Cells]
    lines: Sequence[int]
    """Where each row starts in the file."""
    notes: Sequence[str]
    header: Cells = ()

    def under_header(self, is_header: Callable[[Cells], bool]) -> "Table | None":
        """The rows below the first that `is_header` accepts, which passes over any title."""
        for at, row in enumerate(self.rows[:HEADER_WITHIN_ROWS]):
            if is_header(row):
                # Files that were joined end to end repeat their header.
                below = range(at + 1, len(self.rows))
                return replace(self.select(n for n in below if self.rows[n] != row), header=row)
        return None

    def select(self, rows: Iterable[int]) -> "Table":
        kept = list(rows)
        return replace(self, rows=[self.rows[n] for n in kept], lines=[self.lines[n] for n in kept])

    def column(self, at: int | None) -> list[str]:
        """A column's cells, empty where a row is short or there is no such column."""
        if at is None:
            return [""] * len(self.rows)
        return [row[at] if at < len(row) else "" for row in self.rows]

    def texts(self, at: int | None) -> list[str]:
        return list(map(unguard, self.column(at)))

    def numbers(self, columns: Sequence[int], largest: float = math.inf) -> list[list[float]]:
        """The columns as numbers, NaN in gaps."""
        cells = [self.column(at) for at in columns]
        try:
            values = parse_numbers(chain.from_iterable(cells), largest)
        except NumberError as error:
            row = min(column.index(error.text) for column in cells if error.text in column)
            raise self.error(row, str(error)) from None
        return [[values[text] for text in column] for column in cells]

    def refuse_long_rows(self) -> None:
        for number, row in enumerate(self.rows):
            if len(row) > len(self.header) and any(row[len(self.header) :]):
                raise self.error(
                    number,
                    f"there are {len(row)} cells under a header of {len(self.header)}. "
                    "Put quotes around any cell that holds the separator.",
                )

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")


def find_column(header: Cells, names: Iterable[str]) -> int | None:
    """The column with the first of `names`, given as column keys, that the header has."""
    keys = [column_key(cell) for cell in header]
    return next((keys.index(name) for name in names if name in keys), None)


def read_table(path: Path, *, split: bool = True, most_rows: int = MAX_ROWS) -> Table:
    """Read delimited text, JSON, Parquet or a workbook. Unless `split`, a line is one cell."""
    rows: list[Cells] = []
    lines: list[int] = []
    notes: list[str] = []
    try:
        _refuse_large(path, path.stat().st_size)
        for line, cells in _numbered_rows(path, split, notes):
            # Interned, because a long table says the same few things a million times.
            row = tuple(map(sys.intern, map(str.strip, cells)))
            if any(row):
                rows.append(row)
                lines.append(line)
                if len(rows) > most_rows + HEADER_WITHIN_ROWS:
                    raise InputError(f"{path} has more than {most_rows:,} rows, the limit.")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    if not rows:
        raise InputError(f"{path} is empty.")
    return Table(path, rows, lines, notes)


def _refuse_large(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds {size / 1e6:,.0f} MB; the limit is {MAX_BYTES / 1e6:,.0f}.")


def _numbered_rows(path: Path, split: bool, notes: list[str]) -> Numbered:
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        return _workbook_rows(path, notes)
    if suffix == ".parquet":
        return _parquet_rows(path)
    text = _decode(path)
    if text.count("\n") > MAX_ROWS + HEADER_WITHIN_ROWS:
        raise InputError(f"{path} has more than {MAX_ROWS:,} lines, the limit.")
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _json_rows(path, text)
    if not split:
        return enumerate(([line] for line in io.StringIO(text, newline=None)), 1)
    return _delimited_rows(path, text)


def _decode(path: Path) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{path} is not text that can be read. Save it as CSV in UTF-8.")
    return str(match)


def _delimited_rows(path: Path, text: str) -> Numbered:
    from clevercsv import Detector

    dialect = Detector().detect(text[:_SNIFFED_CHARACTERS], delimiters=list(SEPARATORS))
    reader = csv.reader(
        io.StringIO(text, newline=None),
        delimiter=(dialect and dialect.delimiter) or ",",
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check the row's quotes.") from None


def _workbook_rows(path: Path, notes: list[str]) -> Numbered:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _refuse_large(path, sum(part.file_size for part in archive.infolist()))
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = (
                workbook.get_sheet_by_name(name, load_merged_cells=False)
                for name in workbook.sheet_names
            )
            filled = (sheet for sheet in sheets if sheet.height)
            sheet = next(filled, None)
            rows = sheet.to_python(skip_empty_area=False) if sheet else []
            if sheet and next(filled, None):
                notes.append(f"Only the workbook's first sheet, {sheet.name!r}, was read.")
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a workbook that can be read: {error}.") from None
    return enumerate((map(_as_text, row) for row in rows), 1)


def _parquet_rows(path: Path) -> Numbered:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            yield 1, file.schema_arrow.names
            records = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches())
            for line, record in enumerate(records, 2):
                # Parquet holds text as it is, so an apostrophe in it is no guard.
                cells = record.values()
                yield line, [guard(c) if isinstance(c, str) else _as_text(c) for c in cells]
    except ArrowException as error:
        raise InputError(f"{path} is not a Parquet file that can be read: {error}") from None


def _json_rows(path: Path, text: str) -> Numbered:
    """JSON Lines, or one array, whose entries then count as lines."""
    if text.lstrip().startswith("["):
        records = list(enumerate(_parse_json(path, text, 1), 1))
    else:
        lines = enumerate(io.StringIO(text, newline=None), 1)
        records = [(n, _parse_json(path, line.rstrip(), n)) for n, line in lines if line.strip()]
    objects = [(n, entry if isinstance(entry, Mapping) else {"id": entry}) for n, entry in records]
    names = list(dict.fromkeys(name for _, entry in objects for name in entry))
    yield 1, names
    for line, entry in objects:
        yield line, [_as_text(entry.get(name)) for name in names]


def _parse_json(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text, parse_float=str, parse_int=str)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}: this is not JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError(f"{path}, line {first_line}: this JSON is nested too deeply.") from None


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
