"""Bringing the items of each choice into the order that tells what was chosen."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import PurePosixPath
from typing import NamedTuple

from pairgauge.errors import InputError
from pairgauge.inputs import roles
from pairgauge.inputs.cells import is_gap, listed, plain
from pairgauge.inputs.choice_columns import (
    CHOICE,
    SHOWN,
    as_shown,
    in_order,
    naming_choice,
    plain_kind,
    rivals,
)
from pairgauge.inputs.column_names import short_key
from pairgauge.inputs.contents import Contents, NoColumnError
from pairgauge.inputs.layout import option
from pairgauge.inputs.roster import no_item
from pairgauge.inputs.table import Cells

_FEWEST_ROWS = 30
_PANDAS_HEADER = ("0", "1", "2")
_STANDARD_ERRORS = 3


class Chosen(NamedTuple):
    """For each of a kind's roles, every row's item. A row with no choice has none."""

    cells: list[list[str]]
    read: Sequence[int]
    """The columns that they came from."""
    description: str
    notes: Sequence[str] = ()


def chosen_items(contents: Contents) -> Chosen:
    """As the layout says, or else as the header's names do."""
    kind, given = contents.request.kind, contents.request.layout.columns
    header = tuple(name * (at in contents.open) for at, name in enumerate(contents.header))
    named = {roles.one(contents, role): role for role in kind.item_columns if role in given}
    # A column that the user gave a role counts as if it alone were headed so.
    header = tuple(
        named.get(at, name * (short_key(name) not in named.values()))
        for at, name in enumerate(header)
    )
    ordered = list(named) if len(named) == kind.size else in_order(header, kind)
    filled = list(filter(contents.counts, contents.open))
    if len(filled) == kind.size and list(named.values()) == ["odd"]:
        ordered = [*named, *(at for at in filled if at not in named)]
    if ordered and len(ordered) == kind.size and not given.keys() & {SHOWN, CHOICE}:
        _refuse_intended(contents, header, ordered, ordered[kind.anchors])
        return _in_roles(contents, ordered)
    if filled == list(range(kind.size)) and not (contents.is_headed or given):
        return _by_custom(contents)
    shown = contents.named(given[SHOWN]) if SHOWN in given else as_shown(header, kind)
    choices = [roles.one(contents, CHOICE)] if CHOICE in given else naming_choice(header, kind)
    choices = list(filter(contents.counts, choices)) or choices[:1]
    if shown and len(shown) == kind.size and choices:
        if len(choices) > 1:
            raise roles.several(contents, CHOICE, choices)
        _refuse_intended(contents, header, shown, choices[0])
        return _as_shown(contents, shown, choices[0])
    other = plain_kind([header])
    raise NoColumnError(
        contents.table,
        f": cannot tell what was chosen, among {contents.listed()}. "
        + f"The names suggest --kind {other}. " * bool(other and not given)
        + f"If each item's column tells, add {_role_options(contents, ['NAME'] * kind.size)}. If "
        f"another column names the choice, add --shown-column {'ANCHOR' if kind.anchors else 'X'}"
        ",Y,Z --choice-column NAME. For ratings of pairs, give --scale and no --kind.",
    )


def _role_options(contents: Contents, names: Sequence[object]) -> str:
    return " ".join(map(option, (f"{r}-column" for r in contents.request.kind.item_columns), names))


def _refuse_intended(contents: Contents, header: Cells, shown: Sequence[int], at: int) -> None:
    """Files of experiments often hold the answer that was meant, beside what the rater did."""
    kind, table, given = contents.request.kind, contents.table, contents.request.layout.columns
    if given.keys() & {CHOICE, kind.item_columns[kind.anchors]}:
        return
    for rival in rivals(header, at):
        if len(contents.counts(rival)) > 1 and table.column(rival) != table.column(at):
            items = option("shown-column", ",".join(map(contents.label, shown)))
            raise InputError(
                f"{table}: {table.name(at)} may hold the intended answer, and {table.name(rival)} "
                f"what the rater did. If so, add {items} --choice-column NAME. If {table.name(at)} "
                f"is the rater's own choice, add {option('ignore', contents.label(rival))}."
            )


def _in_roles(contents: Contents, columns: Sequence[int]) -> Chosen:
    read, (columns, notes) = columns, _by_name(contents, columns)
    parts = zip(contents.request.kind.item_columns, columns, strict=True)
    words = ", ".join(f"{role} from {contents.table.title(at)}" for role, at in parts)
    cells = _blank_unanswered(contents, [contents.table.column(at) for at in columns])
    known = set(contents.request.item_ids or ())
    # The items of a folder are named without their suffixes.
    stems = {cell: PurePosixPath(cell).stem for cell in set().union(*cells) - known if known}
    stems = {cell: stem for cell, stem in stems.items() if stem in known}
    return Chosen(
        [list(map(stems.get, each, each)) for each in cells], [*read, *columns], words, notes
    )


