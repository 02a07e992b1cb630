"""Reading a long or a wide table: where each row has each part of each answer."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from operator import or_

from pairgauge.errors import InputError
from pairgauge.inputs import roles
from pairgauge.inputs.answer_rows import Reading, Slot, from_slots
from pairgauge.inputs.cells import column_key, is_gap
from pairgauge.inputs.choices import chosen_items
from pairgauge.inputs.column_names import is_side, numbered_sets
from pairgauge.inputs.contents import Contents
from pairgauge.inputs.layout import option
from pairgauge.inputs.other_columns import check_pooling, refuse_further_item
from pairgauge.inputs.pair_names import Pair, linked_items, pair_pattern, splits
from pairgauge.inputs.request import Request
from pairgauge.inputs.row_choice import chosen_rows, without
from pairgauge.inputs.table import Table
from pairgauge.inputs.unpacking import spread_lists, unpack

_SUMMARY = re.compile(r"(mean|average|avg|median|sd|se|std?|stdev|stddev|total|sum)s?").fullmatch
_FRACTION = re.compile(r"-?\d+[.,]0*[1-9]").match
_EXAMPLE = re.compile(r"(?i)(practi[cs]e|example)\W*:").match


def _prepared(table: Table, request: Request) -> tuple[Contents, list[str]]:
    table.refuse_long_rows()
    table, notes = chosen_rows(Contents(unpack(table), request))
    return Contents(table, request), notes


def read_pairs(table: Table, pattern: str, request: Request, stem: str) -> Reading:
    """A row for each rater and a column for each pair. `stem` tells one file from another."""
    contents, notes = _prepared(table, request)
    table, said = without(contents.table, _summaries(contents.table), "of means or totals")
    contents, notes = Contents(table, request), [*notes, *said]
    pairs = _column_pairs(contents, pattern)
    if not request.layout.pairs:
        _refuse_second_question(contents, pairs, pattern)
    worker = roles.worker_column(contents, ["responseid"])
    notes += check_pooling(contents, list(pairs), worker)
    by_line = [f"{stem} line {line}".strip() for line in table.lines]
    slots = [Slot(by_line if worker is None else worker, pair, at) for at, pair in pairs.items()]
    rater = "a rater for each row" if worker is None else f"rater from {table.name(worker)}"
    words = f"a column for each pair, named like {pattern!r}, {rater}"
    return from_slots(table, slots, request, words, notes + _unread(contents, [*pairs, worker]))


def _summaries(table: Table) -> list[bool]:
    """The rows that are named so, or that alone have no name and mostly fractions."""
    names = table.column(0)
    marks = [bool(_SUMMARY(column_key(name))) for name in names]
    if 0 < 2 * names.count("") < len(names):
        fractions = [2 * sum(map(bool, map(_FRACTION, row))) > len(row) for row in table.rows]
        if not any(compress(fractions, names)):
            return list(map(or_, marks, fractions))
    return marks


def _column_pairs(contents: Contents, pattern: str) -> dict[int, Pair]:
    request, table = contents.request, contents.table
    wanted = request.layout.columns.get("rating")
    tests = [at for at in contents.open if not _EXAMPLE(table.header[at])]
    columns = tests if wanted is None else contents.named(wanted)
    readings = {at: found for at in columns if (found := splits(pattern, table.header[at]))}
    plain = [found[0] for found in readings.values() if len(found) == 1]
    known = {*linked_items(pattern, plain), *(request.item_ids or ())}
    pairs = {}
    for at, found in readings.items():
        best = max(len(known.intersection(pair)) for pair in found)
        found = [pair for pair in found if len(known.intersection(pair)) == best]
        if not (best == 2 or request.layout.pairs or (best and contents.is_on_scale(at))):
            continue
        if len(found) > 1:
            raise InputError(
                f"{table}: the column {table.name(at)} can be split into two ids in several ways. "
                f"Give --items or, if it is no pair, add {option('ignore', contents.label(at))}."
            )
        pairs[at] = found[0]
    return pairs


def _refuse_second_question(contents: Contents, pairs: Mapping[int, Pair], pattern: str) -> None:
    """A survey may ask two things about each pair, such as how alike and how sure."""
    ids = sorted({item for pair in pairs.values() for item in pair}, key=len, reverse=True)
    item = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, ids))})(?![^\W_])")
    wordings: dict[Pair, dict[str, None]] = defaultdict(dict)
    for at in contents.open:
        name = contents.header[at]
        if len(found := item.findall(name)) == 2 and contents.is_on_scale(at):
            each = wordings[found[0], found[1]]
            each |= {} if at in pairs else {pattern: None}
            each["{}{{a}}{}{{b}}{}".format(*item.split(name))] = None
    for each in wordings.values():
        if len(each) > 1:
            raise InputError(
                f"{contents.table} asks several questions about its pairs, or words one in several "
                f"ways. Rename the columns, or add {' or '.join(option('pairs', w) for w in each)}."
            )


def read_long(table: Table, request: Request, stem: str) -> Reading:
    """A row for each answer, or for each pair with a column for each rater.

    `stem` is the rater of a file that names none, where there are several files.
    """
    contents, notes = _prepared(table, request)
    table, given, kind = contents.table, request.layout.columns, request.kind
    if not table.rows:
        return Reading([], "", notes, [])
    worker = roles.worker_column(contents)
    rater = stem if worker is None else worker
    signed = f", a rater for each {'sheet' if table.sheet else 'file'}" * bool(stem)
    signed = signed if worker is None else f", rater from {_names(table, worker)}"
    if not kind.rated:
        return _read_choices(contents, worker, rater, signed, notes)
    if given.keys() <= {"worker"} and (sets := numbered_sets(table.header)):
        a, b, first = sets[0]
        words = f"{len(sets)} pairs in each row, the first pair from {_names(table, a, b)}"
        words += f", rating from {_names(table, first)}{signed}"
        slots = [Slot(rater, (a, b), at) for a, b, at in sets]
        return from_slots(table, slots, request, words, notes)
    items = roles.item_columns(contents)
    words = f"pair from {_names(table, *items)}"
    table = spread_lists(table, items)
    # Instructions, consent and the like have no items.
    gaps = set(filter(is_gap, set().union(*map(table.column, items))))
    gaps = {gap for gap in gaps.difference(request.item_ids or ()) if request.coded(gap) == ""}
    pairs = zip(*map(table.column, items), strict=True)
    is_other = [not (any(cells) and gaps.isdisjoint(cells)) for cells in pairs]
    table, said = without(table, is_other, "with no items")
    if len(set(items)) < len(items):
        table, items = _split_pairs(table, items[0], request)
    contents = Contents(table, request, items)
    if not given.keys() >= set(kind.item_columns):
        refuse_further_item(contents)
    flag = roles.flag_column(contents)
    answers = roles.rating_columns(contents, worker, bool(stem)) if flag is None else [flag]
    notes += said + check_pooling(contents, answers, worker)
    notes += _unread(contents, answers) if rater == "" else []
    if len(answers) > 1:
        slots = [Slot(table.header[at] or str(at + 1), items, at) for at in answers]
        words += f", a column for each rater from {_names(table, answers[0])}"
        words += f" to {_names(table, answers[-1])}"
    else:
        slots = [Slot(rater, items, answers[0], flag is not None)]
        words += f", rating from {_names(table, *answers)}{signed}"
    return from_slots(table, slots, request, words, notes)


def _read_choices(
    contents: Contents, worker: int | None, rater: int | str, signed: str, notes: Sequence[str]
) -> Reading:
    table, request, chosen = contents.table, contents.request, chosen_items(contents)
    items = range(len(table.header), len(table.header) + len(chosen.cells))
    # Columns that only repeat the items, or where they stood, do not divide the rows.
    columns = [
        (name, table.column(None if at in chosen.read or is_side(name) else at))
        for at, name in enumerate(table.header)
    ]
    table = table.with_columns([*columns, *(("", cells) for cells in chosen.cells)])
    is_blank = [not any(row[items[0] :]) for row in table.rows]
    table, said = without(table, is_blank, "with no choice")
    said += check_pooling(Contents(table, request, items), [], worker)
    slots, words = [Slot(rater, items, None)], chosen.description + signed
    return from_slots(table, slots, request, words, [*notes, *chosen.notes, *said])


def _split_pairs(table: Table, at: int, request: Request) -> tuple[Table, list[int]]:
    """With two further columns for the items that one column names."""
    cells = table.texts(at)
    pattern = request.layout.pairs or pair_pattern(dict.fromkeys(cells)) or "{a} vs {b}"
    found = {cell: splits(pattern, cell) for cell in dict.fromkeys(cells)}
    for cell, pairs in found.items():
        if len(pairs) != 1:
            raise table.error(
                cells.index(cell),
                f"{cell[:80]!r} does not name one pair in the form {pattern!r}. Describe its "
                "form with --pairs, where * stands for any text.",
            )
    columns = [(name, table.column(at)) for at, name in enumerate(table.header)]
    ends = [("", [found[cell][0][end] for cell in cells]) for end in (0, 1)]
    return table.with_columns([*columns, *ends]), [len(columns), len(columns) + 1]


def _unread(contents: Contents, taken: Sequence[int | None]) -> list[str]:
    """A note of other columns that could be ratings."""
    used = set(taken)
    unread = [at for at in contents.open if at not in used and contents.could_be_ratings(at)]
    return [f"These columns of numbers were not read: {contents.listed(unread)}."] * bool(unread)


def _names(table: Table, *columns: int) -> str:
    return " and ".join(dict.fromkeys(map(table.title, columns)))
