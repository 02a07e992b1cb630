"""Small pictures, as addresses that hold their own content."""

import base64
import io
from collections.abc import Callable, Sequence

from PIL import Image, ImageOps

from pairgauge.items import Item
from pairgauge.media import without_metadata

_FEW_ITEMS = 300
_LARGE, _SMALL = 112, 48


def data_url(image: Image.Image, kind: str) -> str:
    content = io.BytesIO()
    image.save(content, kind)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def thumbnails(items: Sequence[Item], read_media: Callable[[str], bytes | None]) -> dict[int, str]:
    """By position, for items with a local image. Remote ones would not show offline."""
    side = _LARGE if len(items) <= _FEW_ITEMS else _SMALL
    found = {}
    for position, item in enumerate(items):
        content = read_media(item.image) if "image" in item.local_media else None
        if content and (thumbnail := _thumbnail(without_metadata(item.image, content), side)):
            found[position] = thumbnail
    return found


def _thumbnail(content: bytes, side: int) -> str | None:
    try:
        with Image.open(io.BytesIO(content)) as image:
            image.thumbnail((side, side))
            return data_url(ImageOps.exif_transpose(image).convert("RGBA"), "webp")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None  # The item is shown by its name.
