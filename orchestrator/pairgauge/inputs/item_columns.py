"""Which columns of an items file mean what, and which of them raters see."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os.path import exists
from pathlib import Path

from pairgauge.errors import InputError
from pairgauge.inputs.cells import column_key
from pairgauge.inputs.table import Table, find_column
from pairgauge.items import MEDIA_KINDS, is_url
from pairgauge.media import media_kind

HEX_COLOUR = re.compile(r"#([0-9a-f]{3}|[0-9a-f]{6})", re.IGNORECASE)
# In the order in which a column stands in for a missing id.
_PARTS = {
    "id": (
        "id",
        "itemid",
        "stimulusid",
        "recordid",
        "item",
        "items",
        "stimulus",
        "stimuli",
        "ids",
        "stim",
        "stimid",
    ),
    "label": ("label", "name", "title", "word", "labels", "names", "words", "itemname"),
    "image": ("image", "imageurl", "imagefile", "imagepath", "img", "picture", "photo"),
    "audio": ("audio", "audiourl", "audiofile", "audiopath", "sound"),
    "video": ("video", "videourl", "videofile", "videopath"),
    "media": ("media", "file", "filename", "path", "url"),
    "color": ("color", "colour", "hex"),
    "text": ("text", "description", "sentence"),
}
_MEDIA_PARTS = (*MEDIA_KINDS, "media")
KNOWN_COLUMNS = {name for names in _PARTS.values() for name in names}
_HIDDEN = re.compile(r"hidden_|unnamed: \d+$|$", re.IGNORECASE)
# The names that test sets give to the right answer.
_TRUTH = re.compile(
    r"(hidden)?((true|gold)?(entity|cluster|match)(id|key|label|number)?|(ground)?truth"
    r"|gold(standard)?|trueid|duplicateof)"
)


@dataclass(frozen=True)
class Entry:
    """One item as it was written."""

    parts: dict[str, str]
    """By the names of `Item`, and `media` for a file of any kind."""
    fields: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class ItemColumns:
    """Positions in a table's header."""

    table: Table
    parts: dict[str, int]
    fields: list[int]
    """Empty unless the items are records."""

    @classmethod
    def find(cls, table: Table, records: bool, finds_media: bool) -> "ItemColumns":
        """With `records`, a table of several fields gives its items all of them."""
        found = {part: find_column(table.header, names) for part, names in _PARTS.items()}
        parts = {part: at for part, at in found.items() if at is not None}
        if not parts:
            parts["id"] = own_id_column(table.header) or 0
        if finds_media and parts.keys().isdisjoint(_MEDIA_PARTS):
            # Beside a label or a text, a further column of files may be about anything.
            is_described = not parts.keys().isdisjoint(("label", "text", "color"))
            for at, name in enumerate(table.header):
                is_shown = column_key(name) in _PARTS["id"] or not (
                    is_described or _HIDDEN.match(name)
                )
                if is_shown and names_media(_filled(table, at), table.path.parent):
                    parts.setdefault("media", at)
        taken = set(parts.values())
        if "media" in parts and not all(map(media_kind, _filled(table, parts["media"]))):
            taken.remove(parts["media"])  # Such as the url of a business.
        further = [
            at
            for at, name in enumerate(table.header)
            if at not in taken and not _HIDDEN.match(name)
        ]
        fields = [*further, *(parts[part] for part in ("label", "text", "color") if part in parts)]
        if not (records and (further or len(fields) > 1)):
            return cls(table, parts, [])
        for at in further:
            _refuse_truth(table, at)
        # A product's "Midnight black" is to be read, and not drawn.
        colours = _filled(table, parts["color"]) if "color" in parts else []
        if len(parts) > 1 and not all(map(HEX_COLOUR.fullmatch, colours)):
            del parts["color"]
        return cls(table, parts, sorted(fields))

    @property
    def unseen(self) -> list[str]:
        """The names of the columns that hold something and are not used."""
        used = {at for part, at in self.parts.items() if part != "media" or self._has_media(at)}
        return [
            name or f"number {at + 1}"
            for at, name in enumerate(self.table.header)
            if at not in used and at not in self.fields and _filled(self.table, at)
        ]

    def entries(self) -> Iterator[Entry]:
        """One for each row."""
        parts = {part: self.table.texts(at) for part, at in self.parts.items()}
        parts.setdefault("id", next(iter(parts.values())))
        fields = [(self.table.header[at], self._values(at)) for at in self.fields]
        for row in range(len(self.table.rows)):
            yield Entry(
                {part: cells[row] for part, cells in parts.items()},
                tuple((name, cells[row]) for name, cells in fields),
            )

    def _has_media(self, at: int) -> bool:
        return any(map(media_kind, self.table.texts(at)))

    def _values(self, at: int) -> list[str]:
        """Media is shown as itself, and never by its file's name."""
        is_media = at == self.parts.get("media")
        return ["" if is_media and media_kind(cell) else cell for cell in self.table.texts(at)]


def own_id_column(header: Sequence[str]) -> int | None:
    """The first named like `rec_id`, which is the id if no column has a usual name."""
    ids = (at for at, name in enumerate(header) if re.fullmatch(r"\w+([_ .][iI][dD]|Id|ID)", name))
    return next((at for at in ids if not _TRUTH.fullmatch(column_key(header[at]))), None)


def names_media(cells: Sequence[str], folder: Path) -> bool:
    """Whether all the cells name media, and some of it is there."""
    return all(map(media_kind, cells)) and any(
        is_url(cell) or exists(folder / cell.replace("\\", "/"))  # noqa: PTH110
        for cell in cells
    )


def _filled(table: Table, at: int) -> list[str]:
    return list(filter(None, table.texts(at)))


def _refuse_truth(table: Table, at: int) -> None:
    name = table.header[at]
    if _TRUTH.fullmatch(column_key(name)) and _filled(table, at):
        raise InputError(
            f"{table}: the column {name!r} looks like the true answer, and raters would see it. "
            f"To hide it, rename it {'hidden_' + name!r}. To keep it, rename it {'shown_' + name!r}"
            " or anything else."
        )
