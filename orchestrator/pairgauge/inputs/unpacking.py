"""Answers that a tool has wrapped: JSON in a cell, a column for each option, lists in cells."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from pairgauge.inputs.cells import column_key, is_number
from pairgauge.inputs.column_names import UNUSUAL, Rank, is_submitted, rating_rank, twins
from pairgauge.inputs.formats import as_text, refuse_sparse
from pairgauge.inputs.table import Table

_DEEPEST = 6
_LONGEST_TUPLE = 3
_JSON = re.compile(r'\{\s*["}]|\[\s*[-\d"\'{\]]').match
_OPTION = re.compile(r"(.*?)[._ ]*((?<![^\W_])-?\d+|(?<!\d)\d+)\D*|(.+)\.(.+)")
_TICKS = frozenset({"true", "false", ""})


def unpack(table: Table) -> Table:
    """The table with a column for each field of its JSON, and one for each set of options."""
    for _ in range(_DEEPEST):
        texts = set(chain.from_iterable(table.rows))
        parsed = {text: _parse(text) for text in filter(_JSON, texts)}
        if (opened := _open_json(table, parsed) if parsed else None) is None:
            break
        table = opened
    has_ticks = not texts.isdisjoint(("true", "True", "TRUE"))
    return _fold_options(table) if has_ticks else table


def _parse(text: str) -> Any:
    """The text itself if it is not JSON. PsychoPy writes a list of keys as Python does."""
    try:
        value = json.loads(
            text.replace("'", '"') if text.startswith("['") else text,
            parse_float=str,
            parse_int=str,
        )
    except (ValueError, RecursionError):
        return text
    if value and isinstance(value, list) and all(_has(entry, "from_name") for entry in value):
        return {str(entry["from_name"]): entry.get("value") for entry in value}  # Label Studio.
    return value


def _has(value: Any, key: str) -> bool:
    return isinstance(value, dict) and key in value


def _open_json(table: Table, parsed: Mapping[str, Any]) -> Table | None:
    """One level of nesting is opened. None if nothing is left to open."""
    packed = {
        at: [parsed.get(cell, cell) for cell in table.column(at)]
        for at in range(len(table.header))
        if not parsed.keys().isdisjoint(table.column(at))
    }
    spread = _trials(table, packed)
    if spread is not None:
        lists = [value if _record_count(value) else [value] for value in packed[spread]]
        counts = list(map(len, lists))
        table = table.repeated(counts)
        packed = {at: list(chain(*map(repeat, each, counts))) for at, each in packed.items()}
        packed[spread] = list(chain.from_iterable(lists))
    columns = []
    is_opened = False
    items = {at for rank, pair in twins(table.header) if rank < UNUSUAL for at in pair}
    for at, name in enumerate(table.header):
        values = packed.get(at, [])
        # An id such as `[0, 1]` stays as it is typed, and a histogram is one answer.
        is_whole = at in items or column_key(name) == "histogram"
        fields = [None if is_whole and isinstance(v, list) else _fields(v) for v in values]
        if column_key(name) == "answertaskanswers":
            name = "Answer"
            for row, value in enumerate(values or table.column(at)):
                if isinstance(value, str) and value:
                    raise table.error(row, 'Answer.taskAnswers is not JSON such as [{"q": 4}].')
        if all(entry is None for entry in fields):
            columns.append((name, table.column(at)))
            continue
        is_opened = True
        rows = [{"": values[row]} if entry is None else entry for row, entry in enumerate(fields)]
        keys = dict.fromkeys(chain.from_iterable(rows))
        refuse_sparse(str(table), len(rows) * len(keys), sum(map(len, rows)))
        for key in keys:
            cells = [as_text(entry.get(key)).strip() for entry in rows]
            columns.append((f"{name}.{key}" if key else name, cells))
    return table.with_columns(columns) if is_opened else None


def _trials(table: Table, packed: Mapping[int, list[Any]]) -> int | None:
    """The column whose lists become rows: a task's annotations, or a session's trials.

    Other lists, such as a model's predictions or the path of a mouse, would repeat each answer.
    """
    header = table.header
    if "annotations" in header:
        return header.index("annotations") if header.index("annotations") in packed else None
    for at, name in enumerate(header):
        is_answer = name.startswith("annotations.") or rating_rank(name) in (Rank.SURE, Rank.ANSWER)
        if is_answer and any(isinstance(v, str) and v for v in packed.get(at) or table.column(at)):
            return None
    counts = {at: sum(map(_record_count, values)) for at, values in packed.items()}
    return max(filter(counts.__getitem__, counts), key=counts.__getitem__, default=None)


def _record_count(value: Any) -> int:
    is_records = isinstance(value, list) and all(isinstance(entry, dict) for entry in value)
    return len(value) if is_records else 0


def _fields(value: Any) -> Mapping[str, Any] | None:
    """The parts of a value by name, where "" is the value itself. None if it is to stay whole."""
    if isinstance(value, dict):
        return {"": value["label"]} if list(value) == ["label"] else value
    if isinstance(value, list) and len(value) <= 1:
        return {"": value[0] if value else ""}
    if isinstance(value, list) and len(value) <= _LONGEST_TUPLE and not _record_count(value):
        return {str(number): entry for number, entry in enumerate(value, 1)}
    return None


def _fold_options(table: Table) -> Table:
    """Radio buttons come as a true-or-false column for each option, such as `q.1` and `q.2`."""
    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for at, name in enumerate(table.header):
        parts = _OPTION.fullmatch(name)
        cells = set(map(str.lower, set(table.column(at)))) if parts else set()
        if parts and cells <= _TICKS and any(cells) and (parts[2] or is_submitted(name)):
            stem = parts[1] or parts[3] or "rating"
            groups["Answer.option" if stem == "Answer" else stem][at] = parts[2] or parts[4]
    groups = {name: options for name, options in groups.items() if len(options) > 1}
    folded = {at for options in groups.values() for at in options}
    kept = [(name, table.column(at)) for at, name in enumerate(table.header) if at not in folded]
    for name, options in groups.items():
        ticks = [
            [text * (c.lower() == "true") for c in table.column(at)] for at, text in options.items()
        ]
        # Other rows may have given the same field as a plain value.
        ticks += [cells for other, cells in kept if other == name]
        chosen = [" and ".join(filter(None, row)) for row in zip(*ticks, strict=True)]
        kept = [*(column for column in kept if column[0] != name), (name, chosen)]
    return table.with_columns(kept) if groups else table


def spread_lists(table: Table, items: Sequence[int]) -> Table:
    """A row for each question, where a row lists its questions' items and ratings in cells."""
    for mark in ",|;":
        if table.column(items[0])[0].count(mark) + 1 < _LONGEST_TUPLE:
            continue
        counts = [cell.count(mark) + 1 for cell in table.column(items[0])]
        lists = {
            at: [part.strip(" []\"'") for part in mark.join(table.column(at)).split(mark)]
            for at in range(len(table.header))
            if [cell.count(mark) + 1 for cell in table.column(at)] == counts
        }
        others = chain.from_iterable(lists[at] for at in lists.keys() - items)
        if lists.keys() >= set(items) and any(map(is_number, others)):
            table = table.repeated(counts)
            columns = enumerate(table.header)
            return table.with_columns([(n, lists.get(at) or table.column(at)) for at, n in columns])
    return table
