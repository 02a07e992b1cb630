"""Columns with no role, which may still show that the rows do not all answer one question."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

from pairgauge.errors import InputError
from pairgauge.inputs.cells import is_gap, is_number, listed, number_or_nan
from pairgauge.inputs.column_names import by_role, is_bookkeeping, rating_rank, short_key, twins
from pairgauge.inputs.contents import Contents
from pairgauge.inputs.edges import is_counting
from pairgauge.inputs.layout import option
from pairgauge.inputs.roles import FOR_CHOICES

_CONDITION = re.compile(r".*condition(name|id)?|cond|context|dimension|criterion").fullmatch
_EVENT = re.compile(
    r"(trial|zone|response|block|screen|object|component)(type|part|name)|task|phase|display|block"
).fullmatch
_PERSON = re.compile(
    r"(.*(worker|rater|participant|subject|annotator).*(id|hash|key|name)|.*initials|email|sona.*)"
).fullmatch
_SET_ASIDE = re.compile(r"(?i)practi[cs]e|training|warm.?up|^(rejected|returned|timed.out)$").search
_MOST_KINDS = 8
_FEWEST_ROWS = 10


def refuse_further_item(contents: Contents) -> None:
    """A file of triplets has two columns of items too, and a response that is no rating."""
    header, items, table = contents.header, contents.items, contents.table
    alike = {at for _, columns in twins(header) if items[0] in columns for at in columns}
    ids = set().union(*map(contents.ids, items))
    for at in contents.open:
        own = contents.ids(at)
        if not own or (2 * len(own & ids) < len(own) and at not in alike):
            continue
        # Other numbers, such as ratings, are among numbered ids by chance.
        is_marked = at in alike or at in (by_role(header, "anchor"), by_role(header, "odd"))
        is_chance = contents.is_numeric(at) and not is_marked
        is_few = 2 * len(own) < len(ids) or len(table.rows) < _FEWEST_ROWS
        if is_chance and (is_few or is_bookkeeping(header[at]) or _is_answer(header[at])):
            continue
        cells = zip(table.column(at), contents.questions, strict=True)
        thirds = sum(not is_gap(cell) and cell not in pair for cell, pair in cells)
        if thirds == len(table.rows) or (2 * thirds > len(table.rows) and not is_chance):
            raise InputError(
                f"{table}: {contents.listed([*items, at])} all hold items, so these are not "
                f"ratings of pairs. {FOR_CHOICES} If {table.name(at)} played no part in the "
                f"question, add {option('ignore', contents.label(at))}."
            )


def _is_answer(name: str) -> bool:
    return rating_rank(name) is not None


def check_pooling(contents: Contents, answers: Sequence[int], worker: int | None) -> list[str]:
    """Refuse to pool what may be several raters or questions. Otherwise say what is pooled."""
    request, table, notes = contents.request, contents.table, []
    picked = [contents.named(test.split("=")[0].rstrip("! "))[0] for test in request.layout.where]
    taken = {*answers, *picked, worker}
    others = [at for at in contents.open if at not in taken and len(contents.counts(at)) > 1]
    if others and len(answers) == 1:
        # Other events, such as fixation crosses, name the items too.
        filled = {cell for cell in contents.counts(answers[0]) if not is_gap(request.decode(cell))}
        table = table.where([cell in filled for cell in table.column(answers[0])])
        contents = Contents(table, request, contents.items)
    lacks_raters = len(answers) < 2 and (worker is None or len(contents.counts(worker)) < 2)
    keys = {at: short_key(table.header[at]) for at in others if len(contents.counts(at)) > 1}
    kinds = [at for at, key in keys.items() if _CONDITION(key)]
    kinds += [at for at, key in keys.items() if _EVENT(key) and not contents.is_numeric(at)]
    for at in dict.fromkeys(kinds + sorted(keys, key=lambda at: -len(contents.counts(at)))):
        label, values = contents.label(at), list(contents.counts(at))
        is_kind = at in kinds or len(values) <= _MOST_KINDS
        aside = list(filter(_SET_ASIDE, values)) if is_kind else []
        may_be_raters = lacks_raters and at not in kinds and not aside
        is_mixed = (
            contents.varies(at) if at in kinds else _divides(contents, at, worker, may_be_raters)
        )
        could_name = may_be_raters and worker is None and _could_name_raters(contents, at)
        is_mixed |= could_name and _is_unexplained_number(contents, at)
        if not (is_mixed or aside or at in kinds):
            if could_name:
                notes.append(
                    f"If {table.name(at)} names raters, add {option('worker-column', label)}."
                )
            continue
        values = _by_ratings(contents, at, answers)
        pick = " or ".join(option("where", f"{label}={value}") for value in values[:3])
        pick = " ".join(option("where", f"{label}!={value}") for value in aside) or pick
        mixed = f"the answers come from several values of {table.name(at)}: {listed(values)}"
        if is_mixed or aside:
            rater = f"If those are raters, add {option('worker-column', label)}. " * may_be_raters
            raise InputError(
                f"{table}: {mixed}. {rater}To pick among them, add {pick}. "
                f"To pool them, add {option('ignore', label)}."
            )
        notes.append(f"Pooled, though {mixed}. To pick one, add {pick}.")
    return notes


def _divides(contents: Contents, at: int, worker: int | None, may_be_raters: bool) -> bool:
    """Whether a column of no known name divides the rows as raters or conditions do."""
    name, key = contents.header[at], short_key(contents.header[at])
    if may_be_raters and worker is None and _PERSON(key):
        return True
    # Sessions that are not counted from the start have ids, and may each be a rater's.
    is_id = key in ("session", "run") and not is_counting(
        sorted(contents.ids(at), key=number_or_nan)
    )
    is_id = is_id or key.endswith("id") or key in ("nr", "no", "number")
    is_routine = is_bookkeeping(name) and not (may_be_raters and is_id)
    is_free = bool(contents.items) and not (is_routine or _is_answer(name))
    return is_free and contents.tells_apart(at, worker)


def _could_name_raters(contents: Contents, at: int) -> bool:
    is_few = 2 * len(contents.counts(at)) <= len(contents.table.rows)
    if not (is_few and contents.items) or not contents.is_numeric(at):
        return is_few and bool(contents.items)
    name = contents.header[at]
    is_free = contents.tells_apart(at) if contents.is_repeated else not is_bookkeeping(name)
    return is_free and not _is_answer(name) and all(map(str.isdecimal, contents.ids(at)))


def _is_unexplained_number(contents: Contents, at: int) -> bool:
    """Whether it is neither a counter nor a property of one of the items."""
    if is_bookkeeping(contents.header[at]) or not contents.is_numeric(at):
        return False
    cells = contents.table.column(at)
    columns = (contents.table.column(item) for item in contents.items)
    return all(len(set(zip(ids, cells, strict=True))) > len(set(ids)) for ids in columns)


def _by_ratings(contents: Contents, at: int, answers: Sequence[int]) -> list[str]:
    """The column's values, first those that stand beside the most numbers."""
    cells = map(contents.request.decode, contents.table.column(answers[0] if answers else None))
    rated = Counter(compress(contents.table.column(at), map(is_number, cells)))
    return sorted(contents.counts(at), key=lambda value: -rated[value])
