"""An array or a DataFrame as a checked table of numbers and categories."""

from collections.abc import Collection, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_any_real_numeric_dtype, is_list_like

from pairgauge.arrays import Bools, Floats
from pairgauge.features.origin import Origin

LARGEST = 1e30
_NUMERIC = ("floating", "integer", "mixed-integer-float", "decimal")


def array_table(given: Any, item_ids: Sequence[Any] | None, origin: Origin) -> pd.DataFrame:
    """An array's rows, under the items' ids."""
    if isinstance(given, str | PathLike):
        raise origin.error("give an array or a DataFrame. `pairgauge.read_features` reads a file.")
    try:
        array = np.asarray(given)
        numbers = array if array.dtype.kind == "f" else array.astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise origin.error(
            "an array must hold real numbers, as many in each row. Give categories in a table."
        ) from None
    if numbers.ndim not in (1, 2):
        raise origin.error(
            f"the array has the shape {numbers.shape}. Give it one flat row for each item."
        )
    if item_ids is not None and len(numbers) != len(item_ids):
        raise origin.error(
            f"there are {len(numbers):,} rows for {len(item_ids):,} items. Give each item a row, "
            "in order, or use a table with ids."
        )
    return pd.DataFrame(numbers, index=None if item_ids is None else list(item_ids), copy=False)


def typed_table(frame: pd.DataFrame, categorical: Collection[str], origin: Origin) -> pd.DataFrame:
    """With names that are text, and columns of numbers or of text. Lists are spread out."""
    table = frame.rename(columns=str).reset_index(drop=True)
    for name, dtype in zip(table.columns, table.dtypes, strict=True):
        if name in categorical or not is_any_real_numeric_dtype(dtype):
            _refuse_repeated(table, origin)
            typed = _typed(table.pop(name), name in categorical, origin)
            table = pd.concat([table, typed], axis=1)
    _refuse_repeated(table, origin)
    return table


def filled_rows(table: pd.DataFrame, origin: Origin) -> Bools:
    """Which rows hold anything. Those must have all their numbers."""
    filled = np.asarray(table.notna().to_numpy().any(axis=1))
    numeric = table.select_dtypes("number")
    numbers = numeric.to_numpy(float, na_value=np.nan)
    wrong = ~((numbers >= -LARGEST) & (numbers <= LARGEST)) & filled[:, None]
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), wrong.shape[1])
        value = numbers[row, column]
        raise origin.error(
            f"column {numeric.columns[column]!r} is "
            f"{'empty or NaN' if np.isnan(value) else f'{value:g}'}. Give a finite number below "
            f"{LARGEST:g}, or leave the whole row empty if the item has no features.",
            row,
        )
    return filled


def _refuse_repeated(table: pd.DataFrame, origin: Origin) -> None:
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise origin.error(f"two columns are named {name!r}. Rename or remove one.")


def _typed(column: "pd.Series[Any]", is_categorical: bool, origin: Origin) -> pd.DataFrame:
    if not is_categorical and column.dtype == object:
        if infer_dtype(column) in _NUMERIC:
            return pd.to_numeric(column).astype(float).to_frame()
        if column.map(is_list_like).any():
            return pd.DataFrame(_stacked(column, origin)).add_prefix(f"{column.name}_")
    return column.astype(object).map(_category, na_action="ignore").astype(object).to_frame()


def _category(value: object) -> str | None:
    # A column of whole numbers turns into floats when it has a gap.
    is_whole = isinstance(value, float) and value.is_integer()
    return (f"{value:.0f}" if is_whole else str(value)) or None


def _stacked(column: "pd.Series[Any]", origin: Origin) -> Floats:
    """Cells that each hold a vector."""
    lengths = column.dropna().map(np.size)
    stacked = np.full((len(column), int(lengths.mode().iloc[0])), np.nan)
    for row, length in zip(lengths.index, lengths, strict=True):
        if length != stacked.shape[1]:
            raise origin.error(
                f"{column.name!r} has {length:,} values, and other rows have "
                f"{stacked.shape[1]:,}. Make every vector with the same model.",
                row,
            )
        try:
            stacked[row] = column[row]
        except (TypeError, ValueError):
            raise origin.error(f"{column.name!r} must be a flat list of numbers.", row) from None
    return stacked
