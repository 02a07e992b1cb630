"""Failures that the command line reports in a sentence, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class PairgaugeError(Exception):
    """Something went wrong, and the message says what to do about it."""


class InputError(PairgaugeError, ValueError):
    """A file, setting or argument that the user can correct."""


@contextmanager
def if_damaged(message: str) -> Iterator[None]:
    """Around a library's reading of a file, which damage makes fail with errors of any type."""
    try:
        yield
    except (PairgaugeError, MemoryError, FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except Exception as error:
        raise InputError(message) from error


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest known word, or nothing if none is near."""
    nearest = get_close_matches(word, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
