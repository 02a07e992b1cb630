"""Reading the distances back from a results folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.errors import InputError
from pairgauge.fit import normal_interval
from pairgauge.items import MAX_ITEMS, MIN_ITEMS
from pairgauge.results.analysis.lookup import Lookup, Modelled, Squares
from pairgauge.results.distances import LEVEL, Distances, check_level
from pairgauge.results.model_file import MODEL_FILE, StoredModel
from pairgauge.text import unguard

if TYPE_CHECKING:
    from pairgauge.results.prediction import Prediction

_ID = pa.dictionary(pa.int32(), pa.string())
_FILE = "distances.csv"
_MOMENTS, _BOUNDS = ("distance", "sd"), ("distance", "low", "high")
_ROUNDING = 1e-5
_CLUSTERS = {"id": pa.string(), "cluster": pa.int64()}


@dataclass(frozen=True, repr=False, eq=False)
class SavedDistances(Distances):
    """The distances of a results folder. Its ids are text."""

    _item_ids: Sequence[str]
    _stored: Lookup
    _entities: Ints | None
    _rated: Bools | None = None
    _folder: Path = Path()

    @property
    def matrix(self) -> Floats:
        """The estimated distance of every pair, as a square."""
        return self._stored.whole.matrix

    @property
    def sd(self) -> Floats:
        """The standard deviation of every distance, as a square."""
        return self._stored.whole.sd

    @property
    def entities(self) -> Ints | None:
        """Each item's entity as a number, or None unless entities were resolved."""
        return self._entities

    @property
    def rated(self) -> Bools:
        """Whether each item is in any answer."""
        return np.ones(len(self._item_ids), np.bool_) if self._rated is None else self._rated

    def interval(self, level: float = LEVEL) -> tuple[Floats, Floats]:
        """The lower and the upper bound of every distance, as two squares.

        Args:
            level: The probability with which a distance lies between its bounds.

        Raises:
            InputError: For a level other than the stored 0.9, unless the intervals are normal.
        """
        check_level(level)
        if isinstance(self._stored, Modelled):
            bounds = self._stored.model.interval(level, self.matrix, self.sd)
            for square in bounds:
                np.fill_diagonal(square, 0)
            return bounds
        path = self._folder / _FILE
        _, (matrix, low, high) = _squares(path, _read(path, _pair_types(*_BOUNDS)), _BOUNDS)
        if not np.array_equal(matrix, self.matrix):
            raise InputError(f"{path} has changed since it was read. Call `read_results` again.")
        if level == LEVEL:
            return low, high
        normal = normal_interval(LEVEL, self.matrix, self.sd)
        if not np.allclose(normal, (low, high), rtol=0, atol=_ROUNDING):
            raise InputError(
                f"{path} has intervals at the level {LEVEL}, and this estimator's others do not "
                "follow from them. `study.estimate().interval(level)` gives any."
            )
        return normal_interval(level, self.matrix, self.sd)

    @property
    def _lookup(self) -> Lookup:
        return self._stored

    @cached_property
    def _prediction(self) -> "Prediction":
        from pairgauge.results.prediction import Prediction

        return Prediction.read(self._folder)

    def __repr__(self) -> str:
        return f"<Distances among {len(self.item_ids)} items>"


def read_results(folder: Path | str) -> SavedDistances:
    """The distances that `run`, `export`, `estimate` or `Estimate.save` wrote to a folder."""
    path, compact = Path(folder) / _FILE, Path(folder) / MODEL_FILE
    if compact.is_file():
        names, rated, model = StoredModel.read(compact)
        entities = _entities(path.with_name("clusters.csv"), names)
        return SavedDistances(names, Modelled(model), entities, rated, path.parent.absolute())
    if not path.is_file():
        raise InputError(
            f"{folder} is not a results folder: it has no distances.csv. `pairgauge run`, "
            "`pairgauge export` and `pairgauge estimate` write one."
        )
    table = _read(path, _pair_types(*_MOMENTS) | {"answers": pa.int32()})
    ids, (matrix, sd) = _squares(path, table, _MOMENTS)
    answered = _ids(table.filter(compute.field("answers") > 0))
    rated = np.asarray(compute.is_in(ids, answered))
    item_ids = list(map(unguard, ids.to_pylist()))
    entities = _entities(path.with_name("clusters.csv"), item_ids)
    return SavedDistances(item_ids, Squares(matrix, sd), entities, rated, path.parent.absolute())


def _pair_types(*columns: str) -> dict[str, pa.DataType]:
    return {"a": _ID, "b": _ID} | dict.fromkeys(columns, pa.float64())


def _ids(table: pa.Table) -> pa.Array:
    return pa.concat_arrays([table[end].unique().dictionary_decode() for end in "ab"]).unique()


def _squares(path: Path, table: pa.Table, columns: Sequence[str]) -> tuple[pa.Array, Floats]:
    """The ids, and a square for each of the columns."""
    ids = _ids(table)
    if not MIN_ITEMS <= len(ids) <= MAX_ITEMS:
        raise _altered(path)
    squares = np.full((len(columns), len(ids), len(ids)), np.nan)
    for batch in table.to_batches():
        a, b = (np.asarray(compute.index_in(batch[end], ids)) for end in "ab")
        squares[:, a, b] = squares[:, b, a] = np.asarray([batch[name] for name in columns])
    for square in squares:
        np.fill_diagonal(square, 0)
    if not 0 <= squares.min() <= squares.max() <= 1:
        raise _altered(path)
    return ids, squares


def _entities(path: Path, ids: Sequence[str]) -> Ints | None:
    if not path.is_file() or not path.stat().st_size:
        return None
    table = _read(path, _CLUSTERS)
    if list(map(unguard, table["id"].to_pylist())) != ids:
        raise _altered(path)
    return np.asarray(table["cluster"], dtype=np.int64)


def _read(path: Path, types: dict[str, pa.DataType]) -> pa.Table:
    """Straight into arrays: these are our own files, and can have fifty million rows."""
    options = arrow_csv.ConvertOptions(column_types=types, include_columns=list(types))
    try:
        return arrow_csv.read_csv(path, convert_options=options)
    except pa.ArrowException:
        raise _altered(path) from None


def _altered(path: Path) -> InputError:
    return InputError(f"{path} has been altered since it was written. Export or estimate again.")
