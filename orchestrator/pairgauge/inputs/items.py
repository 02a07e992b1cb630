"""Reading items from a table, a plain list or a folder of media."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from mimetypes import guess_type
from pathlib import Path
from urllib.parse import urlsplit

from pairgauge.errors import InputError
from pairgauge.inputs.cells import column_key, looks
from pairgauge.inputs.item_columns import (
    HEX_COLOUR,
    KNOWN_COLUMNS,
    Entry,
    ItemColumns,
    names_media,
    own_id_column,
)
from pairgauge.inputs.table import Cells, Table, find_column, read_tables
from pairgauge.items import MAX_ITEMS, MEDIA_KINDS, MIN_ITEMS, Item, is_url
from pairgauge.media.suffixes import can_hold, known_suffixes, media_kind
from pairgauge.text import check_text, escaped

MAX_ID_LENGTH = 500
MAX_TEXT_LENGTH = 20_000
MAX_MEDIA_MEGABYTES = {"image": 25, "audio": 50, "video": 200}
_MOST_NAMED = 30


@dataclass(frozen=True)
class Listing:
    """Items, and where they were written."""

    items: list[Item]
    source: str
    lines: Sequence[int] = ()
    """Empty for a folder."""
    unseen: Sequence[str] = ()
    """The columns that raters are not shown."""

    @property
    def notes(self) -> list[str]:
        """Which columns raters see, where that is not plain."""
        shown = [name for name, _ in self.items[0].fields]
        return [
            f"Raters {verb} these columns: {', '.join(map(repr, names[:_MOST_NAMED]))}"
            f"{', ...' if names[_MOST_NAMED:] else '.'}"
            for verb, names in (("see", shown), ("do not see", self.unseen))
            if names
        ]

    def describe(self, at: int) -> str:
        """An item's id and line."""
        return repr(self.items[at].id) + (f" on line {self.lines[at]}" if self.lines else "")

    def error(self, at: int, problem: str) -> InputError:
        """An error that names the item's file and line."""
        line = f", line {self.lines[at]}" if self.lines else ""
        return InputError(f"{self.source}{line}: {problem}")


def read_items(path: Path | str, *, records: bool = False) -> list[Item]:
    """Items in the order given. Local media must exist, and is named by its absolute path.

    With `records`, a table's further columns are kept, as each item's `fields`.
    """
    return list_items(Path(path), records).items


def list_items(
    path: Path,
    records: bool = False,
    stored: Mapping[str, Item] | None = None,
    counts: tuple[int, int] = (MIN_ITEMS, MAX_ITEMS),
) -> Listing:
    """Items that are `stored` in a campaign, by id, keep their text and gain no media.

    `counts` are the fewest and the most items.
    """
    fewest, most = counts
    ids = stored or {}
    finds_media = not ids or any(getattr(i, kind) for i in ids.values() for kind in MEDIA_KINDS)
    if path.is_dir():
        listing = _from_folder(path, ids)
    else:
        listing = _from_file(*_entries(path, records, finds_media, most), ids)
    if not fewest <= (count := len(listing.items)) <= most:
        raise InputError(f"{path} has {count:,} items; give {fewest} to {most:,}.")
    return listing


def _from_folder(folder: Path, stored: Collection[str]) -> Listing:
    files = (file.relative_to(folder) for file in folder.rglob("*") if not file.is_dir())
    visible = [name for name in files if not any(part.startswith(".") for part in name.parts)]
    names = sorted((name for name in visible if media_kind(name.name)), key=_natural_order)
    known = known_suffixes()
    for name in visible:
        if (guess_type(name)[0] or "").startswith(MEDIA_KINDS) and not media_kind(name.name):
            raise InputError(f"Convert or remove {folder / name}. The known types are {known}.")
    if not names:
        raise InputError(f"The folder {folder} holds no media. The known types are {known}.")
    stems = Counter(name.with_suffix("") for name in names)
    ids = [name.with_suffix("") if stems[name.with_suffix("")] == 1 else name for name in names]
    entries = [
        Entry({"id": item_id.as_posix(), "media": str(name)})
        for item_id, name in zip(ids, names, strict=True)
    ]
    try:
        return Listing([_item(entry, folder, stored) for entry in entries], str(folder))
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None


def _natural_order(name: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(name))]


def _from_file(
    table: Table, entries: Iterable[Entry], unseen: list[str], stored: Collection[str]
) -> Listing:
    items: list[Item] = []
    first_row: dict[str, int] = {}
    for row, entry in enumerate(entries):
        try:
            item = _item(entry, table.path.parent, stored)
        except InputError as error:
            raise table.error(row, str(error)) from None
        if first_row.setdefault(looks(item.id), row) != row:
            earlier = table.lines[first_row[looks(item.id)]]
            raise table.error(
                row,
                f"the id {item.id!r} is a duplicate of line {earlier}. Give each item its own, "
                "in a column named id.",
            )
        items.append(item)
    return Listing(items, str(table), table.lines, unseen)


def _entries(
    path: Path, records: bool, finds_media: bool, most: int
) -> tuple[Table, Iterable[Entry], list[str]]:
    """The rows of items, what each says, and the columns that are left out."""
    is_list = path.suffix.lower() in ("", ".txt", ".list")
    if is_list:
        lines = next(read_tables(path, separators="", most_rows=most))
        if not _names_a_column(tuple(re.split(r"[,;\t|]", lines.rows[0][0]))):
            return lines, _listed(lines, finds_media), []
    whole = _items_sheet(list(read_tables(path, most_rows=most)))
    table = whole.under_header(_header_test(whole))
    table = table or whole.under_header(lambda row: any(row[1:]) and own_id_column(row) is not None)
    if table is None:
        if any(any(row[1:]) for row in whole.rows):
            raise whole.error(
                0,
                "no column is headed id, label, text, color, image, audio or video. Give one of "
                "those names in a header. A plain list goes in a .txt file.",
            )
        return whole, _listed(whole, finds_media), []
    table.refuse_long_rows()
    columns = ItemColumns.find(table, records, finds_media)
    return table, columns.entries(), columns.unseen


