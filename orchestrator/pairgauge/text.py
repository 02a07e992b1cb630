"""Keeping users' text safe for a database, a file, XML and a spreadsheet, and counting in words."""

import re

from pairgauge.errors import InputError

# UTF-8 has no surrogates, and PostgreSQL no NUL.
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"'*(?![-+]?\d+(\.\d+)?\Z)[-=+@\t\r]")
_CONTEXT = 20


def check_text(what: str, text: str) -> None:
    """Refuse text that could not be shown, stored and exported as it is."""
    if found := NOT_XML.search(text):
        problem = "a control character"
        if "\ud800" <= found[0] <= "\udfff":
            problem = "half of a character, as when an emoji is cut or a name is not in UTF-8"
        around = text[max(found.start() - _CONTEXT, 0) : found.end() + _CONTEXT]
        raise InputError(
            f"{what} has U+{ord(found[0]):04X} in {around!r}. That is {problem}. Remove it."
        )


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def mended(text: str) -> str:
    """With the replacement character for each that cannot be stored."""
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def escaped(text: str) -> str:
    """With an escape for each character that cannot be stored, so that ids stay distinct."""
    return _UNSTORABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
