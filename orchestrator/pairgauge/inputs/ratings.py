"""Reading answers from the files that a user has, whatever their layout."""

import os
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import compress, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from pairgauge.answers import UNNAMED
from pairgauge.errors import InputError, suggestion
from pairgauge.inputs.answer_rows import Reading, Row
from pairgauge.inputs.choice_columns import CHOICE, SHOWN
from pairgauge.inputs.contents import NoColumnError
from pairgauge.inputs.layout import Layout, option
from pairgauge.inputs.pasted import LONG_RUN, pasted_again
from pairgauge.inputs.request import Request
from pairgauge.inputs.sources import answer_files, named_kind, read_file
from pairgauge.inputs.table import EmptyError
from pairgauge.items import MIN_ITEMS
from pairgauge.questions import KINDS, kind_type
from pairgauge.questions.base import QuestionKind
from pairgauge.questions.same import SameKind
from pairgauge.scale import Scale
from pairgauge.text import counted

_STAND_INS = [f"{UNNAMED}{number + 1}" for number in range(50)]
_MOST_NOTES = 12
_FEWEST_COPIED = 5
_NONE_FOUND = "No ratings were found."


class NoScaleError(InputError):
    """Neither a scale nor a kind of question is given, and the header names no kind."""


class DirectionError(InputError):
    """Items are rated against themselves at the end of the scale that is said to mean different."""

    def __init__(self, file: Path, finding: str) -> None:
        super().__init__(f"{file}: {finding}")
        self.finding = finding


@dataclass(frozen=True, repr=False)
class Ratings:
    """The answers that a file holds."""

    rows: list[Row]
    """As `Study.tell` takes them, such as (worker, a, b, rating)."""
    item_ids: list[str]
    notes: list[str]
    """What was left out or assumed."""
    description: str = ""
    """A sentence that says how much was read, and from which columns."""
    private_notes: Sequence[str] = ()
    """Those of `notes` that may quote the files' names or cells, and so name raters."""
    kind: str = "rating"
    """The kind of question, for `Study`."""
    simulated: Collection[str] = ()
    """The raters who are marked in a column `is_simulated`, as in a simulated run's answers.csv."""

    @cached_property
    def names_raters(self) -> bool:
        """Whether the files say who gave any of the answers."""
        return not all(row[0].startswith(UNNAMED) for row in self.rows)

    def __repr__(self) -> str:
        return f"<{self.description or f'{len(self.rows)} answers'}>"


def read_ratings(
    path: Path | str | Iterable[Path | str],
    scale: Scale | tuple[float, float] | None = None,
    item_ids: Sequence[str] | None = None,
    columns: Mapping[str, str | int] | None = None,
    *,
    kind: str | QuestionKind | None = None,
    **layout: Any,
) -> Ratings:
    """Read every usable answer.

    Args:
        path: A file, a folder of files, or several of either.
        scale: The lowest and the highest rating. Other kinds of question need none.
        item_ids: The items. By default, those that the files name.
        columns: By role, the name or the position of a column, as in `{"a": "cue"}`.
        kind: The kind of question, which says what the roles are. By default ratings or, with no
            scale, the kind of choice that the header names.
        **layout: The other keys of a layout, such as `where` and `missing`.

    Raises:
        InputError: If a file is wrong, or can be read in more than one way.
    """
    knows_direction = isinstance(scale, Scale) or isinstance(kind, QuestionKind)
    files = answer_files([path] if isinstance(path, str | os.PathLike) else path)
    first, given = next(iter(files.values())), _layout({"columns": columns or {}, **layout})
    kind = kind or (None if scale else named_kind(first, given)) or "rating"
    request = _request(kind, scale, item_ids, given)
    roster, are_rated = request.roster, request.kind.rated
    if len(files) == 1:
        readings = read_file(first, request, "")
        said = [note for reading in readings for note in reading.notes]
    else:
        readings, said = _read_files(files, request)
    rows = [row for reading in readings for row in reading.rows]
    if not rows:
        others = f", nor do {len(files) - 1:,} other files" * (len(files) > 1)
        raise InputError(" ".join([f"{first} holds no {_noun(request.kind)}s{others}.", *said]))
    is_unsigned_table = readings[0].slots and not any(row[0] for row in rows)
    if (
        is_unsigned_table
        and not _may_all_agree(request.kind)
        and (again := pasted_again(rows)).any()
    ):
        rows = list(compress(rows, ~again))
        said.append(
            f"Left out {again.sum():,} answers that repeat earlier rows in the same order, as if "
            "pasted twice. If other raters gave them, add a column that names the raters."
        )
    description = _describe(rows, readings, request.kind, len(files))
    private = tuple(said)
    if unnamed := _name_stand_ins(rows, roster.item_ids) if are_rated else _deal_choices(rows):
        said.append(f"No rater is named for {unnamed:,} of {len(rows):,} answers.")
    if knows_direction:
        _check_direction(first, readings, request)
    ids = roster.item_ids
    if not are_rated and item_ids is None and all(map(str.isdecimal, ids)):
        ids = sorted(ids, key=int)  # They number the rows of some list.
    name = next(name for name, each in reversed(KINDS.items()) if isinstance(request.kind, each))
    simulated = {worker for reading in readings for worker in reading.simulated}
    return Ratings(rows, ids, [*said, *roster.notes()], description, private, name, simulated)


