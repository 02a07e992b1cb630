"""A table and a layout as a plan: where each row has each part of each answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pairgauge.errors import InputError
from pairgauge.inputs import column_names, roles
from pairgauge.inputs.cells import is_gap
from pairgauge.inputs.contents import Contents
from pairgauge.inputs.formats import RESULT_LINE
from pairgauge.inputs.layout import option
from pairgauge.inputs.pair_names import Pair, linked_items, pair_pattern, splits
from pairgauge.inputs.request import Request
from pairgauge.inputs.row_choice import check_conditions, chosen_rows, refuse_words, without
from pairgauge.inputs.table import Table
from pairgauge.inputs.unpacking import spread_lists, unpack

_SUMMARIES = frozenset({"mean", "average", "median", "sd", "total", "sum"})

Source = int | str | Sequence[str]
"""A column's position, one text for every row, or a text for each."""


@dataclass(frozen=True)
class Slot:
    """One answer in each row. A wide table has many."""

    worker: Source
    items: Sequence[Source]
    answer: int | None
    """None for a choice, which the order of the items tells."""


@dataclass(frozen=True)
class Plan:
    table: Table
    slots: list[Slot]
    description: str
    notes: list[str]
    says_same: bool = False
    """Whether the answers are true or false."""


def _prepared(table: Table, request: Request) -> tuple[Contents, list[str]]:
    table.refuse_long_rows()
    table, notes = chosen_rows(Contents(unpack(table), request))
    return Contents(table, request), notes


def plan_pairs(table: Table, pattern: str, request: Request, stem: str) -> Plan:
    """A row for each rater and a column for each pair. `stem` tells one file from another."""
    contents, notes = _prepared(table, request)
    is_summary = [cell.casefold() in _SUMMARIES for cell in contents.table.column(0)]
    table, said = without(contents.table, is_summary, "of means or totals")
    contents, notes = Contents(table, request), [*notes, *said]
    pairs = _column_pairs(contents, pattern)
    if not request.layout.pairs:
        _refuse_second_question(contents, pairs, pattern)
    refuse_words(contents, list(pairs))
    worker = roles.worker_column(contents, ["responseid"])
    by_line = [f"{stem} line {line}".strip() for line in table.lines]
    slots = [Slot(by_line if worker is None else worker, pair, at) for at, pair in pairs.items()]
    rater = "a rater for each row" if worker is None else f"rater from {table.name(worker)}"
    words = f"a column for each pair, named like {pattern!r}, {rater}"
    return Plan(table, slots, words, [*notes, *_unread(contents, [*pairs, worker])])


def _column_pairs(contents: Contents, pattern: str) -> dict[int, Pair]:
    request, table = contents.request, contents.table
    wanted = request.layout.columns.get("rating")
    columns = contents.open if wanted is None else contents.named(wanted)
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
    joiner, wordings = re.split(r"\{[ab]\}", pattern)[1], []
    for a, b in [*pairs.values()][:: max(len(pairs) - 1, 1)]:
        named = re.compile(rf"(?<![^\W_]){re.escape(a + joiner + b)}(?![^\W_])")
        found = [at for at in contents.open if named.search(contents.header[at])]
        names = [contents.header[at] for at in found if contents.is_on_scale(at)]
        wordings.append([named.sub(f"{{a}}{joiner}{{b}}", name) for name in dict.fromkeys(names)])
    if wordings and all(len(each) > 1 for each in wordings):
        choices = " or ".join(option("pairs", wording) for wording in wordings[0][:3])
        raise InputError(f"{contents.table} asks several questions about each pair. Add {choices}.")


