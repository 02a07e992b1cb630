"""Writing a file whole or not at all, and tables a piece at a time."""

import csv
import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from pairgauge.errors import PairgaugeError
from pairgauge.text import guard

_NEEDS_QUOTES = re.compile(r'[,;\t|"\r\n]')


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once all of it is on the disk.

    Only its owner can read a `private` file, at any moment.
    """
    mode = 0o600 if private else 0o666
    partial = path.parent / f".{path.name}.{secrets.token_hex(4)}.partial"
    try:
        with (
            _writing_in(path.parent),
            open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file,
        ):
            try:
                yield file
                file.flush()
                os.fsync(file.fileno())
                file.close()
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise PairgaugeError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    """Writers share a lock on the folder. One who finds no other removes what killed ones left."""
    with ExitStack() as stack:
        with suppress(OSError):  # Some file systems have no locks, and nothing is removed there.
            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            import fcntl  # Windows lacks it, and cannot open a folder either.

            with suppress(OSError):
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for abandoned in folder.glob(f".*.{'[0-9a-f]' * 8}.partial"):
                    abandoned.unlink()
            fcntl.flock(handle, fcntl.LOCK_SH)
        yield


def from_frame(frame: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(frame, preserve_index=False)


def write_csv(path: Path, pieces: Iterable[pa.Table], private: bool = False) -> None:
    """Write tables with the same columns as one. No text in it can run as a formula."""
    with replacing(path, private) as file:
        stream_csv(file, pieces)


def stream_csv(file: BinaryIO, pieces: Iterable[pa.Table]) -> None:
    for number, piece in enumerate(pieces):
        if not number:
            file.write(_header(piece.column_names))
        columns, quoted = zip(*map(_guarded, piece.columns), strict=True)
        # Arrow quotes all text or none.
        style = "needed" if any(quoted) else "none"
        options = arrow_csv.WriteOptions(include_header=False, quoting_style=style)
        arrow_csv.write_csv(pa.table(list(columns), names=piece.column_names), file, options)


def write_parquet(path: Path, pieces: Iterable[pa.Table], private: bool = False) -> None:
    from pyarrow import parquet

    rest = iter(pieces)
    first = next(rest)
    with replacing(path, private) as file, parquet.ParquetWriter(file, first.schema) as writer:
        for piece in chain([first], rest):
            writer.write_table(piece)


def _header(names: Sequence[str]) -> bytes:
    line = io.StringIO()
    dialect = "unix" if any(map(_NEEDS_QUOTES.search, names)) else "excel"  # Unix quotes them all.
    csv.writer(line, dialect, lineterminator="\n").writerow(map(guard, names))
    return line.getvalue().encode()


def _guarded(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, bool]:
    """The column with its formulas guarded, and whether any of its text needs quotes."""
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column, False
    distinct = column.unique().drop_null()
    texts = distinct.to_pylist()
    safe = [guard(text) for text in texts]
    if safe != texts:
        column = compute.take(pa.array(safe), compute.index_in(column, distinct))
    return column, any(map(_NEEDS_QUOTES.search, texts))
