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

from pairgauge.arrays import Floats, Ints
from pairgauge.errors import InputError
from pairgauge.items import MAX_ITEMS, MIN_ITEMS
from pairgauge.results.distances import Distances
from pairgauge.text import unguard

if TYPE_CHECKING:
    from pairgauge.results.prediction import Prediction

_ID = pa.dictionary(pa.int32(), pa.string())
_DISTANCES = {"a": _ID, "b": _ID, "distance": pa.float64(), "sd": pa.float64()}
_CLUSTERS = {"id": pa.string(), "cluster": pa.int64()}


@dataclass(frozen=True, repr=False, eq=False)
class SavedDistances(Distances):
    _item_ids: Sequence[str]
    _matrix: Floats
    _sd: Floats
    _entities: Ints | None
    _folder: Path = Path()

    @property
    def matrix(self) -> Floats:
        return self._matrix

    @property
    def sd(self) -> Floats:
        return self._sd

    @property
    def entities(self) -> Ints | None:
        return self._entities

    @cached_property
    def _prediction(self) -> "Prediction":
        from pairgauge.results.prediction import Prediction

        return Prediction.read(self._folder)

    def __repr__(self) -> str:
        return f"<Distances among {len(self.item_ids)} items>"


def read_results(folder: Path | str) -> SavedDistances:
    """The distances that `run`, `export` or `estimate` wrote to a folder."""
    path = Path(folder) / "distances.csv"
    if not path.is_file():
        raise InputError(
            f"{folder} is not a results folder: it has no distances.csv. `pairgauge run`, "
            "`pairgauge export` and `pairgauge estimate` write one."
        )
    table = _read(path, _DISTANCES)
    ids = pa.concat_arrays([table[end].unique().dictionary_decode() for end in "ab"]).unique()
    if not MIN_ITEMS <= len(ids) <= MAX_ITEMS:
        raise _altered(path)
    matrix, sd = squares = np.full((2, len(ids), len(ids)), np.nan)
    for batch in table.to_batches():
        a, b = (np.asarray(compute.index_in(batch[end], ids)) for end in "ab")
        squares[:, a, b] = squares[:, b, a] = np.asarray([batch["distance"], batch["sd"]])
    np.fill_diagonal(matrix, 0)
    np.fill_diagonal(sd, 0)
    if not 0 <= squares.min() <= squares.max() <= 1:
        raise _altered(path)
    item_ids = list(map(unguard, ids.to_pylist()))
    entities = _entities(path.with_name("clusters.csv"), ids)
    return SavedDistances(item_ids, matrix, sd, entities, path.parent.absolute())


def _entities(path: Path, ids: pa.Array) -> Ints | None:
    if not path.is_file() or not path.stat().st_size:
        return None
    table = _read(path, _CLUSTERS)
    if table["id"].to_pylist() != ids.to_pylist():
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
