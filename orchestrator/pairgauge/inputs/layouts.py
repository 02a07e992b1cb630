"""Which columns of a table hold the rater, the two items and the rating."""

import re
from collections import defaultdict
from dataclasses import astuple, dataclass
from typing import NoReturn

from pairgauge.errors import InputError, suggestion
from pairgauge.inputs.cells import column_key, is_gap, is_number
from pairgauge.inputs.formats import HEADER_WITHIN_ROWS
from pairgauge.inputs.table import Cells, Table, find_column
from pairgauge.inputs.task_answers import unpack_task_answers

_PEOPLE = ("worker", "rater", "participant", "subject", "annotator", "judge", "respondent", "user")
_WORKERS = (
    *(person + ending for person in _PEOPLE for ending in ("", "id")),
    *("prolificpid", "prolificid", "subj", "pid", "observer", "listener", "coder"),
)
_RATINGS = (
    *("rating", "similarity", "dissimilarity", "distance", "score", "response", "answer"),
    *("judgement", "judgment", "relatedness", "difference"),
)
_VAGUE_RATINGS = ("value", "sim", "dist", "mean", "human", "resp")
_ENDS = (("a", "b"), ("1", "2"), ("left", "right"), ("first", "second"), ("i", "j"), ("x", "y"))
_WHOLE_ENDS = (("source", "target"), ("from", "to"), ("row", "column"), ("row", "col"))
_NOUNS = ("", "item", "id", "itemid", "stimulus", "stim", "word", "object", "image", "concept")


@dataclass(frozen=True)
class Columns:
    """Names for the columns of a ratings file, where the usual ones do not fit."""

    worker: str | None = None
    a: str | None = None
    b: str | None = None
    rating: str | None = None


@dataclass(frozen=True)
class Layout:
    table: Table
    worker: int | None
    questions: list[tuple[int, int, int]]
    """The columns of a, b and the rating. An MTurk batch can have several sets in a row."""


def find_layout(whole: Table, named: Columns) -> Layout | None:
    """None if no row looks like the header of a table of ratings."""
    table = whole.under_header(lambda row: _is_batch(row) or bool(_questions(row, named)))
    if table is None:
        return None
    table.refuse_long_rows()
    table = unpack_task_answers(table)
    header = table.header
    _refuse_missing(table, header, named)
    questions = _batch_questions(table, named) if _is_batch(header) else _questions(header, named)
    if not questions:
        raise _unknown_columns(table, header)
    worker = _named(header, named.worker) if named.worker else find_column(header, _WORKERS)
    for at in (worker, *questions[0]):
        if at is not None and header.count(header[at]) > 1:
            raise InputError(f"{table} has two columns named {header[at]!r}. Rename one.")
    return Layout(table, worker, questions)


def refuse_layout(whole: Table, named: Columns) -> NoReturn:
    """Say what is wrong with the row that is likeliest to be the header."""
    header = max(whole.rows[:HEADER_WITHIN_ROWS], key=lambda row: sum(map(bool, row)))
    _refuse_missing(whole, header, named)
    raise _unknown_columns(whole, header)


def _refuse_missing(table: Table, header: Cells, named: Columns) -> None:
    for name in filter(None, astuple(named)):
        if _named(header, name) is None:
            raise InputError(f"{table} has no column {name!r}.{suggestion(name, header)}")


def _unknown_columns(table: Table, header: Cells) -> InputError:
    shown = ", ".join(repr(cell[:30]) for cell in header[:40] if cell)
    return InputError(
        f"{table}: cannot tell which columns hold the two items and the rating among {shown}. "
        "Head them a, b and rating (and worker, if known), or give estimate the options "
        "--a-column, --b-column and --rating-column. A matrix needs the same ids in its header "
        "and in one of its columns."
    )


def _is_batch(row: Cells) -> bool:
    return bool(_prefixed(row, "input.") and _prefixed(row, "answer."))


def _prefixed(header: Cells, prefix: str) -> dict[int, str]:
    """The columns whose names start with `prefix`, and the rest of each name."""
    return {
        at: cell[len(prefix) :] for at, cell in enumerate(header) if cell.lower().startswith(prefix)
    }


