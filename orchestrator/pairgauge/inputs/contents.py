"""What the columns of a table hold, as evidence for their roles."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from pairgauge.errors import InputError, suggestion
from pairgauge.inputs.cells import is_gap, number_or_nan, whole_number
from pairgauge.inputs.column_names import (
    is_bookkeeping,
    is_given,
    is_submitted,
    rating_rank,
    select,
)
from pairgauge.inputs.request import Request
from pairgauge.inputs.table import Table

_MOST_LISTED = 12


class NoColumnError(InputError):
    """The table has no column for a role, like the file of a session that was broken off."""

    def __init__(self, table: Table, problem: str) -> None:
        super().__init__(f"{table}{problem}")
        self.header = table.header


class Contents:
    """A headed table whose columns are each looked through once, and only when asked about."""

    def __init__(self, table: Table, request: Request, items: Sequence[int] = ()) -> None:
        self.table, self.request, self.items = table, request, items
        self.header = table.header
        self.is_headed = self.header != tuple(str(at + 1) for at in range(len(self.header)))
        self.counts = cache(self._counts)
        self._numbers = cache(self._read_numbers)
        self._repeats = cache(self._count_repeats)
        ignored = {at for name in request.layout.ignore for at in select(self.header, name)}
        self.open = [at for at in range(len(self.header)) if at not in ignored and at not in items]
        """The columns that have no role yet."""

    def named(self, wanted: str | int) -> list[int]:
        """The columns that the user means. Raises InputError if there are none."""
        if found := select(self.header, wanted):
            return found
        hint = suggestion(str(wanted), self.header) or f" It has {self.listed()}."
        raise NoColumnError(self.table, f" has no column {wanted!r}.{hint}")

    def listed(self, columns: Iterable[int] | None = None) -> str:
        """Names for a message. By default all, with the likely ones first."""

        def unlikeliness(at: int) -> tuple[bool, ...]:
            name = self.header[at]
            is_marked = is_given(name) or is_submitted(name) or rating_rank(name) is not None
            return not is_marked, is_bookkeeping(name), len(self.counts(at)) < 3

        columns = sorted(self.open, key=unlikeliness) if columns is None else list(columns)
        names = ", ".join(map(self.table.name, columns[:_MOST_LISTED]))
        return names + (f" and {len(columns) - _MOST_LISTED:,} more" * bool(columns[_MOST_LISTED:]))

    def label(self, at: int) -> str:
        """What names the column in an option."""
        name = self.header[at]
        return name if name and self.header.count(name) == 1 else str(at + 1)

    def is_numeric(self, at: int) -> bool:
        """By the majority, so that a mistyped rating is an error and hides no column."""
        return self._is_mostly(at, [not math.isnan(n) for n in self._numbers(at).values()])

    def is_on_scale(self, at: int) -> bool:
        scale = self.request.kind.scale
        return self._is_mostly(
            at, [scale.min <= n <= scale.max for n in self._numbers(at).values()]
        )

    def could_be_ratings(self, at: int) -> bool:
        return not is_bookkeeping(self.header[at]) and self.is_on_scale(at)

    def ids(self, at: int) -> set[str]:
        return set(map(whole_number, self.counts(at)))

    @cached_property
    def questions(self) -> list[tuple[str, ...]]:
        """Each row's items."""
        columns = map(self.table.column, self.items)
        return list(zip(*columns, strict=True)) if self.items else [()] * len(self.table.rows)

    @property
    def is_repeated(self) -> bool:
        """Whether questions come again, other than by a slip."""
        return 10 * self._repeats() > len(self.table.rows)

    def varies(self, at: int) -> bool:
        """Whether some question has two values in the column."""
        return self._repeats(at) < self._repeats()

    def tells_apart(self, at: int, worker: int | None = None) -> bool:
        """Whether its few values tell apart the repeats of questions, as raters' names do."""
        rows = len(self.table.rows)
        repeats = self._repeats(worker) if 2 * len(self.counts(at)) <= rows else 0
        return 10 * repeats > rows and 2 * self._repeats(worker, at) <= repeats

    def _count_repeats(self, *columns: int | None) -> int:
        rows = zip(self.questions, *map(self.table.column, columns), strict=True)
        return len(self.questions) - len(set(rows))

    def _counts(self, at: int) -> dict[str, int]:
        counts = Counter(self.table.column(at))
        return {cell: count for cell, count in counts.items() if cell}

    def _read_numbers(self, at: int) -> dict[str, float]:
        texts = {cell: self.request.decode(cell) for cell in self.counts(at)}
        return {cell: number_or_nan(text) for cell, text in texts.items() if not is_gap(text)}

    def _is_mostly(self, at: int, flags: list[bool]) -> bool:
        counts = [self.counts(at)[cell] for cell in self._numbers(at)]
        return 2 * sum(n for n, flag in zip(counts, flags, strict=True) if flag) > sum(counts)