def _blank_unanswered(
    contents: Contents, cells: list[list[str]], say_choice: bool = True
) -> list[list[str]]:
    """A trial that timed out has a gap as its choice. A gap among its other items is refused.

    A word such as `NA` is an item if it is listed, or if some rows choose it and others offer it.
    `missing` is about the columns that `say_choice`; in others, its 0 may be an item's id.
    """
    request, at = contents.request, contents.request.kind.anchors
    words = set().union(*cells).difference(request.item_ids or ())
    gaps = set(filter(is_gap, words))
    declared = {word for word in (words if say_choice else gaps) if request.coded(word) == ""}
    if not (gaps or declared):
        return cells
    rows = list(zip(*cells, strict=True))
    if request.item_ids is None:
        offered = {cell for row in rows if row[at] not in gaps for cell in row}
        gaps -= {row[at] for row in rows if row[at] and row.count(row[at]) == 1} & offered
    for number, row in enumerate(rows):
        if row[at] in gaps or not declared.isdisjoint(row):
            rows[number] = ("",) * len(row)
        elif found := gaps.intersection(row):
            raise contents.table.error(number, no_item(min(found)))
    return list(map(list, zip(*rows, strict=True)))


def _by_name(contents: Contents, columns: Sequence[int]) -> tuple[Sequence[int], list[str]]:
    """Salmon numbers its items, and gives each one's file name or text in a further column."""
    table, names = contents.table, [f"{short_key(contents.header[at])}filename" for at in columns]
    places = {short_key(contents.header[at]): at for at in contents.open}
    if contents.request.layout.columns.keys() - {"worker"} or set(names) - places.keys():
        return columns, []
    named = [places[name] for name in names]
    both = zip(map(table.column, columns), map(table.column, named), strict=True)
    pairs = {pair for numbers, texts in both for pair in zip(numbers, texts, strict=True)}
    pairs = {pair for pair in pairs if not is_gap(pair[0])}
    numbers, texts = {number for number, _ in pairs}, {text for _, text in pairs}
    if numbers <= set(contents.request.item_ids or ()):
        return columns, []
    if len(numbers) == len(texts - {""}) == len(pairs):
        return named, []
    return columns, ["The items go by their numbers, since the file names do not match one to one."]


