"""Whether the cells along the edges of a matrix are titles, ids or values."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from pairgauge.inputs.cells import is_gap, is_number, is_value, looks, number_or_nan, whole_number
from pairgauge.inputs.request import Request
from pairgauge.inputs.table import Cells, Table


@lru_cache(maxsize=1024)
def loosely(text: str) -> str:
    """Equal for an id and for what R makes of it in a header, such as `red.oak` or `X1`."""
    dotted = re.sub(r"\W", ".", whole_number(looks(text)).casefold())
    return re.sub(r"^(x(?=[\d._])|v(?=\d+$))", "", dotted)


def is_title(row: Cells) -> bool:
    is_comment = row[0].partition(" ")[0] == "#"
    has_words = not all(map(is_value, row[1:]))
    return is_comment or has_words or not (all(map(is_gap, row)) or any(map(is_number, row)))


def are_ids(cells: Sequence[str]) -> bool:
    """Different names, or different whole numbers."""
    is_named = not all(map(is_value, cells)) or all(whole_number(c).isdecimal() for c in cells)
    return is_named and all(cells) and len(set(cells)) == len(cells)


def are_likely_ids(cells: Sequence[str], request: Request) -> bool:
    """Names, known items, or numbers that are off the scale or in order."""
    numbers = list(map(number_or_nan, cells))
    return (
        not all(map(is_value, cells))
        or set(cells) <= set(request.item_ids or ())
        or max(numbers, default=0) > request.largest
        or (len(cells) > 1 and is_counting(cells))
        or (len(cells) > 3 and sorted(numbers) == list(range(1, len(cells) + 1)))
        or (len(cells) > 3 and all(a < b for a, b in pairwise(numbers)))
    )


def is_counting(cells: Sequence[str]) -> bool:
    """Such as 0, 1, 2 or V1, V2, V3."""
    numbers = [re.sub(r"^var", "", loosely(cell)) for cell in cells]
    return any(numbers == list(map(str, range(n, n + len(cells)))) for n in (0, 1))


def trimmed(row: Cells) -> Cells:
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]


def row_lengths(table: Table, start: int) -> list[int]:
    """How far each row reaches beyond the column `start`."""
    return [max(len(trimmed(row)) - start, 0) for row in table.rows]
