"""The one place where a user's file becomes rows of text."""

import csv
import faulthandler
import io
import json
import math
import os
import re
import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from pairgauge.errors import InputError, if_damaged
from pairgauge.inputs.cells import whole_number
from pairgauge.text import guard

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
MAX_CELLS = 110_000_000
HEADER_WITHIN_ROWS = 30
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ARRAYS = (".npy", ".mat")
_JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".parquet", *_JSON, *WORKBOOKS, *ARRAYS)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SNIFFED_CHARACTERS = 20_000
# A table pasted from Markdown, with any prose around it. A fence in a quoted cell is no fence.
_LINE_OF_PROSE = r'(?:[^"\n]|"[^"\n]*+")*+\n'
_FENCED = re.compile(
    rf"(?P<before>(?:{_LINE_OF_PROSE}){{0,9}}?```\w*\s)(?P<table>.*\n)```.*", re.DOTALL
)
_STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_NOT_SPACE = re.compile(r"\S")
_QUOTED = re.compile(r'"[^"]*"')
# The start of a cell in a TSV: properly quoted, or else with a bare quote.
_TSV_QUOTE = re.compile(
    r'"(?<![^\t\r\n]")(?:(?:(?:[^"\t]|"")*+|(?:[^"\n]|"")*+)" *(?![^\t\r\n])|(?P<bare>))'
)
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)><[^/]')
_REPEATS = re.compile(rb'number-(rows|columns)-repeated="(\d{1,9})"')
_XLS_DIMENSIONS = re.compile(rb"\x00\x02\x0e\x00(.{12})\x00\x00", re.DOTALL)
_XLSB_DIMENSIONS = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)
_LONGEST_CELL = 10_000_000
_PARQUET_BATCH = 4096
_FEW_CELLS = 1_000_000
_MOST_CELLS_PER_VALUE = 50
_MOST_CELLS_PER_BYTE = 2

Numbered = Iterator[tuple[int, Iterable[str]]]
"""Each row's cells, after the line on which it starts."""