def _by_custom(contents: Contents) -> Chosen:
    """Three bare columns: a triplet has its anchor first, and THINGS has the odd one last."""
    kind, table = contents.request.kind, contents.table
    order = [0, 1, 2] if kind.anchors else [2, 0, 1]
    same = _role_options(contents, [at + 1 for at in order])
    rows = list(zip(*map(table.column, range(3)), strict=True))
    ids = list(map(contents.ids, range(3)))
    is_narrow = len(rows) >= _FEWEST_ROWS and 2 * len(ids[2]) < len(ids[0] | ids[1])
    is_foreign = 2 * len(ids[2] & (ids[0] | ids[1])) < len(ids[2]) and len(rows) > len(ids[0])
    if is_narrow or is_foreign or 8 * sum(len(set(row)) < 3 for row in rows) > len(rows):
        raise InputError(
            f"{table}: the three columns do not seem to hold three different items. For ratings "
            f"of pairs, give --scale and no --kind. If they are choices, add {same}."
        )
    # The pair that is left over recurs most, because few pairs are alike.
    recurring = [
        sum(n * (n - 1) // 2 for n in Counter(frozenset((r[a], r[b])) for r in rows).values())
        for a, b in combinations(range(3), 2)
    ]
    odd = 2 - recurring.index(most := max(recurring))
    if not kind.anchors and most - recurring[0] > _STANDARD_ERRORS * most**0.5:
        likelier = _role_options(contents, [at + 1 for at in (odd, *({0, 1, 2} - {odd}))])
        raise InputError(
            f"{table} has no header, and its odd item seems to be in column {odd + 1}, where "
            f"THINGS has it last. Add {likelier}, or else {same}."
        )
    found = _in_roles(contents, order)
    if rows[0] == _PANDAS_HEADER and not any(set(row) & set(rows[0]) for row in rows[1:]):
        found = found._replace(cells=[["", *column[1:]] for column in found.cells])
    return found._replace(notes=[f"With no header, the roles were taken as usual: {same}."])


def _as_shown(contents: Contents, shown: Sequence[int], choice: int) -> Chosen:
    kind, table = contents.request.kind, contents.table
    places, how = _places(contents, shown[kind.anchors :], choice)
    taken = Counter(place for place in places if place is not None)
    if taken.total() >= _FEWEST_ROWS and len(taken) == 2 < len(kind.options):
        never = shown[({0, 1, 2} - taken.keys()).pop()]
        anchored = ",".join(map(contents.label, sorted(shown, key=lambda at: at != never)))
        raise InputError(
            f"{table}: the item in {table.title(never)} is never the odd one, so it may be the "
            f"anchor. Add --kind triplet {option('shown-column', anchored)}."
        )
    rows = zip(zip(*map(table.column, shown), strict=True), places, strict=True)
    ordered = [
        ("",) * kind.size if place is None else [row[at] for at in kind.options[place]]
        for row, place in rows
    ]
    words = f"items from {', '.join(map(table.title, shown))}, the "
    words += f"{'one most like the first' if kind.anchors else 'odd one'} "
    cells = list(map(list, zip(*ordered, strict=True)))
    cells = _blank_unanswered(contents, cells, say_choice=False)
    return Chosen(cells, [*shown, choice], f"{words}{how} {table.title(choice)}")


def _places(contents: Contents, options: Sequence[int], at: int) -> tuple[list[int | None], str]:
    """Which option each row chose, if any, and how the column says so."""
    table, request, cells = contents.table, contents.request, contents.table.column(at)
    offered = [{cell: plain(cell) for cell in set(table.column(each))} for each in options]
    texts = {cell: plain(cell) for cell in set(cells)}
    by_item: list[int | None] = [None] * len(cells)
    for place, (column, ids) in enumerate(zip(options, offered, strict=True)):
        for row, (cell, item) in enumerate(zip(cells, table.column(column), strict=True)):
            # Ids that differ only in case are different items.
            if cell and texts[cell] == ids[item] and (by_item[row] is None or cell == item):
                by_item[row] = place
    coded = {cell: code for cell in texts if (code := request.coded(cell)) is not None}
    said = {cell: coded.get(cell, text) for cell, text in texts.items()}
    said = {cell: text for cell, text in said.items() if not is_gap(text)}
    names = _place_names(contents, options, set(said.values()), bool(request.layout.code))
    is_item = [
        place is not None for cell, place in zip(cells, by_item, strict=True) if cell in said
    ]
    are_places = set(said.values()) <= names.keys()
    by_place = [names.get(said.get(cell, "")) for cell in cells]
    if all(is_item) and not (request.layout.code or (are_places and by_place != by_item)):
        return by_item, "named in"
    if are_places and (request.layout.code or not all(is_item)):
        return by_place, "by its place in"
    codes = " ".join(f"--code TEXT={place + 1}" for place in range(len(options)))
    remedy = f"If the column gives places, say which is which with {codes}."
    if all(is_item) or (
        2 * sum(is_item) <= len(is_item) and names.keys().isdisjoint(said.values())
    ):
        problem = f"cannot tell which option {listed(sorted(said))} in {table.title(at)} stand for"
        raise InputError(f"{table}: {problem}. {remedy}")
    found = by_item if 2 * sum(is_item) > len(is_item) else by_place
    row = next(row for row, cell in enumerate(cells) if cell in said and found[row] is None)
    raise table.error(
        row,
        f"{cells[row][:80]!r} in {table.title(at)} is none of the options in "
        f"{contents.listed(options)}. If it stands for no answer, add "
        f"{option('missing', cells[row][:80])}. {remedy} Otherwise check --kind.",
    )


def _place_names(
    contents: Contents, options: Sequence[int], said: set[str], is_coded: bool
) -> dict[str, int]:
    """By the options' own headings, or by number where the numbers show how they count."""
    names: dict[str, int] = {}
    count, digits = len(options), {text for text in said if text.isdecimal()}
    # With two options, 1 and 0 may as well say whether the first was chosen.
    first = 0 if "0" in digits and count > 2 and not is_coded else 1
    if is_coded or not first or (str(count) in digits and "0" not in digits):
        names = {str(first + place): place for place in range(count)}
    for place, at in enumerate(options):
        words = plain(contents.header[at]).replace("_", " ").split()
        own = {plain(contents.header[at]), short_key(contents.header[at]), *words}
        others = " ".join(plain(contents.header[each]) for each in options if each != at)
        own -= set(others.replace("_", " ").split())
        names |= dict.fromkeys((word for word in own if not word.isdecimal()), place)
    return names
