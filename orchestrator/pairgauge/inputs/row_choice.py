"""Which rows of a table are answers to the one question that a study asks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, product

from pairgauge.inputs.cells import YES, column_key, listed, plain
from pairgauge.inputs.contents import Contents
from pairgauge.inputs.table import Table
from pairgauge.text import counted

# By a column's key, the cells that disown a row, and how a note puts it.
_DISOWNED = {
    "assignmentstatus": ({"rejected"}, "of rejected work"),
    "(is)?excluded?": (YES, "marked as excluded"),
    # A bare `attention_check` may say that the rater passed one.
    "(is)?practi[cs]e(trial)?|is(catch|attentioncheck)(trial)?": (YES, "of practice or checks"),
    "wascancelled": (YES, "marked as cancelled"),
    "responsetype": ({"survey preview", "survey test", "spam"}, "of previews, tests or spam"),
    "distributionchannel": ({"preview", "test"}, "of previews or tests"),
}


def left_out(table: Table, rows: Sequence[int], reason: str) -> list[str]:
    """A note of the rows, if there are any."""
    if not rows:
        return []
    return [
        f"Left out {counted(len(rows), 'row')} {reason}, first at line {table.lines[min(rows)]}."
    ]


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
        tests[name.removesuffix("!").strip(), name.endswith("!")].add(plain(value))
    for (name, is_negated), values in tests.items():
        at = contents.named(name)[0]
        wanted = {cell for cell in ("", *contents.counts(at)) if plain(cell) in values}
        # A misspelt value would silently keep the rows that it was meant to remove.
        marked = [(cell in wanted) == is_negated for cell in table.column(at)]
        if not wanted and table.rows:
            notes.append(
                f"No row has {table.name(at)} equal to {listed(sorted(values))}. "
                f"It holds {listed(list(contents.counts(at)))}."
            )
        table, said = without(table, marked, f"by their {table.name(at)}")
        notes += said
    keys = {at: column_key(table.header[at].removeprefix("annotations.")) for at in contents.open}
    for at, (name, (marks, reason)) in product(keys, _DISOWNED.items()):
        if re.fullmatch(name, keys[at]):
            cells = [cell.casefold() for cell in table.column(at)]
            if table.header[at].lower() == "assignmentstatus":
                # In some batch files the first columns have slipped from under their names.
                rows = zip(cells, table.rows, strict=True)
                cells = [cell or "rejected" * ("Rejected" in row) for cell, row in rows]
            table, said = without(table, [cell in marks for cell in cells], reason)
            notes += said
    return table, notes
