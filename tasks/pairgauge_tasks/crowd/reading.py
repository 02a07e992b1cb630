"""Reading and checking the files that the `crowd` section names."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from pairgauge.arrays import Floats, Ints, pair_count
from pairgauge.campaign.config.crowd import Crowd
from pairgauge.campaign.config.model import Config
from pairgauge.errors import InputError, suggestion
from pairgauge.inputs.matrix import read_matrix
from pairgauge.inputs.ratings import read_ratings
from pairgauge.inputs.table import find_column, read_table
from pairgauge.scale import Range, Scale
from pairgauge_tasks.crowd.beliefs import Beliefs


def read_beliefs(config: Config, item_ids: Sequence[str]) -> Beliefs:
    crowd, kind = config.crowd or Crowd(), config.kind
    found = [path.stat() for path in (crowd.replay, crowd.truth) if path and path.is_file()]
    versions = tuple((stat.st_mtime_ns, stat.st_size) for stat in found)
    return _read(crowd, kind.scale, kind.of_records, tuple(item_ids), versions)


# Checking a campaign and preparing it both ask for the same files.
@lru_cache(maxsize=1)
def _read(
    crowd: Crowd, scale: Scale, same: bool, item_ids: tuple[str, ...], _versions: object
) -> Beliefs:
    beliefs = Beliefs(item_ids)
    if crowd.replay:
        beliefs = _read_recording(crowd.replay, crowd, scale, item_ids)
    if crowd.truth is None:
        return beliefs
    if same and (entity := _read_entities(crowd.truth, item_ids)) is not None:
        return replace(beliefs, entity=entity)
    return replace(beliefs, truth=_read_truth(crowd.truth, item_ids))


def caveats(beliefs: Beliefs) -> list[str]:
    if beliefs.is_made_up:
        return [
            "With no crowd.replay or crowd.truth, simulated raters answer from a made-up geometry. "
            "The results will say nothing about your items."
        ]
    size = len(beliefs.item_ids)
    known = ~np.isnan(beliefs.truth) if beliefs.truth.size else np.zeros((size, size), bool)
    known.flat[beliefs.recorded_pair] = True
    unknown = 0 if beliefs.entity.size else pair_count(size) - np.count_nonzero(np.triu(known, 1))
    if not unknown:
        return []
    return [
        f"The crowd's files have no answer to {unknown:,} of the {pair_count(size):,} pairs. "
        "Simulated raters skip those, so a task may bring fewer answers."
    ]


def _read_recording(path: Path, crowd: Crowd, scale: Scale, item_ids: Sequence[str]) -> Beliefs:
    """The recording may cover more items than the campaign does."""
    try:
        ratings = read_ratings(path, scale, **vars(crowd.layout) if crowd.layout else {})
    except InputError as error:
        remedy = " Options go under crowd.layout, as in `layout: {columns: {rating: q7}}`."
        raise InputError(f"{error}{remedy * (' --' in str(error))}") from None
    position = {item_id: at for at, item_id in enumerate(item_ids)}
    rows = [row for row in ratings.rows if row[1] in position and row[2] in position]
    rated = {item_id for row in rows for item_id in row[1:3]}
    if not crowd.truth and (missing := [item_id for item_id in item_ids if item_id not in rated]):
        hint = suggestion(missing[0], set(ratings.item_ids) - set(item_ids))
        raise InputError(
            f"{path} has no rating of the item {missing[0]!r} against another of the items. "
            f"Add some, or remove the item.{hint}"
        )
    ends = np.sort(np.array([(position[a], position[b]) for _, a, b, _ in rows], np.int64))
    pair = ends.reshape(-1, 2) @ np.array([len(item_ids), 1])
    rater = np.unique([row[0] for row in rows], return_inverse=True)[1].astype(np.int64)
    rating = [
        (given.low, given.high) if isinstance(given, Range) else (scale.centre(given),) * 2
        for *_, given in rows
    ]
    order = np.argsort(pair, kind="stable")
    return Beliefs(item_ids, pair[order], rater[order], np.array(rating, float)[order])


def _read_truth(path: Path, item_ids: Sequence[str]) -> Floats:
    truth = read_matrix(path, item_ids)
    np.fill_diagonal(truth, np.nan)
    if np.isnan(truth).all():
        raise InputError(f"{path} holds no distance between two of the items.")
    if np.nanmin(truth) < 0:
        a, b = np.argwhere(truth < 0)[0]
        raise InputError(
            f"{path}: the distance from {item_ids[a]!r} to {item_ids[b]!r} is {truth[a, b]:g}. "
            "crowd.truth holds distances, which cannot be negative."
        )
    return (truth + truth.T) / (2 * max(1.0, float(np.nanmax(truth))))


def _read_entities(path: Path, item_ids: Sequence[str]) -> Ints | None:
    """None unless the file has the columns id and entity."""
    columns = ["id"], ["entity", "hiddenentity"]
    table = read_table(path).under_header(
        lambda row: all(find_column(row, keys) is not None for keys in columns)
    )
    if table is None:
        return None
    ids, names = (table.texts(find_column(table.header, keys)) for keys in columns)
    entity: dict[str, str] = {}
    for row, (item_id, name) in enumerate(zip(ids, names, strict=True)):
        if not name or entity.setdefault(item_id, name) != name:
            raise table.error(row, f"the item {item_id!r} needs exactly one entity.")
    if missing := [item_id for item_id in item_ids if item_id not in entity]:
        raise InputError(f"{path} has no row for the item {missing[0]!r}. Add its entity.")
    return np.unique([entity[i] for i in item_ids], return_inverse=True)[1].astype(np.int64)
