"""Where features came from, for messages."""

from collections.abc import Sequence
from dataclasses import dataclass

from pairgauge.errors import InputError


@dataclass(frozen=True)
class Origin:
    """A file, or the name of an argument."""

    name: str = "features"
    lines: Sequence[int] = ()
    """The line of each row. Without them, rows are counted from 1."""

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}" if self.lines else f"row {row + 1}"

    def error(self, problem: str, row: int | None = None) -> InputError:
        where = self.name if row is None else f"{self.name}, {self.place(row)}"
        return InputError(f"{where}: {problem}")
