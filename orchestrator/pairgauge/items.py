"""The things that people compare."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pairgauge.text import escaped, mended

MIN_ITEMS = 3
MAX_ITEMS = 10_000
MEDIA_KINDS = ("image", "audio", "video")


@dataclass(frozen=True)
class Item:
    """`image`, `audio` and `video` hold an http(s) URL or the name of a local file."""

    id: str
    label: str = ""
    text: str = ""
    color: str = ""
    image: str = ""
    audio: str = ""
    video: str = ""
    fields: tuple[tuple[str, str], ...] = ()
    """A record's (name, value) pairs in the file's order, with those that are blank.

    They include the columns that gave `label` and `text`, and are shown in place of those two.
    """

    def __post_init__(self) -> None:
        # A ledger gives the fields back as lists, and may hold text that cannot be written out.
        links = [kind for kind in MEDIA_KINDS if is_url(getattr(self, kind))]
        settled = {
            "id": escaped(self.id),
            "fields": tuple((mended(name), mended(value)) for name, value in self.fields),
            **{part: mended(getattr(self, part)) for part in ("label", "text", *links)},
        }
        for part, value in settled.items():
            object.__setattr__(self, part, value)

    @property
    def full_text(self) -> str:
        """All the text that raters are given, without the names of fields."""
        parts = [value for _, value in self.fields] or dict.fromkeys([self.label, self.text])
        return ", ".join(filter(None, parts))

    @property
    def local_media(self) -> dict[str, str]:
        """The media that is a file, by kind."""
        sources = {kind: getattr(self, kind) for kind in MEDIA_KINDS}
        return {kind: source for kind, source in sources.items() if source and not is_url(source)}

    def relocated(self, address: Callable[[str], str]) -> "Item":
        """The item with each local file's name replaced by its `address`."""
        moved: dict[str, Any] = {kind: address(name) for kind, name in self.local_media.items()}
        return replace(self, **moved) if moved else self


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))
