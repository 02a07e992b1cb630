"""Reading and checking the files that the `crowd` section names."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from pairgauge.arrays import Floats, Ints
from pairgauge.campaign.config.crowd import Crowd
from pairgauge.campaign.config.model import Config
from pairgauge.errors import InputError, suggestion
from pairgauge.inputs.matrix import read_matrix
from pairgauge.inputs.ratings import read_ratings
from pairgauge.inputs.table import find_column, read_table
from pairgauge.questions.base import QuestionKind
from pairgauge.questions.choice import ChoiceKind
from pairgauge.scale import Range
from pairgauge_tasks.crowd.beliefs import Beliefs


def read_beliefs(config: Config, item_ids: Sequence[str]) -> Beliefs:
    crowd, kind = config.crowd or Crowd(), config.kind
    paths = (crowd.replay, crowd.truth, *crowd.groups)
    found = [path.stat() for path in paths if path and path.is_file()]
    versions = tuple((stat.st_mtime_ns, stat.st_size) for stat in found)
    return _read(crowd, kind, tuple(item_ids), versions)


# Checking a campaign and preparing it both ask for the same files.
@lru_cache(maxsize=1)
def _read(
    crowd: Crowd, kind: QuestionKind, item_ids: tuple[str, ...], _versions: object
) -> Beliefs:
    beliefs = Beliefs(item_ids)
    if crowd.replay:
        beliefs = _read_recording(crowd.replay, crowd, kind, item_ids)
    if crowd.truth is None:
        return beliefs
    if kind.of_records and (entity := _read_entities(crowd.truth, item_ids)) is not None:
        if crowd.groups:
            raise InputError(f"With crowd.groups, {crowd.truth} must be a matrix of distances.")
        return replace(beliefs, entity=entity)
    truth, *groups = (_read_truth(path, item_ids) for path in (crowd.truth, *crowd.groups))
    return replace(beliefs, truth=truth, groups=np.array(groups))


def caveats(beliefs: Beliefs, kind: QuestionKind) -> list[str]:
    if beliefs.is_made_up:
        return [
            "With no crowd.replay or crowd.truth, simulated raters answer from a made-up geometry. "
            "The results will say nothing about your items."
        ]
    size = len(beliefs.item_ids)
    if not (unknown := 0 if beliefs.entity.size else kind.count(size) - _answerable(beliefs, kind)):
        return []
    return [
        f"The crowd's files have no answer to {unknown:,} of the {kind.count(size):,} "
        f"{kind.noun}s. Simulated raters skip those, so a task may bring fewer answers."
    ]


def _answerable(beliefs: Beliefs, kind: QuestionKind) -> int:
    """How many questions have a recorded answer, or all the true distances that they need."""
    size = len(beliefs.item_ids)
    keys = np.column_stack(np.unravel_index(np.unique(beliefs.recorded_pair), [size] * kind.size))
    keys = keys[np.diff(np.sort(keys)).all(axis=1)]
    if not beliefs.truth.size:
        return len(keys)
    known = ~np.isnan(sum(beliefs.groups, beliefs.truth))
    if not isinstance(kind, ChoiceKind):
        return int(known.sum() // 2 + (~known[*keys.T]).sum())
    has_truth = known[kind.ends(keys)].all(axis=1)
    links = known.astype(np.float32)
    # Paths of two steps through an anchor; without one, triangles.
    if kind.anchors:
        orders = (known.sum(axis=1) * (known.sum(axis=1) - 1)).sum()
    else:
        orders = (links @ links * links).sum(dtype=float)
    return int(orders) // math.factorial(len(kind.options)) + int((~has_truth).sum())


def _read_recording(
    path: Path, crowd: Crowd, kind: QuestionKind, item_ids: Sequence[str]
) -> Beliefs:
    """The recording may cover more items than the campaign does."""
    layout, scale = vars(crowd.layout) if crowd.layout else {}, kind.scale
    try:
        ratings = read_ratings(path, scale, kind="rating" if kind.rated else kind, **layout)
    except InputError as error:
        remedy = " Options go under crowd.layout, as in `layout: {columns: {rating: q7}}`."
        raise InputError(f"{error}{remedy * (' --' in str(error))}") from None
    position, named = {item_id: at for at, item_id in enumerate(item_ids)}, slice(1, 1 + kind.size)
    rows = [row for row in ratings.rows if all(item_id in position for item_id in row[named])]
    rated = {item_id for row in rows for item_id in row[named]}
    if not crowd.truth and (missing := [item_id for item_id in item_ids if item_id not in rated]):
        hint = suggestion(missing[0], set(ratings.item_ids) - set(item_ids))
        raise InputError(
            f"{path} has no answer about the item {missing[0]!r} beside others of the items. "
            f"Add some, or remove the item.{hint}"
        )
    told = [[position[item_id] for item_id in row[named]] for row in rows]
    keys = np.array(list(map(kind.key, told)), np.int64).reshape(-1, kind.size)
    numbers = np.asarray(np.ravel_multi_index(tuple(keys.T), [len(item_ids)] * kind.size))
    rater = np.unique([row[0] for row in rows], return_inverse=True)[1].astype(np.int64)
    if kind.rated:
        given = [
            (one.low, one.high) if isinstance(one, Range) else (scale.centre(one),) * 2
            for *_, one in rows
        ]
    else:
        given = [(items[kind.anchors],) * 2 for items in told]
    order = np.argsort(numbers, kind="stable")
    return Beliefs(item_ids, numbers[order], rater[order], np.array(given, float)[order])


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
