"""How a file of answers is laid out. Free of NumPy, so that `--help` and `status` are quick."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from pairgauge.errors import InputError
from pairgauge.settings import check_choice

Shape = Literal["long", "pair-columns", "rater-columns", "matrix"]
Ids = Literal["both", "top", "side", "none"]
Half = Literal["both", "upper", "lower"]
_FORMS = {"where": (r".+=.*", "COLUMN=VALUE"), "code": (r".+=\s*-?\d+(\.\d+)?", "TEXT=NUMBER")}


@dataclass(frozen=True)
class Layout:
    """How a file of answers is laid out. What is left out is inferred, if there is one reading."""

    shape: Shape | None = None
    """A row for each answer, a column for each pair or for each rater, or a matrix."""
    columns: Mapping[str, str | int] = field(default_factory=dict, hash=False)
    """By role, such as worker, a, b and rating: a column's name, or its position from 1."""
    header: int | None = None
    """The line of the header, or 0 if there is none."""
    pairs: str | None = None
    """How one text names both items, such as "* - {a} vs {b}"."""
    where: tuple[str, ...] = ()
    """Which rows to read, each as COLUMN=VALUE or COLUMN!=VALUE."""
    missing: tuple[str | float, ...] = ()
    """Answers that stand for no answer."""
    code: tuple[str, ...] = ()
    """The ratings that words stand for, each as TEXT=NUMBER."""
    ignore: tuple[str | int, ...] = ()
    """Columns to treat as absent."""
    ids: Ids | None = None
    """Where a matrix has its ids."""
    half: Half | None = None
    """Which half of a matrix to read."""
    diagonal: bool | None = None
    """Whether a triangle includes its diagonal."""
    sheet: str | int | None = None
    """The sheet of a workbook or the variable of a .mat file. With *, each match is read."""
    separator: str | None = None
    """The character between cells, or "tab" or "space"."""

    def __post_init__(self) -> None:
        for name, choices in (("shape", Shape), ("ids", Ids), ("half", Half)):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), get_args(choices))
        for name in ("where", "missing", "code", "ignore"):
            given = getattr(self, name)
            listed = [given] if isinstance(given, str | int | float) else given or ()
            object.__setattr__(self, name, tuple(map(str, listed)))
        named = {role: name for role, name in self.columns.items() if name is not None}
        object.__setattr__(self, "columns", named)
        for name, (pattern, form) in _FORMS.items():
            for text in getattr(self, name):
                if not re.fullmatch(pattern, text, re.DOTALL):
                    raise InputError(f"{name} is {text!r}; write it as {form}.")
        if self.pairs and not self.pairs.count("{a}") == self.pairs.count("{b}") == 1:
            raise InputError(f"pairs is {self.pairs!r}; it needs {{a}} and {{b}}, once each.")
        if len(self.delimiter) > 1 or self.delimiter in ('"', "\n", "\r"):
            raise InputError(f"separator is {self.separator!r}; give one character, tab or space.")
        if (self.header or 0) < 0:
            raise InputError(f"header is {self.header}; give its line, or 0 if there is none.")

    @property
    def says_matrix(self) -> bool:
        """Whether any key is given that only a matrix has."""
        return bool(self.shape == "matrix" or self.ids or self.half or self.diagonal is not None)

    @property
    def delimiter(self) -> str:
        """The separator as a character, or nothing if it is to be inferred."""
        return {"tab": "\t", "space": " "}.get(self.separator or "", self.separator or "")


def Columns(  # noqa: N802
    worker: str | None = None, a: str | None = None, b: str | None = None, rating: str | None = None
) -> dict[str, str]:
    """The `columns` of a table of ratings: the name of each role's column, where it is unusual."""
    names = {"worker": worker, "a": a, "b": b, "rating": rating}
    return {role: name for role, name in names.items() if name}


def option(name: str, value: object) -> str:
    """One key of a layout as it is typed on the command line."""
    is_prose = re.fullmatch(r"[\w =.-]*'[\w =.'-]*", str(value))
    text = f'"{value}"' if is_prose else shlex.quote(str(value))
    return f"--{name.replace('_', '-')}{'=' if text.startswith('-') else ' '}{text}"
