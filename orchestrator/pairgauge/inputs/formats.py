"""The one place where a user's file becomes rows of text."""

import csv
import io
import json
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from pairgauge.errors import InputError
from pairgauge.text import guard

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
HEADER_WITHIN_ROWS = 30
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SNIFFED_CHARACTERS = 20_000
# A table pasted from Markdown, with any prose around it. A fence in a quoted cell is no fence.
_LINE_OF_PROSE = r'(?:[^"\n]|"[^"\n]*+")*+\n'
_FENCED = re.compile(
    rf"(?P<before>(?:{_LINE_OF_PROSE}){{0,9}}?```\w*\s)(?P<table>.*\n)```.*", re.DOTALL
)

Numbered = Iterator[tuple[int, Iterable[str]]]
"""Each row's cells, after the line on which it starts."""


def read_sheets(path: Path, split: bool) -> Iterator[tuple[str, Numbered]]:
    """Each sheet's name, which is empty if there is no other sheet, and its rows."""
    _refuse_large(path, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        yield from _workbook_sheets(path)
    elif suffix == ".parquet":
        yield "", _parquet_rows(path)
    elif suffix in (".json", ".jsonl", ".ndjson"):
        yield "", _json_rows(path, _read_text(path))
    elif split:
        yield "", _delimited_rows(path, _read_text(path))
    else:
        yield "", enumerate(([line] for line in _lines(_read_text(path))), 1)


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


def _delimited_rows(path: Path, text: str) -> Numbered:
    from clevercsv import Detector

    dialect = Detector().detect(text[:_SNIFFED_CHARACTERS], delimiters=list(SEPARATORS))
    delimiter = (dialect and dialect.delimiter) or ","
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check the row's quotes.") from None


def _workbook_sheets(path: Path) -> Iterator[tuple[str, Numbered]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _refuse_large(path, sum(part.file_size for part in archive.infolist()))
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = [
                workbook.get_sheet_by_name(name, load_merged_cells=False)
                for name in workbook.sheet_names
            ]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a workbook that can be read: {error}.") from None
    filled = [sheet for sheet in sheets if sheet.height]
    for sheet in filled:
        rows = (map(_as_text, row) for row in sheet.to_python(skip_empty_area=False))
        yield sheet.name if len(filled) > 1 else "", enumerate(rows, 1)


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
        lines = enumerate(_lines(text), 1)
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
