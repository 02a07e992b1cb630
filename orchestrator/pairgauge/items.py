"""The things that people compare."""

from dataclasses import dataclass

MIN_ITEMS = 3
MAX_ITEMS = 10_000
MEDIA_KINDS = ("image", "audio", "video")


@dataclass(frozen=True)
class Item:
    """Media fields hold an http(s) URL or the name of a local file."""

    id: str
    label: str = ""
    text: str = ""
    color: str = ""
    image: str = ""
    audio: str = ""
    video: str = ""

    @property
    def local_media(self) -> dict[str, str]:
        """The media fields that name a file, by kind."""
        sources = {kind: getattr(self, kind) for kind in MEDIA_KINDS}
        return {kind: source for kind, source in sources.items() if source and not is_url(source)}


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))
