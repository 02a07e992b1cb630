"""What the text of one cell means: a column's name, a number or a gap."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from pairgauge.text import escaped

GAPS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\N{EN DASH}", "?", "."})
YES = frozenset({"true", "yes", "y", "1", "1.0", "x"})
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
# A short cut for the millions of different numbers that a matrix can hold.
_SURELY_POINT = re.compile(r"-?\d{1,15}\.\d{4,}").fullmatch
_WHOLE = re.compile(r"-?(0|[1-9]\d{0,14})\.0+|-?\d\.\d{6,}e\+(0\d|1[0-4])")
_SWAP_MARKS = str.maketrans(",.", ".,")
_TIDY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": "", "\u202f": ""})


def column_key(name: str) -> str:
    """A column's name without its case, spacing, punctuation or a remark in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.casefold())


def looks(text: str) -> str:
    """Equal for texts that differ only in how their accents and spaces are encoded."""
    return " ".join(unicodedata.normalize("NFC", escaped(text)).split())


def whole_number(text: str) -> str:
    """`2` for the ways in which programs write it as a float. Any other text stays as it is."""
    return str(int(float(text))) if _WHOLE.fullmatch(text) and float(text).is_integer() else text


def plain(text: str) -> str:
    """Equal for a cell and for the ways in which a user may type it in an option."""
    return whole_number(looks(text).casefold())


def listed(texts: Sequence[str], most: int = 8) -> str:
    """Cells as a message shows them."""
    return ", ".join(repr(text[:40]) for text in texts[:most]) + ", ..." * bool(texts[most:])


def is_gap(text: str) -> bool:
    return text.casefold() in GAPS


def is_number(text: str) -> bool:
    return _readings(text) != (None, None)


def is_value(text: str) -> bool:
    return is_gap(text) or is_number(text)


def number_or_nan(text: str) -> float:
    """A rough reading, for telling what a column holds."""
    return min((each for each in _readings(text) if each is not None), key=abs, default=math.nan)


class NumberError(ValueError):
    """A cell's text cannot be read as a number."""

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(f"{text[:40]!r} {problem}")
        self.text = text


def parse_numbers(texts: Iterable[str], largest: float = math.inf) -> dict[str, float]:
    """The value of each text, NaN for a gap.

    `1,250` is read as the other texts are written, or else in the one way that is within `largest`.
    """
    values: dict[str, float] = {}
    undecided: dict[str, tuple[float, float]] = {}
    decimal_point = decimal_comma = False
    for text in dict.fromkeys(texts):
        if _SURELY_POINT(text):
            values[text], decimal_point = float(text), True
            continue
        by_point, by_comma = _readings(text)
        if by_point is not None and by_comma is not None and by_point != by_comma:
            undecided[text] = by_point, by_comma
        elif by_point is not None:
            values[text] = by_point
            decimal_point |= by_comma is None
        elif by_comma is not None:
            values[text] = by_comma
            decimal_comma = True
        elif is_gap(text):
            values[text] = math.nan
        else:
            raise NumberError(text, "is not a number. Correct it, or leave the cell empty.")
    for text, (by_point, by_comma) in undecided.items():
        if abs(by_point) > largest or abs(by_comma) > largest:
            values[text] = min(by_point, by_comma, key=abs)
        elif decimal_comma != decimal_point:
            values[text] = by_comma if decimal_comma else by_point
        elif "." in text and not decimal_comma:
            values[text] = by_point
        else:
            raise NumberError(
                text, f"could mean {by_point:g} or {by_comma:g}. Write it in one of those ways."
            )
    return values


def _readings(text: str) -> tuple[float | None, float | None]:
    """The value if the decimal mark is a point, and the value if it is a comma."""
    if not text.isascii():
        text = text.translate(_TIDY)
    return _with_point(text), _with_point(text.translate(_SWAP_MARKS))


def _with_point(text: str) -> float | None:
    if _PLAIN.fullmatch(text) or _GROUPED.fullmatch(text):
        value = float(text.replace(",", ""))
        return value if math.isfinite(value) else None
    return None
