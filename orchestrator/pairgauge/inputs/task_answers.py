"""MTurk's `Answer.taskAnswers` column, which holds all the fields of a form as JSON."""

import json
from dataclasses import replace

from pairgauge.inputs.table import Table, find_column


def unpack_task_answers(table: Table) -> Table:
    """The table with an `Answer.` column for each field, as other batch files have."""
    packed = find_column(table.header, ["answertaskanswers"])
    if packed is None:
        return table
    forms = [_fields(table, row, cell) for row, cell in enumerate(table.column(packed))]
    names = list(dict.fromkeys(name for form in forms for name in form))
    kept = [at for at in range(len(table.header)) if at != packed]
    columns = [*map(table.column, kept), *([form.get(n, "") for form in forms] for n in names)]
    header = (*(table.header[at] for at in kept), *(f"Answer.{name}" for name in names))
    return replace(table, header=header, rows=list(zip(*columns, strict=True)))


def _fields(table: Table, row: int, cell: str) -> dict[str, str]:
    try:
        forms = json.loads(cell or "[]", parse_float=str, parse_int=str)
        return {name: _text(value) for form in forms for name, value in form.items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        example = '[{"rating": 4}]'
        raise table.error(row, f"Answer.taskAnswers is not JSON such as {example}.") from None


def _text(value: object) -> str:
    """Radio buttons come as {option: chosen}, and a classifier as {"label": option}."""
    if isinstance(value, dict):
        chosen = (option for option, is_chosen in value.items() if is_chosen is True)
        value = value.get("label") or " ".join(chosen)
    return "" if value is None else str(value).strip()
