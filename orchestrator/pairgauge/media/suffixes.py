"""What a file's name says about it."""

from pairgauge.items import is_url

# Python's own table lacks several of these, and differs from one machine to the next.
MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".mp3": "audio/mpeg",
    ".wav": "audio/wav",
    ".ogg": "audio/ogg",
    ".oga": "audio/ogg",
    ".opus": "audio/ogg",
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".aac": "audio/aac",
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/mp4",  # It is served in that container.
    ".webm": "video/webm",
    ".ogv": "video/ogg",
}
UNPLAYABLE = {
    *(".tif", ".tiff", ".heic", ".heif", ".psd", ".aif", ".aiff", ".wma", ".amr", ".mid"),
    *(".ogv", ".avi", ".wmv", ".flv", ".mkv", ".mpg", ".mpeg", ".3gp"),
}
"""Formats that some current browser lacks. A stored campaign may still have .ogv files."""
_SOUND_OR_VIDEO = (".mp4", ".m4v", ".mov", ".webm")


def suffix(source: str) -> str:
    """Of a file's name or a URL, in lower case."""
    name = source.partition("?")[0].partition("#")[0] if is_url(source) else source
    return "".join(name.lower().rpartition(".")[1:])


def media_type(name: str) -> str:
    """The Content-Type to serve a file with."""
    return MEDIA_TYPES.get(suffix(name), "application/octet-stream")


def media_kind(source: str) -> str | None:
    """`image`, `audio` or `video`, if the suffix is a known one."""
    return MEDIA_TYPES.get(suffix(source), "").partition("/")[0] or None


def can_hold(source: str, kind: str) -> bool:
    """Whether a file with this suffix can be media of this kind."""
    return media_kind(source) == kind or (kind == "audio" and suffix(source) in _SOUND_OR_VIDEO)


def known_suffixes(kind: str = "") -> str:
    """Those of one kind or of all, listed for a message."""
    return ", ".join(
        ending
        for ending in MEDIA_TYPES
        if (not kind or can_hold(ending, kind)) and ending not in UNPLAYABLE
    )
