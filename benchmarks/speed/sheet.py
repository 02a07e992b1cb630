"""Markdown tables that fill cell by cell. A job that fails is marked, and the others go on."""

import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchmarks.speed.processes import Cost, duration

BASELINES = "Job"


@dataclass
class Sheet:
    cpu: bool = False
    """Whether cells show CPU time where it is known, in place of the clock's."""
    failed: list[str] = field(default_factory=list)
    _tables: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    _began: float = field(default_factory=time.perf_counter)

    def put(self, table: str, row: str, column: str, cell: Cost | str) -> None:
        """A table is known by the heading of its first column."""
        text = detail = str(cell)
        if isinstance(cell, Cost) and cell.cpu_seconds is not None:
            detail += f", {duration(cell.cpu_seconds)} of CPU"
            text = str(Cost(cell.cpu_seconds, cell.megabytes)) if self.cpu else text
        self._tables.setdefault(table, {}).setdefault(row, {})[column] = text
        clock = time.perf_counter() - self._began
        print(f"{clock:5.0f} s  {column}: {row}: {detail}", file=sys.stderr, flush=True)

    def against(self, job: str, ours: str, baseline: str = "") -> None:
        self.put(BASELINES, job, "pairgauge", ours)
        self.put(BASELINES, job, "Baseline", baseline)

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception:
            traceback.print_exc()
            self.failed.append(name)

    def markdown(self) -> str:
        tables = []
        for title, rows in self._tables.items():
            columns = list(dict.fromkeys(column for row in rows.values() for column in row))
            body = ([name, *(row.get(c, "") for c in columns)] for name, row in rows.items())
            lines = [f"| {' | '.join(cells)} |" for cells in ([title, *columns], *body)]
            lines.insert(1, "|---" * (1 + len(columns)) + "|")
            tables.append("\n".join(lines))
        return "\n\n".join(tables)


@dataclass(frozen=True)
class Column:
    """One size of study, in every table."""

    sheet: Sheet
    name: str

    def add(self, table: str, row: str, job: Callable[[], Cost]) -> None:
        cell: Cost | str = "failed"
        with self.sheet.attempt(f"{row}, {self.name}"):
            cell = job()
        self.sheet.put(table, row, self.name, cell)