def _items_sheet(sheets: list[Table]) -> Table:
    """The first with a column of ids, or else the only one that could be a list of items."""
    if len(sheets) == 1:
        return sheets[0]
    headed = []
    for sheet in sheets:
        if table := sheet.under_header(_header_test(sheet)):
            if _has_id(table.header):
                return sheet
            headed.append(sheet)
    likely = [sheet for sheet in headed or sheets if len(sheet.rows) >= MIN_ITEMS]
    if len(likely) != 1:
        names = ", ".join(repr(sheet.sheet) for sheet in sheets)
        raise InputError(
            f"{sheets[0].path}: cannot tell which of the sheets {names} holds the items. "
            "Head the column of their ids with id, or remove the other sheets."
        )
    return likely[0]


def _names_a_column(row: Cells) -> bool:
    return any(column_key(cell) in KNOWN_COLUMNS for cell in row)


def _header_test(table: Table) -> Callable[[Cells], bool]:
    """Words such as `name` and `sound` can be items too, so a header must stand out as one."""
    if any(any(row[1:]) for row in table.rows[1:]):
        first_wide = next(row for row in table.rows if any(row[1:]))
        return lambda row: (
            any(row[1:]) and (_names_a_column(row) if row == first_wide else _has_id(row))
        )
    return lambda row: _names_a_column(row) if row == table.rows[0] else _has_id(row)


def _has_id(row: Cells) -> bool:
    return find_column(row, ("id", "itemid")) is not None or (
        sum(column_key(cell) in KNOWN_COLUMNS for cell in row) > 1
    )


def _listed(table: Table, finds_media: bool) -> Iterator[Entry]:
    """A line of a plain list is its own id, and may be a colour, or name media."""
    lines = table.texts(0)
    are_files = finds_media and names_media(lines, table.path.parent)
    for line in lines:
        if HEX_COLOUR.fullmatch(line):
            yield Entry({"id": line, "color": line})
        else:
            yield Entry({"id": line, "media": line} if are_files or is_url(line) else {"id": line})


def _item(entry: Entry, folder: Path, stored: Collection[str]) -> Item:
    parts = dict(entry.parts)
    source = parts.pop("media", "")
    if kind := media_kind(source):
        parts[kind] = parts.get(kind) or source
    if not parts["id"]:
        raise InputError("the id is empty. Give every item one.")
    if len(parts["id"]) > MAX_ID_LENGTH or "\n" in parts["id"]:
        raise InputError(
            f"an id is one line of at most {MAX_ID_LENGTH} characters. Put long text in a "
            "column named text, beside a column named id."
        )
    if not (is_stored := escaped(parts["id"]) in stored):
        for name, text in (*entry.fields, *parts.items()):
            check_text("the name of a column", name)
            check_text(f"the {name}", text)
    record = "".join(value for _, value in entry.fields)
    if max(map(len, (parts.get("label", ""), parts.get("text", ""), record))) > MAX_TEXT_LENGTH:
        raise InputError(f"the text is longer than {MAX_TEXT_LENGTH:,} characters, the limit.")
    for kind in filter(parts.get, MEDIA_KINDS):
        parts[kind] = _media(kind, parts[kind], folder, may_be_gone=is_stored)
    if parts.get("color"):
        parts["color"] = _colour(parts["color"])
    return Item(**parts, fields=entry.fields)


def _colour(text: str) -> str:
    """As hex digits, which are safe to put in a page's style."""
    for spelling in (text, f"#{text}"):
        if HEX_COLOUR.fullmatch(spelling):
            return spelling
    return hex_colour(text)


def hex_colour(text: str) -> str:
    """Six digits in lower case, however the colour is written."""
    from PIL import ImageColor

    try:
        channels = ImageColor.getrgb(text)[:3]
        return f"#{bytes(channels).hex()}"
    except ValueError:
        raise InputError(
            f"{text[:40]!r} is not a colour. Write it like #1a2b3c, rgb(26, 43, 60) or teal."
        ) from None


def _media(kind: str, source: str, folder: Path, may_be_gone: bool) -> str:
    if is_url(source) or re.match(r"[a-z][a-z0-9+.-]+:", source, re.IGNORECASE):
        if not _is_web_address(source):
            raise InputError(f"the {kind} {source[:80]!r} must be a file or an http(s) address.")
        return source
    if not can_hold(source, kind):
        known = known_suffixes(kind)
        raise InputError(f"the {kind} {source[:80]!r} is not of a known type: {known}.")
    file = folder / source.replace("\\", "/")
    if may_be_gone and not file.exists():
        return str(file.absolute())
    try:
        with file.open("rb"):
            size = file.stat().st_size
    except OSError as error:
        raise InputError(f"cannot read the {kind} {file}: {error.strerror}.") from None
    if not 0 < size <= MAX_MEDIA_MEGABYTES[kind] * 1e6:
        raise InputError(
            f"the {kind} {file} holds {size / 1e6:,.0f} MB; it must not be empty or larger than "
            f"{MAX_MEDIA_MEGABYTES[kind]} MB."
        )
    return str(file.absolute())


def _is_web_address(source: str) -> bool:
    try:
        return is_url(source) and bool(urlsplit(source).hostname)
    except ValueError:
        return False
