"""Which rows of a table are answers to the one question that a study asks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress

from pairgauge.errors import InputError
from pairgauge.inputs.cells import YES, column_key, is_gap, is_number, looks, whole_number
from pairgauge.inputs.column_names import is_bookkeeping, short_key
from pairgauge.inputs.contents import Contents
from pairgauge.inputs.layout import option
from pairgauge.inputs.table import Table

_DISOWNED = {
    "assignmentstatus": ({"rejected"}, "of rejected work"),
    "excluded": (YES, "marked as excluded"),
    "practice": (YES, "of practice"),
    "wascancelled": (YES, "marked as cancelled"),
    "responsetype": ({"survey preview", "survey test", "spam"}, "of previews, tests or spam"),
    "distributionchannel": ({"preview", "test"}, "of previews or tests"),
}
_STATUSES = {"submitted", "approved", "rejected"}
_CONDITION = re.compile(r".*condition(name|id)?|cond|context|dimension|criterion")
_EVENT = re.compile(
    r"(trial|zone|response|block)(type|part|name)|task|phase|display|(screen|object|component)name|block"
)
_REHEARSAL = re.compile(r"practi[cs]e|training|warm.?up", re.IGNORECASE)
_MOST_LISTED = 8


def left_out(table: Table, rows: Sequence[int], reason: str) -> list[str]:
    """A note of the rows, if there are any."""
    if not rows:
        return []
    count = "1 row" if len(rows) == 1 else f"{len(rows):,} rows"
    return [f"Left out {count} {reason}, first at line {table.lines[min(rows)]}."]


def without(table: Table, marked: Sequence[bool], reason: str) -> tuple[Table, list[str]]:
    if not any(marked):
        return table, []
    rows = list(compress(range(len(marked)), marked))
    return table.where([not mark for mark in marked]), left_out(table, rows, reason)


def chosen_rows(contents: Contents) -> tuple[Table, list[str]]:
    """The rows that the layout's `where` picks and that the file does not disown, and notes."""
    table, notes = contents.table, []
    tests: dict[tuple[str, bool], set[str]] = defaultdict(set)
    for test in contents.request.layout.where:
        name, _, value = test.partition("=")
        tests[name.removesuffix("!").strip(), name.endswith("!")].add(_plain(value))
    for (name, is_negated), values in tests.items():
        at = contents.named(name)[0]
        wanted = {cell for cell in ("", *contents.counts(at)) if _plain(cell) in values}
        # A misspelt value would silently keep the rows that it was meant to remove.
        marked = [(cell in wanted) == is_negated for cell in table.column(at)]
        if not wanted and table.rows:
            notes.append(
                f"No row has {table.name(at)} equal to {_listed(sorted(values))}. "
                f"It holds {_listed(list(contents.counts(at)))}."
            )
        table, said = without(table, marked, f"by their {table.name(at)}")
        notes += said
    for at in contents.open:
        if (key := column_key(table.header[at].removeprefix("annotations."))) in _DISOWNED:
            marks, reason = _DISOWNED[key]
            cells = [cell.casefold() for cell in table.column(at)]
            if table.header[at].lower() == "assignmentstatus" and not set(cells) <= _STATUSES:
                # In some batch files the first columns have slipped from under their names.
                columns = ([cell.casefold() for cell in table.column(i)] for i in contents.open)
                cells = next((each for each in columns if set(each) <= _STATUSES), cells)
                notes.append(
                    f"{table.name(at)} is empty or unknown in some rows. Check that the columns "
                    "have not shifted."
                )
            table, said = without(table, [cell in marks for cell in cells], reason)
            notes += said
    return table, notes


def _plain(text: str) -> str:
    return whole_number(looks(text).casefold())


def _listed(values: Sequence[str]) -> str:
    names = ", ".join(repr(value[:40]) for value in values[:_MOST_LISTED])
    return names + ", ..." * bool(values[_MOST_LISTED:])


def refuse_words(contents: Contents, columns: Sequence[int]) -> None:
    """Say what would read a column of ratings that has words in it."""
    table, decode = contents.table, contents.request.decode
    texts = {cell: decode(cell) for at in columns for cell in contents.counts(at)}
    words = [cell for cell, text in texts.items() if not (is_number(text) or is_gap(text))]
    if not words:
        return
    at = next(at for at in columns if words[0] in contents.counts(at))
    code = option("code", f"{words[0][:80]}=NUMBER")
    if not any(map(is_number, texts.values())):
        remedy = f"Give a number for each of {_listed(words)}, as with {code}."
    elif len(columns) == 1 and (where := _separating(contents, at, set(words))):
        remedy = f"To read only the rows with ratings, add {where}."
    else:
        missing = " ".join(option("missing", word[:80]) for word in words[:_MOST_LISTED])
        remedy = f"Correct it, or add {missing} if that stands for no answer, or {code}."
    raise table.error(
        table.column(at).index(words[0]),
        f"{words[0][:40]!r} is not a number, in the column {table.name(at)}. {remedy}",
    )


def _separating(contents: Contents, rating: int, words: set[str]) -> str | None:
    """An option that keeps every number and no word, by a column that tells the kinds of row."""
    cells = contents.table.column(rating)
    is_word = [cell in words for cell in cells]
    is_rating = [not (word or is_gap(cell)) for word, cell in zip(is_word, cells, strict=True)]
    for at in sorted(
        contents.open, key=lambda at: not _EVENT.fullmatch(short_key(contents.header[at]))
    ):
        column = contents.table.column(at)
        kept = set(compress(column, is_rating))
        is_kind = at != rating and not is_bookkeeping(contents.header[at]) and len(kept) == 1
        if is_kind and kept.isdisjoint(compress(column, is_word)):
            return option("where", f"{contents.label(at)}={kept.pop()}")
    return None


def check_conditions(contents: Contents, taken: Sequence[int | None]) -> list[str]:
    """Refuse to pool answers to what may be different questions. Otherwise say what is pooled."""
    notes, layout = [], contents.request.layout
    picked = {at for test in layout.where for at in contents.named(test.split("=")[0].rstrip("! "))}
    for at in contents.open:
        key = short_key(contents.header[at])
        if at in taken or at in picked or not (_CONDITION.fullmatch(key) or _EVENT.fullmatch(key)):
            continue
        values = sorted(contents.counts(at), key=contents.counts(at).__getitem__, reverse=True)
        if len(values) < 2 or (_EVENT.fullmatch(key) and contents.is_numeric(at)):
            continue
        rehearsals = list(filter(_REHEARSAL.search, values))
        label, name = contents.label(at), contents.table.name(at)
        tests = [f"{label}!={value}" for value in rehearsals] or [f"{label}={v}" for v in values]
        pick = (" " if rehearsals else " or ").join(option("where", test) for test in tests[:3])
        mixed = f"the answers come from several values of {name}: {_listed(values)}"
        if rehearsals or (contents.varies(at) and not key.startswith("block")):
            raise InputError(
                f"{contents.table}: {mixed}. Pick among them, as with {pick}, or "
                f"pool them with {option('ignore', label)}."
            )
        notes.append(f"Pooled, though {mixed}. To pick one, add {pick}.")
    return notes