def _layout(keys: Mapping[str, Any]) -> Layout:
    known = [field.name for field in fields(Layout)]
    for key in keys.keys() - known:
        raise InputError(f"A layout has no key {key!r}.{suggestion(key, known)}")
    return Layout(**keys)


def _request(
    kind: str | QuestionKind,
    scale: Scale | tuple[float, float] | None,
    item_ids: Sequence[str] | None,
    layout: Layout,
) -> Request:
    if isinstance(kind, str):
        if scale is None and kind == "rating":
            raise NoScaleError(
                'Give the scale of the ratings, such as (1, 7), or for choices kind="triplet" or '
                'kind="odd-one-out".'
            )
        ends = scale if scale is None or isinstance(scale, Scale) else Scale(*scale)
        kind = kind_type(kind)(ends) if ends else kind_type(kind).on(None, None)
    roles = kind.columns() if kind.rated else [*kind.columns(), SHOWN, CHOICE]
    known = {*roles, *kind.columns(layout.columns), *["rating"] * kind.rated}
    for role in layout.columns.keys() - known:
        raise InputError(f"columns has {role!r}; the roles are {', '.join(roles)}.")
    largest = max(abs(kind.scale.min), abs(kind.scale.max))
    return Request(layout, kind, item_ids, largest, takes_options=True)


def _read_files(files: Mapping[str, Path], request: Request) -> tuple[list[Reading], list[str]]:
    """A file of a session that was broken off has some of the others' columns, and no answers."""
    read: list[tuple[str, Reading]] = []
    lacking: list[NoColumnError] = []
    notes = defaultdict(list)
    for stem, file in files.items():
        readings = []
        try:
            readings = [reading for reading in read_file(file, request, stem) if reading.rows]
        except NoColumnError as error:
            lacking.append(error)
        except EmptyError:
            pass
        read += [(stem, reading) for reading in readings]
        for note in [n for r in readings for n in r.notes] if readings else [_NONE_FOUND]:
            notes[note].append(stem)
    names = {name for _, reading in read for name in reading.header}
    for problem in lacking:
        if not names.issuperset(problem.header):
            raise problem
    _check_together(read, request)
    said = [
        f"{stems[0]}{f' and {len(stems) - 1:,} more' * (len(stems) > 1)}: {note}"
        for note, stems in sorted(notes.items(), key=lambda entry: entry[0].startswith("Left out"))
    ]
    if said[_MOST_NOTES:]:
        said[_MOST_NOTES:] = [f"There are {len(said) - _MOST_NOTES:,} more notes on single files."]
    return [reading for _, reading in read], said


