"""The nearest items to those in a file, from a results folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pairgauge.embedding.embed import Embedder
from pairgauge.errors import InputError
from pairgauge.features.building import MAX_ROWS, as_features
from pairgauge.features.features import Features
from pairgauge.inputs.features import read_features
from pairgauge.inputs.items import list_items
from pairgauge.items import Item
from pairgauge.results.prediction import Prediction, checked_k
from pairgauge.results.saved import read_results


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Rows in the order of the items file, and what the user should know of them."""

    table: pd.DataFrame
    notes: Sequence[str]


def predict_neighbours(results: Path, items: Path, features: Path | None, k: int) -> Neighbours:
    """Without `features`, the items are embedded as the study's were."""
    prediction = Prediction.read(results)
    listed = list_items(items, counts=(1, MAX_ROWS)).items
    studied = set(prediction.features.item_ids)
    new = [item for item in listed if item.id not in studied]
    checked_k(k, len(new), len(studied))
    tables = []
    notes: list[str] = []
    if new:
        found = _features(prediction, listed, new, features)
        tables.append(prediction.neighbours(found, k))
        notes += found.notes
    if old := [item.id for item in listed if item.id in studied]:
        rated = read_results(results).neighbours(k=k).drop(columns="probability")
        tables.append(rated[rated["item"].isin(old)].assign(in_study=True))
        notes.append(
            f"The study has {len(old):,} of the items, such as {old[0]!r}. Their rows are its own "
            "estimates, among its own items."
        )
    order = pd.Index([item.id for item in listed])
    table = pd.concat(tables, ignore_index=True)
    position = order.get_indexer(pd.Index(table["item"]))
    return Neighbours(table.iloc[position.argsort(kind="stable")], notes)


def _features(
    prediction: Prediction, listed: Sequence[Item], new: Sequence[Item], path: Path | None
) -> Features:
    made, encoding, new_ids = prediction.features, prediction.encoding, [item.id for item in new]
    if path:
        # Read for every listed item, because the rows of a bare array follow the items file.
        return as_features(read_features(path, [i.id for i in listed], encoding=encoding), new_ids)
    if made.content is None:
        raise InputError(
            f"The study's features came from {made.source}. Give --features, made in the same way."
        )
    return as_features(Embedder(made.content, made.source).embed(new), new_ids, encoding)
