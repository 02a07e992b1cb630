"""Searching the bytes of a folder for what must not be in it."""

from pathlib import Path


def traces(folder, *texts):
    """Each text that a file of the folder holds, with that file's name."""
    files = {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
    return {(text, path.name) for text in texts for path in files if text.encode() in files[path]}


def found(folder, *texts):
    return {text for text, _ in traces(folder, *texts)}
