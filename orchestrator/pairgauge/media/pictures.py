"""Checking pictures, and copying them without their metadata.

Saving a picture anew would change its pixels, so the parts that a browser draws from are copied
byte for byte. Like a browser, this goes by the content and not by the suffix.
"""

import io
import re
import struct
import zlib
from collections.abc import Callable, Iterator

from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from pairgauge.errors import InputError
from pairgauge.media.avif import strip_avif

MAX_MEGAPIXELS = 175
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP")
_MALFORMED = (OSError, SyntaxError, ValueError, LookupError, EOFError, RuntimeError, struct.error)

_EXIF = b"Exif\0\0"
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")
_START_OF_SCAN, _END_OF_IMAGE, _COMMENT = 0xDA, 0xD9, 0xFE
_APP0, _APP1, _APP2, _APP14, _APP15 = 0xE0, 0xE1, 0xE2, 0xEE, 0xEF
_PNG_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"acTL", b"fcTL", b"fdAT"}
_PNG_COLOURS = {b"gAMA", b"cHRM", b"sRGB", b"iCCP", b"sBIT", b"cICP", b"mDCV", b"cLLI"}
_WEBP_CHUNKS = {b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF", b"ICCP"}
_WEBP_HAS_EXIF, _WEBP_HAS_XMP = 0x08, 0x04
# The timing of a frame, the number of loops in its two spellings, and the colour profile.
_GIF_BLOCKS = (b"!\xf9", b"!\xff\x0bNETSCAPE2.0", b"!\xff\x0bANIMEXTS1.0", b"!\xff\x0bICCRGBG1012")


def check_picture(content: bytes) -> None:
    """Decode every frame."""
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as picture:
            picture.draft(None, (1, 1))  # All of a JPEG is still read, in a fraction of the time.
            # The further pictures in a camera's JPEG are previews, which are not served.
            for frame in [picture] if picture.format == "MPO" else ImageSequence.Iterator(picture):
                frame.load()
    except UnidentifiedImageError:
        raise InputError("is not a picture that browsers show. Save it as PNG or JPEG.") from None
    except Image.DecompressionBombError:
        raise InputError(f"has over {MAX_MEGAPIXELS} million pixels. Scale it down.") from None
    except _MALFORMED as error:
        raise _damaged(error) from None


def strip_picture(content: bytes) -> bytes:
    """Only the pixels, colours, animation and orientation."""
    try:
        strip = next(strip for start, strip in _STRIPPERS.items() if re.match(start, content))
        return strip(content)
    except (StopIteration, *_MALFORMED) as error:
        raise _damaged(error) from None


def _damaged(error: Exception) -> InputError:
    return InputError(f"is damaged or cut short ({error}). Replace it with a whole copy.")


def _orientation(exif: bytes) -> bytes:
    """EXIF that holds the orientation alone, or nothing if the picture is upright."""
    given, kept = Image.Exif(), Image.Exif()
    try:
        given.load(exif)
        orientation = given.get(ExifTags.Base.Orientation)
    except _MALFORMED:
        return b""  # Browsers ignore broken EXIF too.
    if not isinstance(orientation, int) or not 2 <= orientation <= 8:
        return b""
    kept[ExifTags.Base.Orientation] = orientation
    return kept.tobytes().removeprefix(_EXIF)


def _jpeg(content: bytes) -> bytes:
    parts, at = [content[:2]], 2
    while (found := _JPEG_MARKER.search(content, at)) and found[0][1] != _END_OF_IMAGE:
        marker, start = found[0][1], found.end()
        at = start + int.from_bytes(content[start : start + 2])
        if body := _jpeg_segment(marker, content[start + 2 : at]):
            parts += [found[0], (len(body) + 2).to_bytes(2), body]
        if marker == _START_OF_SCAN:
            following = _JPEG_MARKER.search(content, at)
            parts.append(content[at : following.start() if following else None])
    return b"".join([*parts, bytes([0xFF, _END_OF_IMAGE])])


def _jpeg_segment(marker: int, body: bytes) -> bytes:
    """What is kept of a segment."""
    if marker == _APP0 and body.startswith(b"JFIF\0"):
        return body[:12] + bytes(2)  # A thumbnail of 0 by 0.
    if marker == _APP1 and body.startswith(_EXIF) and (exif := _orientation(body)):
        return _EXIF + exif
    is_colour = (marker, body[:5]) in ((_APP2, b"ICC_P"), (_APP14, b"Adobe"))
    return body if is_colour or not (_APP0 <= marker <= _APP15 or marker == _COMMENT) else b""


def _png(content: bytes) -> bytes:
    parts, at, kind = [content[:8]], 8, b""
    while kind != b"IEND" and at + 8 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        chunk, at = content[at : at + size + 12], at + size + 12
        if kind in _PNG_PIXELS or kind in _PNG_COLOURS:
            parts.append(chunk)
        elif kind == b"eXIf" and (exif := _orientation(chunk[8:-4])):
            parts += [len(exif).to_bytes(4), kind, exif, zlib.crc32(kind + exif).to_bytes(4)]
    return b"".join(parts)


def _webp(content: bytes) -> bytes:
    chunks = [
        (kind, _orientation(body) if kind == b"EXIF" else body)
        for kind, body in _webp_chunks(content)
        if kind in _WEBP_CHUNKS or kind == b"EXIF"
    ]
    gone = _WEBP_HAS_XMP | (0 if dict(chunks).get(b"EXIF") else _WEBP_HAS_EXIF)
    parts = [b"WEBP"]
    for kind, body in chunks:
        if kind == b"VP8X":
            body = bytes([body[0] & ~gone]) + body[1:]
        if body:
            parts += [struct.pack("<4sI", kind, len(body)), body, bytes(len(body) % 2)]
    return b"".join([struct.pack("<4sI", b"RIFF", sum(map(len, parts))), *parts])


def _webp_chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    at, end = 12, min(len(content), 8 + int.from_bytes(content[4:8], "little"))
    while at + 8 <= end:
        kind, size = struct.unpack_from("<4sI", content, at)
        yield kind, content[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def _gif(content: bytes) -> bytes:
    def palette_size(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    at = 13 + palette_size(content[10])
    parts = [content[:at]]
    while content[at : at + 1] in (b",", b"!"):
        start, is_frame = at, content.startswith(b",", at)
        at += 11 + palette_size(content[at + 9]) if is_frame else 2
        while at < len(content) and content[at]:
            at += 1 + content[at]
        at += 1
        if is_frame or content.startswith(_GIF_BLOCKS, start):
            parts.append(content[start:at])
    return b"".join([*parts, b";"])


def _bmp(content: bytes) -> bytes:
    """A bitmap has no metadata, but anything may follow its pixels and its colour profile."""
    start, header = struct.unpack_from("<II", content, 10)
    layout = "<HHxxH" if header == 12 else "<iixxH"
    width, height, bits = struct.unpack_from(layout, content, 18)
    compression, packed = struct.unpack_from("<II", content, 30) if header >= 40 else (0, 0)
    end = start + (packed if compression in (1, 2) else (width * bits + 31) // 32 * 4 * abs(height))
    if header >= 124:
        end = max(end, 14 + sum(struct.unpack_from("<II", content, 126)))
    return struct.pack("<2sI4x", b"BM", min(end, len(content))) + content[10:end]


_STRIPPERS: dict[bytes, Callable[[bytes], bytes]] = {
    rb"\xff\xd8": _jpeg,
    rb"\x89PNG": _png,
    rb"GIF8": _gif,
    rb"(?s)RIFF....WEBP": _webp,
    rb"(?s)....ftyp": strip_avif,
    rb"BM": _bmp,
}
