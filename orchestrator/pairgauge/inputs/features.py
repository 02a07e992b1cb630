"""Reading features from a table, a matrix, Parquet or a NumPy file."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pairgauge.arrays import Floats
from pairgauge.errors import InputError
from pairgauge.features.building import MAX_ROWS, as_features, check_size
from pairgauge.features.encoding import Encoding
from pairgauge.features.features import Features
from pairgauge.features.origin import Origin
from pairgauge.inputs.cells import is_gap, is_number, looks
from pairgauge.inputs.formats import load_npy, open_parquet
from pairgauge.inputs.matrix import find_grid, shared_ids
from pairgauge.inputs.table import Cells, Table, find_column, read_tables
from pairgauge.text import escaped

_ID_COLUMNS = ("id", "itemid", "stimulusid", "recordid", "item", "stimulus")
# The row numbers that pandas and R write.
_UNNAMED = re.compile(r"(Unnamed: \d+)?")
_LIST = re.compile(r"\[[-+\d.eE'\",\s]+\]")
_IN_LIST = re.compile(r"[^][\s,'\"]+")
_WITH_UNIT = re.compile(r"[$€£¥] ?\d[\d.,]*|\d[\d.,]*( ?[%$€£¥]| [^\W\d]{1,3})")
_SAMPLED_ROWS = 200


def read_features(
    source: Any,
    item_ids: Sequence[Any] | None = None,
    *,
    encoding: Encoding | None = None,
    name: str = "features",
) -> Features:
    """The items' features from a file, an array with a row for each, or a DataFrame indexed by id.

    Without `item_ids`, every row is an item. The `encoding` of earlier features puts these in the
    same space. `name` stands for an array or a DataFrame in messages.
    """
    if not isinstance(source, str | PathLike):
        return as_features(source, item_ids, encoding, Origin(name))
    # The name alone, because it goes into results that are shared.
    return replace(_from_file(Path(source), item_ids, encoding), source=Path(source).name)


def has_no_ids(source: Any) -> bool:
    """Whether this is a file whose rows only the order of the items can name."""
    return isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".npy"


def _from_file(path: Path, item_ids: Sequence[Any] | None, encoding: Encoding | None) -> Features:
    try:
        if has_no_ids(path):
            return _from_npy(path, item_ids, encoding)
        if path.suffix.lower() == ".parquet":
            frame, origin = _parquet_frame(path), Origin(str(path))
        else:
            frame, origin = _text_frame(path, item_ids, encoding)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    spelling = {looks(str(item_id)): item_id for item_id in (() if item_ids is None else item_ids)}
    ids = {text: spelling.get(looks(text), text) for text in frame.index if isinstance(text, str)}
    return as_features(frame.rename(index=ids, columns=ids), item_ids, encoding, origin)


def _from_npy(path: Path, item_ids: Sequence[Any] | None, encoding: Encoding | None) -> Features:
    features = as_features(load_npy(path), item_ids, encoding, Origin(str(path)))
    first = ", ".join(map(repr, features.item_ids[:3]))
    note = f"{path} has no ids, so its rows are taken to be the items {first} and so on."
    return replace(features, notes=[*features.notes, note])


def _parquet_frame(path: Path) -> pd.DataFrame:
    with open_parquet(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns, Origin(str(path)))
        table = file.read()
        table.validate(full=True)
        frame: pd.DataFrame = table.to_pandas()
    if (at := find_column(tuple(map(str, frame.columns)), _ID_COLUMNS)) is not None:
        return frame.set_index(frame.columns[at])
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        raise InputError(f"{path} has no ids. Put them in a column named id.")
    return frame


def _text_frame(
    path: Path, item_ids: Sequence[Any] | None, encoding: Encoding | None
) -> tuple[pd.DataFrame, Origin]:
    wanted = {looks(str(item_id)) for item_id in (() if item_ids is None else item_ids)}
    for whole in read_tables(path, most_rows=MAX_ROWS):
        table = whole.under_header(_names_ids)
        is_matrix = table is None or shared_ids(table.header, whole)
        if is_matrix and _may_be_matrix(whole) and (grid := find_grid(whole, None)):
            down, across = ([*map(escaped, side)] for side in (grid.row_ids, grid.column_ids))
            ids = list(dict.fromkeys(down + across))
            frame = pd.DataFrame(grid.values, down, across)
            lines = [*grid.table.lines, *[whole.lines[0]] * (len(ids) - len(grid.row_ids))]
            return frame.reindex(index=ids, columns=ids), Origin(str(whole), lines)
        if table := table or _under_unnamed_ids(whole, wanted):
            return _frame(table, encoding), Origin(str(table), table.lines)
    raise InputError(
        f"{path} has no header with a column named id. Add one, or save a bare array as .npy."
    )


def _names_ids(row: Cells) -> bool:
    return find_column(row, _ID_COLUMNS) is not None and sum(map(bool, row)) > 1


def _may_be_matrix(whole: Table) -> bool:
    """Only one with ids is taken: a bare square has no order to go by."""
    return whole.under_header(lambda row: shared_ids(row, whole) > 0) is not None


def _under_unnamed_ids(whole: Table, item_ids: Collection[str]) -> Table | None:
    """A table whose first column holds the items' ids under some other name, or under none."""
    table = whole.under_header(lambda row: any(row[1:]))
    if table is None or looks(table.header[0]) in item_ids:
        return None
    names_items = any(looks(text) in item_ids for text in table.texts(0))
    return table if names_items or not table.header[0] else None


