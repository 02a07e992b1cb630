"""Removing an AVIF's metadata. The file is full of offsets, so parts are zeroed where they lie."""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

# Each box that holds others, and the bytes that come before the first of them.
_CONTAINERS = {b"meta": 4, b"iprp": 0, b"ipco": 0, b"moov": 0, b"trak": 0, b"mdia": 0}
_TOP_LEVEL = (b"ftyp", b"meta", b"moov", b"mdat")
_METADATA = (b"udta", b"uuid", b"xml ", b"free", b"skip", b"udes", b"altt", b"crtt", b"mdft")
_DATED = (b"mvhd", b"tkhd", b"mdhd")
_PICTURES = (b"av01", b"grid", b"iovl", b"iden", b"tmap", b"sato")


class _Box(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int


def strip_avif(content: bytes) -> bytes:
    """Without EXIF, XMP, thumbnails, descriptions, dates and trailing data."""
    top = list(_boxes(content, 0, len(content)))
    data = bytearray(content[: max(box.end for box in top if box.kind in _TOP_LEVEL)])
    _clear_boxes(data, [box for box in top if box.end <= len(data)], is_top=True)
    return bytes(data)


def _boxes(data: bytes | bytearray, start: int, end: int) -> Iterator[_Box]:
    while start + 8 <= end:
        size, kind = struct.unpack_from(">I4s", data, start)
        body = start + 8
        if size == 1:
            size, body = int.from_bytes(data[body : body + 8]), body + 8
        stop = min(start + size, end) if size else end
        if stop < body:
            return
        yield _Box(kind, start, body, stop)
        start = stop


def _zero(data: bytearray, start: int, end: int) -> None:
    data[start:end] = bytes(len(data[start:end]))


def _clear_boxes(data: bytearray, boxes: list[_Box], is_top: bool = False) -> None:
    for box in boxes:
        if box.kind in _METADATA or (is_top and box.kind not in _TOP_LEVEL):
            data[box.start + 4 : box.start + 8] = b"free"
            _zero(data, box.body, box.end)
        elif box.kind in _DATED:
            _zero(data, box.body + 4, box.body + (20 if data[box.body] else 12))
        elif box.kind in _CONTAINERS:
            inner = list(_boxes(data, box.body + _CONTAINERS[box.kind], box.end))
            if box.kind == b"meta":
                _clear_items(data, {child.kind: child for child in inner})
            _clear_boxes(data, inner)


def _clear_items(data: bytearray, boxes: dict[bytes, _Box]) -> None:
    """Items that are no part of the picture lose their content, and get a type that none reads."""
    if b"iinf" not in boxes:
        return
    thumbnails = _thumbnails(data, boxes[b"iref"]) if b"iref" in boxes else set()
    extents, listing = _extents(data, boxes), boxes[b"iinf"]
    for entry in _boxes(data, listing.body + (8 if data[listing.body] else 6), listing.end):
        id_end = entry.body + (8 if data[entry.body] == 3 else 6)
        item, kind = int.from_bytes(data[entry.body + 4 : id_end]), slice(id_end + 2, id_end + 6)
        _zero(data, kind.stop, entry.end)  # Its name.
        if data[kind] not in _PICTURES or item in thumbnails:
            data[kind] = b"none"
            for start, end in extents.get(item, ()):
                _zero(data, start, end)


def _thumbnails(data: bytearray, references: _Box) -> set[int]:
    width = 4 if data[references.body] else 2
    return {
        int.from_bytes(data[box.body : box.body + width])
        for box in _boxes(data, references.body + 4, references.end)
        if box.kind == b"thmb"
    }


def _extents(data: bytearray, boxes: dict[bytes, _Box]) -> dict[int, list[tuple[int, int]]]:
    """Where in the file each item's content lies, from the item location box."""
    stream = io.BytesIO(data[boxes[b"iloc"].body : boxes[b"iloc"].end])

    def read(size: int) -> int:
        if len(digits := stream.read(size)) < size:
            raise EOFError("the list of items is incomplete")
        return int.from_bytes(digits)

    version = read(4) >> 24
    offset_size, length_size = divmod(read(1), 16)
    base_size, index_size = divmod(read(1), 16)
    id_size = 4 if version == 2 else 2
    found: dict[int, list[tuple[int, int]]] = {}
    for _ in range(read(id_size)):
        extents = found.setdefault(read(id_size), [])
        origin = boxes[b"idat"].body if version and read(2) == 1 else 0
        read(2)  # The data reference.
        origin += read(base_size)
        for _ in range(read(2)):
            read(index_size if version else 0)
            start = origin + read(offset_size)
            extents.append((start, start + read(length_size)))
    return found
