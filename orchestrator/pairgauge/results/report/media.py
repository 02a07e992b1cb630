"""The items' pictures, sounds and clips, as addresses that hold their own content."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import TypedDict

import numpy as np
from PIL import Image, ImageOps

from pairgauge.items import MEDIA_KINDS, Item, is_url
from pairgauge.media import media_type, without_metadata

PIXELS = 20_000_000
"""For all of a report's pictures together."""
SHORTEST_SIDE, LONGEST_SIDE = 64, 900
CLIP_BYTES = 40_000_000
"""For all of a report's sounds and clips together."""
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)

ReadMedia = Callable[[str], bytes | None]


class Medium(TypedDict):
    """With no `source`, it is one that the page cannot hold."""

    kind: str
    source: str | None


def data_url(content: bytes, mime_type: str) -> str:
    return f"data:{mime_type};base64,{base64.b64encode(content).decode()}"


def picture_url(image: Image.Image, kind: str, **options: object) -> str:
    content = io.BytesIO()
    image.save(content, kind, **options)
    return data_url(content.getvalue(), f"image/{kind}")


def embedded(items: Sequence[Item], read_media: ReadMedia) -> list[list[Medium]]:
    """Each item's media. A remote one stays a link, unless its query may hold a secret."""
    pictures = sum("image" in item.local_media for item in items)
    side = int(np.clip((PIXELS / max(pictures, 1)) ** 0.5, SHORTEST_SIDE, LONGEST_SIDE))
    room = CLIP_BYTES

    def source(kind: str, name: str) -> str | None:
        nonlocal room
        if is_url(name):
            return None if "?" in name or "@" in name.split("/")[2] else name
        if not (content := read_media(name)):
            return None
        if kind == "image":
            return _scaled(without_metadata(name, content), side)
        if len(content) > room or not (content := without_metadata(name, content)):
            return None
        room -= len(content)
        return data_url(content, media_type(name))

    return [
        [
            Medium(kind=kind, source=source(kind, name))
            for kind in MEDIA_KINDS
            if (name := getattr(item, kind))
        ]
        for item in items
    ]


def _scaled(content: bytes, side: int) -> str | None:
    try:
        with Image.open(io.BytesIO(content)) as opened:
            opened.draft(None, (side, side))
            image = ImageOps.exif_transpose(opened)
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
        if image.mode.startswith("I"):  # Converting 16 bits to 8 would clip them, not scale them.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image.thumbnail((side, side))
        return picture_url(image, "webp", method=1, icc_profile=profile)
    except _UNREADABLE:
        return None