def _frame(table: Table, encoding: Encoding | None) -> pd.DataFrame:
    table.refuse_long_rows()
    id_at = find_column(table.header, _ID_COLUMNS) or 0
    named = [at for at, name in enumerate(table.header) if not _UNNAMED.fullmatch(name)]
    columns = [at for at in named if at != id_at]
    categorical = encoding.categorical if encoding else ()
    width = len(table.header)
    grid = np.array([(row + ("",) * width)[:width] for row in table.rows], object)
    grid = grid.reshape(len(table.rows), width)
    order = np.random.default_rng(0).permutation(len(grid)).tolist()
    numeric = [
        at
        for at in columns
        if table.header[at] not in categorical and _is_numeric(grid[row, at] for row in order)
    ]
    plain = _plain_numbers(grid.take(numeric, axis=1))
    # Read together, so that the columns agree on what a comma means.
    values = table.numbers(numeric) if plain is None else plain.T
    numbers = dict(zip(numeric, values, strict=True))
    cells = {at: numbers[at] if at in numbers else _texts(table, at) for at in columns}
    frame = pd.DataFrame(cells, index=[*map(escaped, table.texts(id_at))])
    return frame.set_axis([escaped(table.header[at]) for at in columns], axis=1)


def _plain_numbers(cells: NDArray[np.object_]) -> Floats | None:
    """A short cut for an embedding's millions of numbers. None if any cell needs a closer look."""
    import pyarrow as pa

    gaps = cells == ""
    try:
        texts = pa.array(cells.ravel(), pa.large_string(), mask=gaps.ravel())
        numbers = texts.cast(pa.float64()).to_numpy(zero_copy_only=False).reshape(cells.shape)
    except pa.ArrowInvalid:
        return None
    return np.asarray(numbers) if (np.isfinite(numbers) | gaps).all() else None


def _is_numeric(shuffled: Iterable[str]) -> bool:
    """By the majority, so that a mistyped number or a unit is an error and not a category."""
    sample = islice(filterfalse(is_gap, shuffled), _SAMPLED_ROWS)
    votes = Counter(is_number(cell) or bool(_WITH_UNIT.fullmatch(cell)) for cell in sample)
    return votes[True] > votes[False]


def _texts(table: Table, at: int) -> list[Any]:
    """Categories, or vectors that are written like [0.1, 0.2]."""
    cells = [None if is_gap(cell) else escaped(cell) for cell in table.texts(at)]
    if any(cell and _LIST.fullmatch(cell) for cell in cells[:_SAMPLED_ROWS]):
        return [cell and _IN_LIST.findall(cell) for cell in cells]
    return cells