def _check_together(read: Sequence[tuple[str, Reading]], request: Request) -> None:
    """Refuse files that each read well, but not as parts of one study."""
    slots = [(r.header, r.slots[0]) for _, r in read if len(r.slots) == 1]
    # A session that was broken off may lack the answer, and have a condition that looks like one.
    ratings = {header[slot.answer] for header, slot in slots if slot.answer is not None}
    if any(len(ratings.intersection(header)) > 1 for header, _ in slots):
        raise InputError(
            "The files seem to have their ratings in different columns. "
            f"Add {' or '.join(option('rating-column', name) for name in sorted(ratings))}."
        )
    files: dict[tuple[Row, ...], str] = {}
    for stem, reading in read:
        for rater, own in groupby(sorted(reading.rows, key=itemgetter(0)), itemgetter(0)):
            rows = tuple(own)
            if rater == stem and len(rows) >= LONG_RUN and not _may_all_agree(request.kind):
                rows = tuple(("", *row[1:]) for row in rows)  # A copy of a file has another name.
            first = files.setdefault(rows, stem)
            if first != stem and len(rows) >= _FEWEST_COPIED:
                raise InputError(f"{first} and {stem} hold the same answers. Give only one.")
    signed = [header[slot.worker] for header, slot in slots if isinstance(slot.worker, int)]
    is_one = len({row[0] for _, reading in read for row in reading.rows}) == 1 < len(signed)
    if is_one and "worker" not in request.layout.columns:
        raise InputError(
            f"Every file names the same rater. Add {option('ignore', signed[0])} if each is "
            f"another's, or else {option('worker-column', signed[0])}."
        )


def _may_all_agree(kind: QuestionKind) -> bool:
    """Careful raters do agree on every one of many same-or-different questions."""
    return isinstance(kind, SameKind)


def _noun(kind: QuestionKind) -> str:
    return "rating" if kind.rated else "choice"


def _describe(rows: list[Row], readings: list[Reading], kind: QuestionKind, files: int) -> str:
    raters = len({row[0] for row in rows} - {""})
    ways = Counter(reading.description for reading in readings if reading.rows)
    return (
        f"Read {counted(len(rows), _noun(kind))}"
        + f" by {counted(raters, 'rater')}" * bool(raters)
        + f" from {files:,} files" * (files > 1)
        + f": {'; or '.join(ways)}."
    )


def _name_stand_ins(rows: list[Row], item_ids: Sequence[str]) -> int:
    """Give a question's first, second, ... unsigned answer to a first, second, ... stand-in.

    Repeats then count as different people's opinions, and each stand-in has many answers.
    Returns how many answers were unsigned.
    """
    position = {item_id: at for at, item_id in enumerate(item_ids)}
    turns: dict[str, bytearray] = defaultdict(lambda: bytearray(len(item_ids)))
    unsigned = 0
    for at, row in enumerate(rows):
        if not row[0]:
            a, b = row[1], row[2]
            of_first, second = (turns[a], position[b]) if a < b else (turns[b], position[a])
            rows[at] = (_STAND_INS[of_first[second]], *row[1:])
            of_first[second] = (of_first[second] + 1) % len(_STAND_INS)
            unsigned += 1
    return unsigned


def _deal_choices(rows: list[Row]) -> int:
    """At random, since files often list a question's votes with the majority's first."""
    unsigned = [at for at, row in enumerate(rows) if not row[0]]
    names = random.Random(0).choices(_STAND_INS, k=len(unsigned))
    for at, name in zip(unsigned, names, strict=True):
        rows[at] = (name, *rows[at][1:])
    return len(unsigned)


def _check_direction(file: Path, readings: Sequence[Reading], request: Request) -> None:
    """Refuse ratings by which items are less like themselves than like the others."""
    scale = request.kind.scale
    own = [
        rating for reading in readings for rating in reading.own if scale.min <= rating <= scale.max
    ]
    if len(own) < MIN_ITEMS or "diagonal" in request.layout.ignore:
        return
    mean = sum(own) / len(own)
    share = (mean - scale.min) / (scale.max - scale.min)
    end, high = ("top", "similar") if share > 0.5 else ("bottom", "different")
    if high == scale.high or 0.25 < share < 0.75:
        return
    raise DirectionError(
        file,
        f"the diagonal, where each item is rated against itself, is at the {end} of the "
        f"scale ({mean:.3g}). That suggests --high {high}, not {scale.high}. If it is only a "
        "filler, add --ignore diagonal.",
    )
