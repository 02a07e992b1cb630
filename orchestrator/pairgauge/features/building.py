"""Making `Features` from an array or a DataFrame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype

from pairgauge.arrays import Ints, Singles
from pairgauge.errors import suggestion
from pairgauge.features import squares
from pairgauge.features.encoding import Encoding
from pairgauge.features.features import Features
from pairgauge.features.origin import Origin
from pairgauge.features.tables import array_table, filled_rows, typed_table
from pairgauge.items import MIN_ITEMS

MAX_ROWS = 100_000
MAX_VALUES = 210_000_000
# In standard deviations. None of MAX_ROWS items can lie this far from their own mean.
FARTHEST = 1000
_MOST_NAMED = 10


def as_features(
    given: Any,
    item_ids: Sequence[Any] | None = None,
    encoding: Encoding | None = None,
    origin: Origin | None = None,
) -> Features:
    """From an array with a row for each item, a DataFrame indexed by id, or other `Features`.

    Without `item_ids`, every row is an item. The `encoding` of earlier features puts these in the
    same space.
    """
    item_ids = None if item_ids is None else list(item_ids)
    if isinstance(given, Features):
        if encoding not in (None, given.encoding):
            raise Origin(given.source).error("these were encoded apart. Give the table or array.")
        return _of_items(given, item_ids, Origin(given.source))
    origin = origin or Origin()
    is_labelled = isinstance(given, pd.DataFrame)
    frame = _indexed(given) if is_labelled else array_table(given, item_ids, origin)
    check_size(*frame.shape, origin)
    _refuse_bad_ids(frame.index, origin)
    matrix = None if encoding else _matrix(frame, is_labelled, origin)
    if matrix is None:
        return _vectors(frame, item_ids, encoding, origin)
    return _of_items(matrix, item_ids, origin)


def as_vectors(given: Any, encoding: Encoding, origin: Origin) -> Singles:
    """Rows in the space of earlier features. Ids are ignored, so an item may come many times."""
    if isinstance(given, pd.DataFrame):
        frame = _indexed(given)
    elif isinstance(given, pd.Series) and set(map(str, given.index)) >= set(encoding.columns):
        frame = given.to_frame().T.infer_objects()
    else:
        frame = array_table(given, None, origin)
        if not len(frame):
            return np.empty((0, encoding.width), np.float32)
        if np.ndim(given) == 1 and len(encoding.columns) > 1:
            frame = frame.T
    table = _columns_of(encoding, typed_table(frame, encoding.categorical, origin), origin)
    if not (filled := filled_rows(table, origin)).all():
        raise origin.error("the row is empty. Leave it out.", int(filled.argmin()))
    return _encoded(table, encoding, origin)


def check_size(rows: int, columns: int, origin: Origin) -> None:
    if not (0 < rows <= MAX_ROWS and 0 < rows * columns <= MAX_VALUES):
        raise origin.error(
            f"there are {rows:,} rows of {columns:,} values. Give 1 to {MAX_ROWS:,} rows, and 1 "
            f"to {MAX_VALUES:,} values in all."
        )


def _indexed(frame: pd.DataFrame) -> pd.DataFrame:
    has_id_column = list(frame.columns).count("id") == 1 and "id" not in frame.index
    return frame.set_index("id") if has_id_column else frame


def _refuse_bad_ids(ids: "pd.Index[Any]", origin: Origin) -> None:
    first_row: dict[str, int] = {}
    for row, item_id in enumerate(ids):
        if pd.isna(item_id) is True or item_id == "":
            raise origin.error("the id is empty. Give every row one.", row)
        if (first := first_row.setdefault(str(item_id), row)) != row:
            raise origin.error(
                f"the id {item_id!r} is a duplicate of {origin.place(first)}. Keep one.", row
            )


def _matrix(frame: pd.DataFrame, is_labelled: bool, origin: Origin) -> Features | None:
    """None if the rows are vectors."""
    ids, names = list(map(str, frame.index)), list(map(str, frame.columns))
    if len(ids) != len(names) or not all(map(is_any_real_numeric_dtype, frame.dtypes)):
        return None
    # The columns that pandas numbers by itself are not ids.
    names_items = is_labelled and not isinstance(frame.columns, pd.RangeIndex)
    if names_items:
        if set(ids) != set(names):
            return None
        frame = frame.set_axis(names, axis=1)[ids]
    square = frame.to_numpy(float, na_value=np.nan)
    if not ((sign := squares.direction(square)) or names_items):
        return None
    distances, known = squares.as_distances(square, sign, origin)
    note = f"{origin.name} was read as a matrix of {'distances' if sign > 0 else 'similarities'}."
    return Features(
        list(frame.index), distances.astype(np.float32), known, None, origin.name, [note]
    )


def _vectors(
    frame: pd.DataFrame, item_ids: list[Any] | None, encoding: Encoding | None, origin: Origin
) -> Features:
    table = typed_table(frame, encoding.categorical if encoding else (), origin)
    if encoding:
        table = _columns_of(encoding, table, origin)
    rows = _rows_of(list(frame.index), item_ids, origin)
    known = (rows >= 0) & filled_rows(table, origin)[rows]
    table, notes = table.iloc[rows[known]], []
    if encoding is None:
        _refuse_few(int(known.sum()), origin)
        encoding = Encoding.learn(table)
        if not encoding.blocks:
            raise origin.error(
                "no column has numbers that vary, or categories that items share. To turn text, "
                "colours or pictures into features, use `pairgauge embed`."
            )
        notes = _unused_columns(table, encoding, origin)
    check_size(len(rows), encoding.width, origin)
    vectors = np.zeros((len(rows), encoding.width), np.float32)
    vectors[known] = _encoded(table, encoding, origin)
    return Features(item_ids or list(frame.index), vectors, known, encoding, origin.name, notes)


def _encoded(table: pd.DataFrame, encoding: Encoding, origin: Origin) -> Singles:
    """`table` is indexed by row."""
    with np.errstate(over="ignore"):
        vectors = encoding.encode(table)
    if (far := (abs(vectors) > FARTHEST).any(axis=1)).any():
        raise origin.error(
            f"a value is over {FARTHEST:,} times the earlier features' spread from their mean. "
            "Give it in the same unit.",
            int(table.index[int(far.argmax())]),
        )
    return vectors


def _columns_of(encoding: Encoding, table: pd.DataFrame, origin: Origin) -> pd.DataFrame:
    """By name. A lone embedding needs only the same length, since arrays have no names."""
    wanted, present = encoding.columns, set(table.columns)
    by_position = len(encoding.blocks) == 1 and len(wanted) > 1 and not present >= set(wanted)
    length = len(present) if by_position else len(wanted) + len(encoding.surplus(table))
    if length != len(wanted):
        raise origin.error(
            f"a row has {length:,} values, and the earlier features had {len(wanted):,}. Make "
            "them in the same way."
        )
    if by_position:
        table, present = table.set_axis(wanted, axis=1), set(wanted)
    numeric = {*table.select_dtypes("number").columns, *encoding.categorical}
    for name in wanted:
        if name not in present & numeric:
            lack = "must hold only numbers" if name in present else "is missing"
            raise origin.error(f"the column {name!r} {lack}. Match the earlier features.")
    return table[wanted]


def _unused_columns(table: pd.DataFrame, encoding: Encoding, origin: Origin) -> list[str]:
    unused = table.columns.difference(encoding.columns, sort=False)
    if unused.empty:
        return []
    names = ", ".join(map(repr, unused[:_MOST_NAMED])) + (", ..." * (len(unused) > _MOST_NAMED))
    return [f"{origin.name}: left out {names}, where items all agree or share no category."]


def _of_items(features: Features, item_ids: list[Any] | None, origin: Origin) -> Features:
    rows = _rows_of(features.item_ids, item_ids, origin)
    known = (rows >= 0) & features.known[rows]
    values = features.values[rows] * known[:, None]
    if features.is_matrix:
        _refuse_few(int(known.sum()), origin)
        values = values[:, rows] * known
    return replace(features, item_ids=item_ids or features.item_ids, values=values, known=known)


def _rows_of(ids: Sequence[Any], item_ids: list[Any] | None, origin: Origin) -> Ints:
    """Each item's row, or -1. Spare rows and items without a row, together, mean a wrong id."""
    if item_ids is None:
        return np.arange(len(ids))
    spare = {str(item_id): row for row, item_id in enumerate(ids)}
    rows = np.array([spare.pop(str(item_id), -1) for item_id in item_ids], dtype=np.int64)
    lacking = [str(item_ids[at]) for at in np.flatnonzero(rows < 0)]
    if spare and lacking:
        stranger, row = next(iter(spare.items()))
        raise origin.error(
            f"{stranger[:80]!r} is not among the items, and the item {lacking[0]!r} has no row."
            f"{suggestion(stranger[:80], lacking)} Correct the id, or add an empty row for each "
            "item that has no features.",
            row,
        )
    return rows


def _refuse_few(count: int, origin: Origin) -> None:
    if count < MIN_ITEMS:
        raise origin.error(f"{count} of the items have features; give at least {MIN_ITEMS}.")
