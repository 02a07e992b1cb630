"""Telling whether a stored fit was made by this very code."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_digest() -> str:
    """A snapshot means something only to the code that made it, whatever its version is called."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
