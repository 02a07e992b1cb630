"""A picture's pixels as the rating page shows them."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps

from pairgauge.errors import InputError
from pairgauge.media.pictures import check_picture, strip_picture

BACKGROUND = "#f3f3f3"
"""What the rating page has behind a picture."""
_SIDE = 512


def as_shown(path: Path) -> Image.Image:
    """The first frame: upright, in sRGB, and whole on a square of the page's background."""
    try:
        content = path.read_bytes()
        check_picture(content)
        content = strip_picture(content)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    with Image.open(io.BytesIO(content)) as stored:
        stored.draft(None, (_SIDE, _SIDE))
        upright = _eight_bits(ImageOps.exif_transpose(stored))
        colours = _in_srgb(upright, stored.info.get("icc_profile"))
    shown = Image.new("RGB", upright.size, BACKGROUND)
    shown.paste(colours, mask=upright.convert("RGBA"))
    # Scaled first, since padding would round a very thin picture down to no pixels.
    width, height = (max(1, round(_SIDE * side / max(shown.size))) for side in shown.size)
    return ImageOps.pad(shown.resize((width, height)), (_SIDE, _SIDE), color=BACKGROUND)


def _eight_bits(picture: Image.Image) -> Image.Image:
    """Pillow would clip 16-bit greys at 255."""
    if not picture.mode.startswith("I"):
        return picture
    levels = np.asarray(picture)
    alpha = 255 * (levels != picture.info.get("transparency", -1))
    return Image.fromarray(np.dstack([levels >> 8, alpha]).astype(np.uint8))


def _in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    opaque = picture if picture.mode == "CMYK" else picture.convert("RGBA").convert("RGB")
    if profile:
        source = opaque.convert("L") if picture.mode in ("L", "LA") else opaque
        # Browsers also ignore a profile that is broken or does not suit the picture.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            opaque = (
                ImageCms.profileToProfile(source, io.BytesIO(profile), srgb, outputMode="RGB")
                or opaque
            )
    return opaque.convert("RGB")