def read_sheets(path: Path, separators: str) -> Iterator[tuple[str, Numbered]]:
    """Each sheet's name, which is empty if there is no other sheet, and its rows."""
    _refuse_large(path, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        yield from _workbook_sheets(path)
    elif suffix in ARRAYS:
        yield from _array_sheets(path)
    elif suffix == ".parquet":
        yield "", _parquet_rows(path)
    else:
        text = _read_text(path)
        if suffix in _JSON or _STARTS_AS_JSON.match(text):
            yield "", _json_rows(path, text)
        elif separators:
            yield "", _delimited_rows(path, text, separators)
        else:
            yield "", enumerate(([line] for line in _lines(text)), 1)


def refuse_sparse(source: str, cells: int, values: int) -> None:
    """Refuse rows that would make a large table with next to nothing in it."""
    if cells > max(_FEW_CELLS, _MOST_CELLS_PER_VALUE * values):
        raise InputError(
            f"{source}: the rows have so many different keys or columns that {values:,} values "
            f"would make a table of {cells:,} cells. Give every row the same ones."
        )


def _refuse_shape(path: Path, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{path} has {rows:,} rows of {columns:,} cells; the limit is {MAX_ROWS:,} rows and "
            f"{MAX_CELLS:,} cells."
        )


def _refuse_large(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds {size / 1e6:,.0f} MB; the limit is {MAX_BYTES / 1e6:,.0f}.")


def _read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    # The first that decodes, not the one that reads most like prose: ids can be any symbols.
    matches = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path} is not text that can be read. Save it as CSV in UTF-8.")
    if text.count("\n") > MAX_ROWS + HEADER_WITHIN_ROWS:
        raise InputError(f"{path} has more than {MAX_ROWS:,} lines, the limit.")
    if fenced := _FENCED.fullmatch(text):
        return "\n" * fenced["before"].count("\n") + fenced["table"]
    return text


def _lines(text: str) -> TextIO:
    # StringIO would take four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")


def _delimiter(sample: str, separators: str) -> str:
    """Spaces separate cells only where nothing else does, since ids and titles have them too."""
    lines = _QUOTED.sub("_", sample).strip().splitlines()
    counts = {mark: sum(mark in line for line in lines) for mark in separators}
    marks = [mark for mark in separators if mark != " " and counts[mark]]
    if counts.get("|", 0) < max(map(counts.__getitem__, marks), default=0):
        marks = [mark for mark in marks if mark != "|"]  # MTurk joins a field's values with it.
    if 2 * counts.get(" ", 0) >= len(lines) > 2 * max(map(counts.__getitem__, marks), default=0):
        return " "
    if len(marks) > 1:
        from clevercsv import Detector

        if (dialect := Detector().detect(sample, delimiters=marks)) and dialect.delimiter:
            return str(dialect.delimiter)
    return max(marks, key=counts.__getitem__, default=separators[0])


def _delimited_rows(path: Path, text: str, separators: str) -> Numbered:
    delimiter = _delimiter(text[:_SNIFFED_CHARACTERS], separators)
    # Many programs write a TSV with no quoting at all.
    is_bare = delimiter == "\t" and any(q["bare"] is not None for q in _TSV_QUOTE.finditer(text))
    reader = csv.reader(
        _lines(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check the row's quotes.") from None


def _workbook_sheets(path: Path) -> Iterator[tuple[str, Numbered]]:
    from python_calamine import CalamineWorkbook

    with if_damaged(f"{path} is not a workbook that can be read. Save it again, or as CSV."):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _refuse_large(path, sum(part.file_size for part in archive.infolist()))
                for name in archive.namelist():
                    if re.fullmatch(r"xl/worksheets/[^/]*\.(xml|bin)|content\.xml", name):
                        _refuse_stray_cell(path, archive.read(name), Path(name).suffix)
        else:
            _refuse_stray_cell(path, path.read_bytes(), ".xls")
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = [
                workbook.get_sheet_by_name(name, load_merged_cells=False)
                for name in workbook.sheet_names
            ]
    filled = [sheet for sheet in sheets if sheet.height]
    for sheet in filled:
        top, left = sheet.start or (0, 0)
        rows = enumerate(sheet.to_python(), top + 1)
        cells = ((n, [""] * left + list(map(as_text, row))) for n, row in rows if set(row) != {""})
        yield sheet.name if len(filled) > 1 else "", cells


def _refuse_stray_cell(path: Path, part: bytes, suffix: str) -> None:
    """The library fills the whole rectangle around a sheet's cells, however empty it is."""
    for height, width in _extents(part, suffix):
        if height * width > max(_FEW_CELLS, _MOST_CELLS_PER_BYTE * len(part)):
            raise InputError(
                f"{path} has a stray cell far from the others: a sheet reaches row {height:,} and "
                f"column {width:,}. Delete that cell, or save the sheet as CSV."
            )
        _refuse_shape(path, height, width)


def _extents(part: bytes, suffix: str) -> Iterator[tuple[int, int]]:
    """How many rows and columns each sheet in a part of a workbook reaches."""
    if suffix == ".xls":
        sizes = (struct.unpack("<4xI2xH", record) for record in _XLS_DIMENSIONS.findall(part))
        yield from ((rows, columns) for rows, columns in sizes if rows <= 2**16 and columns <= 256)
    elif suffix == ".bin":
        for record in _XLSB_DIMENSIONS.findall(part[:1000])[:1]:
            last_row, last_column = struct.unpack("<4xI4xI", record)
            yield last_row + 1, last_column + 1
    else:
        height, letters = 0, set[bytes]()
        for cell in _FILLED_CELL.finditer(part):
            height = max(height, int(cell[2]))
            letters.add(cell[1])
        widths = (sum((c - 64) * 26**n for n, c in enumerate(name[::-1])) for name in letters)
        yield height, max(widths, default=0)
        # OpenDocument has no addresses, but counts of the empty rows and cells that come first.
        for sheet in part.split(b"<table:table ")[1:]:
            repeats = _REPEATS.findall(sheet[: sheet.rfind(b"office:value-type")])
            height = sum(int(times) for what, times in repeats if what == b"rows")
            yield height, max([1, *(int(times) for what, times in repeats if what != b"rows")])


def _array_sheets(path: Path) -> Iterator[tuple[str, Numbered]]:
    """Each numeric variable is a sheet, as is each matrix of a stack."""
    sheets: dict[str, Any] = {}
    for name, array in _arrays(path).items():
        if array.ndim == 3:
            # A cube is stacked along its last axis in MATLAB, and along its first in NumPy.
            is_cube_of_numpy = len(set(array.shape)) == 1 and path.suffix.lower() == ".npy"
            is_last = array.shape[0] == array.shape[1] and not is_cube_of_numpy
            stack = np.moveaxis(array, 2, 0) if is_last else array
            sheets |= {f"{name}{number}": each for number, each in enumerate(stack, 1)}
        elif array.size > 2 and array.ndim < 3:
            sheets[name] = np.atleast_2d(array)
    if not sheets:
        raise InputError(f"{path} holds no matrix of numbers. Save one as a variable of its own.")
    ids = path.with_name("ids.npy")
    has_ids = path.name == "matrix.npy" and ids.exists()
    for name, array in sheets.items():
        # By way of text, so that a 32-bit 0.1 stays 0.1.
        rows = (map(whole_number, (row + 0).astype(str).tolist()) for row in array)
        if has_ids and len(top := list(map(guard, map(str, load_npy(ids).flat)))) == len(array):
            labelled = ([item_id, *row] for item_id, row in zip(top, rows, strict=True))
            yield "", enumerate(chain([["id", *top]], labelled))
        else:
            yield name if len(sheets) > 1 else "", enumerate(rows, 1)


def _arrays(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".npy":
        found = {"": load_npy(path)}
        _refuse_shape(path, 1, found[""].size)
    else:
        found = _load_mat(path)
    return {
        name: value.toarray() if hasattr(value, "toarray") else value
        for name, value in found.items()
        if not name.startswith("__") and value.dtype.kind in "biuf"
    }


def _load_mat(path: Path) -> dict[str, Any]:
    from scipy.io import matlab

    damaged = f"{path} is not a MATLAB file that can be read. Save it with save(..., '-v7')."
    with if_damaged(damaged):
        for _, shape, _ in matlab.whosmat(str(path)):
            _refuse_shape(path, shape[0], math.prod(shape[1:]))
        load = partial(matlab.loadmat, str(path), spmatrix=False)
        if _crashes(load):  # SciPy trusts the type codes in the file.
            raise InputError(damaged)
        return dict(load())


def _crashes(action: Callable[[], object]) -> bool:
    """Whether a copy of this process dies of it."""
    if not (child := os.fork()):
        try:
            faulthandler.disable()
            action()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def load_npy(path: Path) -> Any:
    with if_damaged(f"{path} is not a whole NumPy array of numbers. Write it with numpy.save."):
        return np.lib.format.open_memmap(path, mode="r")


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    from pyarrow import parquet

    damaged = f"{path} is not a Parquet file that can be read. Write or download it again."
    with if_damaged(damaged), parquet.ParquetFile(path) as file:
        yield file


def _parquet_rows(path: Path) -> Numbered:
    with open_parquet(path) as file:
        _refuse_shape(path, file.metadata.num_rows, file.metadata.num_columns)
        yield 1, file.schema_arrow.names
        lines = count(2)
        for batch in file.iter_batches(_PARQUET_BATCH):
            # Parquet holds text as it is, so an apostrophe in it is no guard.
            columns = [
                [guard(c) if isinstance(c, str) else as_text(c) for c in column.to_pylist()]
                for column in batch.columns
            ]
            yield from ((next(lines), row) for row in zip(*columns, strict=True))


def _json_rows(path: Path, text: str) -> Numbered:
    """Objects, or arrays of them, one after another. A lone array's entries count as lines."""
    records = list(_json_values(path, text))
    if len(records) == 1 and isinstance(records[0][1], list):
        records = list(enumerate(records[0][1], 1))
    if len(records) == 1 and (rows := _keyed_rows(records[0][1])):
        records = list(enumerate(rows, 1))
    if all(isinstance(row, list) and dict not in map(type, row) for _, row in records):
        yield from ((line, map(as_text, row)) for line, row in records)
        return
    objects = [
        (line, entry if isinstance(entry, dict) else {"id": entry})
        for line, value in records
        for entry in (value if isinstance(value, list) else [value])
    ]
    if len(records) < len(objects):
        # JATOS writes each participant's array on a line, and need not name them.
        objects = [(line, entry | {"result line": line}) for line, entry in objects]
    names = list(dict.fromkeys(name for _, entry in objects for name in entry))
    refuse_sparse(str(path), len(objects) * len(names), sum(len(entry) for _, entry in objects))
    yield 1, names
    for line, entry in objects:
        yield line, map(as_text, map(entry.get, names))


def _keyed_rows(value: Any) -> list[dict[str, Any]]:
    """The rows of an object that holds columns, as pandas writes, or lists of records by name."""
    parts = list(value.values()) if isinstance(value, dict) else []
    if parts and all(isinstance(p, dict) and p.keys() == parts[0].keys() for p in parts):
        return [{"": row} | {name: cells[row] for name, cells in value.items()} for row in parts[0]]
    if parts[1:] and all(isinstance(p, list) and set(map(type, p)) <= {dict} for p in parts):
        return [{"key": name} | row for name, rows in value.items() for row in rows]
    return []


def _json_values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)
    line, start, end = 1, 0, 0
    while following := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}: this is not JSON ({error.msg})."
            ) from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: this JSON is nested too deeply.") from None
        yield line, value


def as_text(value: object) -> str:
    """A value as a cell. Lists and objects stay JSON."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)
