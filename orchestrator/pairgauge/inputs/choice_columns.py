"""What a header says of choices among three items: their kind, and which columns hold them."""

from collections.abc import Iterable

from pairgauge.inputs.column_names import Rank, by_role, rating_rank, short_key, twins
from pairgauge.inputs.table import Cells
from pairgauge.questions import KINDS
from pairgauge.questions.base import QuestionKind

SHOWN, CHOICE = "shown", "choice"
"""The roles in a table that has the items as they were shown, and names the chosen one."""
_CHOICES = ("choice", "selected", "selection", "answer", "response", "resp")
_MARKS = ("correct", "iscorrect", "corr", "accuracy", "acc")
_CENTRES = ("center", "centre")
_THINGS = {"image1", "image2", "image3", "choice"}


def in_order(header: Cells, kind: QuestionKind) -> list[int] | None:
    """The columns whose names give each item its role in the answer."""
    found = [by_role(header, role) for role in kind.item_columns]
    if not kind.anchors and found[0] is not None:
        return [found[0], *pair] if (pair := _alike(header, found[:1], 2)) else None
    return None if None in found else [at for at in found if at is not None]


def as_shown(header: Cells, kind: QuestionKind) -> list[int] | None:
    """Any anchor, and then the options in the order of their names."""
    anchors = [by_role(header, role) for role in kind.item_columns[: kind.anchors]]
    options = _alike(header, [*anchors, *naming_choice(header, kind)], len(kind.options))
    if not (options or anchors):
        keys = list(map(short_key, header))
        rows = (["left", middle, "right"] for middle in _CENTRES)
        options = next(([*map(keys.index, row)] for row in rows if set(row) <= set(keys)), None)
    if not options or None in anchors:
        return None
    return [at for at in anchors if at is not None] + options


def naming_choice(header: Cells, kind: QuestionKind) -> list[int]:
    """The columns that may say which option was chosen."""
    if (named := by_role(header, kind.item_columns[kind.anchors])) is not None:
        return [named]
    return [at for at, name in enumerate(header) if short_key(name) in _CHOICES]


def rivals(header: Cells, at: int) -> list[int]:
    """Other columns of responses, if this one may be the design's, as `odd` or `positive` may."""
    if short_key(header[at]) in ("chosen", "winner", *_CHOICES):
        return []
    return [
        other
        for other, name in enumerate(header)
        if short_key(name) in (*_CHOICES, *_MARKS) or rating_rank(name) in (Rank.SURE, Rank.ANSWER)
    ]


def has_choices(header: Cells, kind: QuestionKind) -> bool:
    return bool(in_order(header, kind) or (as_shown(header, kind) and naming_choice(header, kind)))


def plain_kind(rows: Iterable[Cells]) -> str | None:
    """The one kind of choice whose own words a header among these rows has, if any."""
    kinds = {name: kind() for name, kind in KINDS.items() if kind.options}
    found = set()
    for row in rows:
        for name, kind in kinds.items():
            is_things = not kind.anchors and set(map(short_key, row)) >= _THINGS
            if is_things or by_role(row, kind.item_columns[0]) is not None:
                found |= {name} if has_choices(row, kind) else set()
    return found.pop() if len(found) == 1 else None


def _alike(header: Cells, taken: list[int | None], count: int) -> list[int] | None:
    """The likeliest set of columns that are named alike, if it has this many and no rival."""
    sets = [(rank, found) for rank, found in twins(header) if set(found).isdisjoint(taken)]
    best = [found for rank, found in sets if rank == sets[0][0]]
    widest = max(best, key=len, default=[])
    if len(widest) != count or any(set(found) - set(widest) for found in best):
        return None
    # Of three, the names put the middle one last.
    is_middle = count == 3 and "middle" in short_key(header[widest[2]])
    return [widest[at] for at in (0, 2, 1)] if is_middle else widest