def _named(header: Cells, name: str) -> int | None:
    if name in header:
        return header.index(name)
    return find_column(header, (prefix + column_key(name) for prefix in ("", "input", "answer")))


def _questions(header: Cells, named: Columns) -> list[tuple[int, int, int]]:
    a, b = _pair(header) or (None, None)
    a = _named(header, named.a) if named.a else a
    b = _named(header, named.b) if named.b else b
    rating = _named(header, named.rating) if named.rating else _rating(header)
    if a is None or b is None or rating is None or len({a, b, rating}) < 3:
        return []
    return [(a, b, rating)]


def _rating(header: Cells) -> int | None:
    """The one column with the likeliest kind of name, and none if two have an equal claim."""
    keys = list(map(column_key, header))
    claims = (
        [keys.index("rating")] if "rating" in keys else [],
        [at for at, key in enumerate(keys) if key in _RATINGS],
        [at for at, key in enumerate(keys) if key.endswith(_RATINGS) or key in _VAGUE_RATINGS],
    )
    best = next(filter(None, claims), [])
    return best[0] if len(best) == 1 else None


def _pair(header: Cells) -> tuple[int, int] | None:
    """Two columns named alike but for their ends, such as `word1` and `word2`."""
    position = {column_key(cell): at for at, cell in enumerate(header) if not is_number(cell)}
    usual = [
        names
        for noun in _NOUNS
        for one, other in _ENDS
        for names in ((noun + one, noun + other), (one + noun, other + noun))
    ]
    for a, b in (*usual, *_WHOLE_ENDS):
        if a in position and b in position:
            return position[a], position[b]
    alike = {
        (at, position[twin])
        for key, at in position.items()
        for one, other in _ENDS[:4]
        for twin in (key.removesuffix(one) + other, other + key.removeprefix(one))
        if twin in position and twin not in (key + other, other + key)
    }
    return alike.pop() if len(alike) == 1 else None


def _batch_questions(table: Table, named: Columns) -> list[tuple[int, int, int]]:
    inputs, answers = _prefixed(table.header, "input."), _prefixed(table.header, "answer.")
    numeric = {at: name for at, name in answers.items() if _holds_numbers(table, at)}
    if not (named.a or named.b or named.rating) and (several := _numbered(inputs, answers)):
        return several
    short = tuple(inputs.get(at) or answers.get(at, "") for at in range(len(table.header)))
    a, b = _pair(short) or (inputs if len(inputs) == 2 else (None, None))
    rating = _rating(short)
    if rating is None and len(numeric or answers) == 1:
        (rating,) = numeric or answers
    found = [
        name or (None if at is None else table.header[at])
        for name, at in ((named.a, a), (named.b, b), (named.rating, rating))
    ]
    return _questions(table.header, Columns(None, *found)) if all(found) else []


def _holds_numbers(table: Table, at: int) -> bool:
    cells = [cell for cell in set(table.column(at)) if not is_gap(cell)]
    return bool(cells) and all(map(is_number, cells))


def _numbered(inputs: dict[int, str], answers: dict[int, str]) -> list[tuple[int, int, int]]:
    """Sets such as `a3`, `b3` and `rating3`, or `pair3_word1`, `pair3_word2` and `q3`."""
    families: dict[str, dict[int, int]] = defaultdict(dict)
    for at, name in answers.items():
        if number := re.search(r"\d{1,6}", name):
            families[name.replace(number[0], "", 1)][int(number[0])] = at
    family = max(families.values(), key=len, default={})
    if len(family) < 2 or sum(len(other) == len(family) for other in families.values()) > 1:
        return []
    found = []
    for place in (0, -1):
        ends: dict[int, list[int]] = defaultdict(list)
        for at, name in inputs.items():
            if numbers := re.findall(r"\d{1,6}", name):
                ends[int(numbers[place])].append(at)
        if all(len(ends[number]) == 2 for number in family):
            found.append([(ends[n][0], ends[n][1], at) for n, at in sorted(family.items())])
    # With just two pairs, `word1_2` can be read either way.
    return found[0] if found and found[0] == found[-1] else []
