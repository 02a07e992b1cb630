"""Pictures, sound and video. The decoders are large, so they are imported when first needed."""

import hashlib
from contextlib import suppress

from pairgauge.errors import InputError
from pairgauge.media.suffixes import media_kind, media_type

__all__ = ["checked_digest", "media_kind", "media_type", "without_metadata"]


def without_metadata(name: str, content: bytes) -> bytes:
    """The file as raters get it: what they see and hear is unchanged, and all else is gone.

    Content that cannot be read gives no bytes, since there is no telling what it holds.
    """
    with suppress(InputError):
        return _stripped(name, content)
    return b""


def checked_digest(name: str, content: bytes) -> str:
    """Equal for files that differ only in metadata. Refuses one that browsers cannot show."""
    if media_kind(name) == "image":
        from pairgauge.media.pictures import check_picture

        check_picture(content)
    else:
        from pairgauge.media.clips import check_clip

        check_clip(name, content)
    return hashlib.sha256(_stripped(name, content)).hexdigest()


def _stripped(name: str, content: bytes) -> bytes:
    if media_kind(name) == "image":
        from pairgauge.media.pictures import strip_picture

        return strip_picture(content)
    from pairgauge.media.clips import strip_clip

    return strip_clip(name, content)