def plan_long(table: Table, request: Request, stem: str) -> Plan:
    """A row for each answer, or for each pair with a column for each rater.

    `stem` is the rater of a file that names none, where there are several files.
    """
    contents, notes = _prepared(table, request)
    table, given, kind = contents.table, request.layout.columns, request.kind
    if not table.rows:
        return Plan(table, [], "", notes)
    if kind.rated and given.keys() <= {"worker"} and (plan := _plan_batch(contents, stem, notes)):
        return plan
    items = roles.item_columns(contents)
    words = _describe_items(table, dict(zip(kind.item_columns, items, strict=True)))
    table = spread_lists(table, items)
    # Instructions, consent and the like have no items.
    is_other = [not any(cells) for cells in zip(*map(table.column, items), strict=True)]
    table, said = without(table, is_other, "with no items")
    if len(set(items)) < len(items):
        table, items = _split_pairs(table, items[0], request)
    contents = Contents(table, request, items)
    if not given.keys() >= set(kind.item_columns):
        roles.refuse_further_item(contents)
    worker, flag = roles.worker_column(contents), roles.flag_column(contents)
    answers = [] if flag is None else [flag]
    if kind.rated and flag is None:
        answers = roles.rating_columns(contents, worker)
        refuse_words(contents, answers)
    contents = _answered(contents, answers)
    notes += [*said, *check_conditions(contents, [*answers, worker])]
    if len(answers) > 1:
        slots = [Slot(table.header[at] or str(at + 1), items, at) for at in answers]
        span = f"from {_name(table, answers[0])} to {_name(table, answers[-1])}"
        words += f", a column for each rater {span}"
        return Plan(table, slots, words, [*notes, *_unread(contents, answers)])
    if worker is None and not stem:
        worker, said = _unnamed_worker(contents, answers)
        notes += said
    slot = Slot(stem if worker is None else worker, items, answers[0] if answers else None)
    return Plan(table, [slot], words + _describe_rest(table, slot), notes, flag is not None)


def _plan_batch(contents: Contents, stem: str, notes: list[str]) -> Plan | None:
    """An MTurk batch with several numbered pairs in each row."""
    table = contents.table
    if not (sets := column_names.numbered_sets(table.header)):
        return None
    worker = roles.worker_column(contents)
    refuse_words(contents, [rating for *_, rating in sets])
    slots = [Slot(stem if worker is None else worker, (a, b), at) for a, b, at in sets]
    first = _describe_items(table, {"a": sets[0][0], "b": sets[0][1]})
    words = f"{len(sets)} pairs in each row, the first {first}{_describe_rest(table, slots[0])}"
    return Plan(table, slots, words, notes)


def _answered(contents: Contents, answers: Sequence[int]) -> Contents:
    """Without the rows of other events, such as fixation crosses, that name the items too."""
    if len(answers) != 1:
        return contents
    table, decode = contents.table, contents.request.decode
    filled = {cell for cell in contents.counts(answers[0]) if not is_gap(decode(cell))}
    kept = list(map(filled.__contains__, table.column(answers[0])))
    return contents if all(kept) else Contents(table.where(kept), contents.request, contents.items)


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


def _unnamed_worker(contents: Contents, answers: Sequence[int]) -> tuple[int | None, list[str]]:
    """A column with no name of its own is the rater's, if it alone can be. Else a note asks."""
    if not (possible := roles.possible_workers(contents, answers)):
        return None, _unread(contents, answers) if answers else []
    is_last_left = not contents.is_headed and len(contents.open) == len(answers) + 1
    if is_last_left or [contents.header[at] for at in possible] == [RESULT_LINE]:
        return possible[0], []
    remedy = " or ".join(option("worker-column", contents.label(at)) for at in possible[:2])
    return None, [f"No column is named like a rater's. If one is, name it, as with {remedy}."]


def _unread(contents: Contents, taken: Sequence[int | None]) -> list[str]:
    """A note of other columns that could be ratings."""
    used = set(taken)
    unread = [at for at in contents.open if at not in used and contents.could_be_ratings(at)]
    return [f"These columns of numbers were not read: {contents.listed(unread)}."] * bool(unread)


def _name(table: Table, at: int) -> str:
    return f"column {at + 1}" if table.name(at).isdecimal() else table.name(at)


def _describe_items(table: Table, items: Mapping[str, int]) -> str:
    if len(items) == 2:
        names = dict.fromkeys(_name(table, at) for at in items.values())
        return f"pair from {' and '.join(names)}"
    return ", ".join(f"{role} from {_name(table, at)}" for role, at in items.items())


def _describe_rest(table: Table, slot: Slot) -> str:
    rating = "" if slot.answer is None else f", rating from {_name(table, slot.answer)}"
    if isinstance(slot.worker, int):
        return f"{rating}, rater from {_name(table, slot.worker)}"
    return rating + ", a rater for each file" * bool(slot.worker)
