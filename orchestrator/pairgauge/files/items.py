"""Reading items from a table, a plain list or a folder of media."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from mimetypes import guess_type
from pathlib import Path
from urllib.parse import urlsplit

from pairgauge.errors import InputError
from pairgauge.files.cells import column_key, looks
from pairgauge.files.table import Cells, Table, find_column, read_tables
from pairgauge.items import MAX_ITEMS, MEDIA_KINDS, MIN_ITEMS, Item, is_url

MAX_ID_LENGTH = 500
MAX_TEXT_LENGTH = 20_000
MAX_MEDIA_MEGABYTES = {"image": 25, "audio": 50, "video": 200}
MEDIA_SUFFIXES = {
    "image": (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".bmp"),
    "audio": (".mp3", ".wav", ".ogg", ".oga", ".opus", ".flac", ".m4a", ".aac"),
    "video": (".mp4", ".webm", ".ogv", ".mov", ".m4v"),
}
_HEX_COLOUR = re.compile(r"#([0-9a-f]{3}|[0-9a-f]{6})", re.IGNORECASE)
# In the order in which a column stands in for a missing id.
_COLUMNS = {
    "id": ("id", "itemid", "stimulusid", "recordid", "item", "items", "stimulus", "stimuli", "ids"),
    "label": ("label", "name", "title", "word", "labels", "names", "words", "itemname"),
    "image": ("image", "imageurl", "imagefile", "imagepath", "img", "picture", "photo"),
    "audio": ("audio", "audiourl", "audiofile", "audiopath", "sound"),
    "video": ("video", "videourl", "videofile", "videopath"),
    "media": ("media", "file", "filename", "path", "url"),
    "color": ("color", "colour", "hex"),
    "text": ("text", "description", "sentence"),
}
_KNOWN_COLUMNS = {name for names in _COLUMNS.values() for name in names}


def read_items(path: Path | str) -> list[Item]:
    """Items in the order given. Local media is checked, and named by its absolute path."""
    path = Path(path)
    items = _from_folder(path) if path.is_dir() else _from_file(path)
    if not MIN_ITEMS <= len(items) <= MAX_ITEMS:
        raise InputError(f"{path} has {len(items):,} items; give {MIN_ITEMS} to {MAX_ITEMS:,}.")
    return items


def media_kind(source: str) -> str | None:
    name = source.partition("?")[0] if is_url(source) else source
    return next((kind for kind in MEDIA_KINDS if name.lower().endswith(MEDIA_SUFFIXES[kind])), None)


def _from_folder(folder: Path) -> list[Item]:
    files = (file.relative_to(folder) for file in folder.rglob("*") if not file.is_dir())
    visible = [name for name in files if not any(part.startswith(".") for part in name.parts)]
    names = sorted((name for name in visible if media_kind(name.name)), key=_natural_order)
    known = ", ".join(suffix for suffixes in MEDIA_SUFFIXES.values() for suffix in suffixes)
    for name in visible:
        if (guess_type(name)[0] or "").startswith(MEDIA_KINDS) and not media_kind(name.name):
            raise InputError(f"Convert or remove {folder / name}. The known types are {known}.")
    if not names:
        raise InputError(f"The folder {folder} holds no media. The known types are {known}.")
    stems = Counter(name.with_suffix("") for name in names)
    ids = [name.with_suffix("") if stems[name.with_suffix("")] == 1 else name for name in names]
    return [
        _item({"id": item_id.as_posix(), "media": str(name)}, folder)
        for item_id, name in zip(ids, names, strict=True)
    ]


def _natural_order(name: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(name))]


def _from_file(path: Path) -> list[Item]:
    table, records = _records(path)
    items: list[Item] = []
    first_row: dict[str, int] = {}
    for row, record in enumerate(records):
        try:
            item = _item(record, path.parent)
        except InputError as error:
            raise table.error(row, str(error)) from None
        if first_row.setdefault(looks(item.id), row) != row:
            earlier = table.lines[first_row[looks(item.id)]]
            raise table.error(
                row, f"the id {item.id!r} is a duplicate of line {earlier}. Ids must differ."
            )
        items.append(item)
    return items


def _records(path: Path) -> tuple[Table, Iterable[dict[str, str]]]:
    is_list = path.suffix.lower() in ("", ".txt", ".list")
    if is_list:
        lines = next(read_tables(path, split=False, most_rows=MAX_ITEMS))
        if not _names_a_column(tuple(re.split(r"[,;\t|]", lines.rows[0][0]))):
            return lines, map(_listed, lines.texts(0))
    whole = _items_sheet(list(read_tables(path, most_rows=MAX_ITEMS)))
    table = whole.under_header(_header_test(whole))
    if table is None:
        if any(any(row[1:]) for row in whole.rows):
            raise whole.error(
                0,
                "no header was found. Name the columns: id, and any of label, text, color, "
                "image, audio and video. A plain list goes in a .txt file.",
            )
        return whole, map(_listed, whole.texts(0))
    table.refuse_long_rows()
    found = {field: find_column(table.header, names) for field, names in _COLUMNS.items()}
    columns = {field: table.texts(at) for field, at in found.items() if at is not None}
    columns.setdefault("id", next(iter(columns.values())))
    rows = zip(*columns.values(), strict=True)
    return table, (dict(zip(columns, row, strict=True)) for row in rows)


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
    return any(column_key(cell) in _KNOWN_COLUMNS for cell in row)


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
        sum(column_key(cell) in _KNOWN_COLUMNS for cell in row) > 1
    )


def _listed(entry: str) -> dict[str, str]:
    """A line of a plain list is its own id, and may be a colour or a link to media."""
    if _HEX_COLOUR.fullmatch(entry):
        return {"id": entry, "color": entry}
    return {"id": entry, "media": entry} if is_url(entry) and media_kind(entry) else {"id": entry}


def _item(record: dict[str, str], folder: Path) -> Item:
    fields = dict(record)
    source = fields.pop("media", "")
    if kind := media_kind(source):
        fields[kind] = fields.get(kind) or source
    item = Item(**fields)
    if not item.id:
        raise InputError("the id is empty. Give every item one.")
    if len(item.id) > MAX_ID_LENGTH or "\n" in item.id:
        raise InputError(
            f"an id is one line of at most {MAX_ID_LENGTH} characters. Put long text in a "
            "column named text, beside a column named id."
        )
    if max(len(item.label), len(item.text)) > MAX_TEXT_LENGTH:
        raise InputError(f"the text is longer than {MAX_TEXT_LENGTH:,} characters, the limit.")
    media = {kind: _media(kind, fields[kind], folder) for kind in MEDIA_KINDS if fields.get(kind)}
    return replace(item, color=item.color and _colour(item.color), **media)


def _colour(text: str) -> str:
    """As hex digits, which are safe to put in a page's style."""
    from PIL import ImageColor

    for spelling in (text, f"#{text}"):
        if _HEX_COLOUR.fullmatch(spelling):
            return spelling
    try:
        channels = ImageColor.getrgb(text)[:3]
        return f"#{bytes(channels).hex()}"
    except ValueError:
        raise InputError(
            f"{text[:40]!r} is not a colour. Write it like #1a2b3c, rgb(26, 43, 60) or teal."
        ) from None


def _media(kind: str, source: str, folder: Path) -> str:
    if is_url(source) or re.match(r"[a-z][a-z0-9+.-]+:", source, re.IGNORECASE):
        if not _is_web_address(source):
            raise InputError(f"the {kind} {source[:80]!r} must be a file or an http(s) address.")
        return source
    if media_kind(source) != kind:
        known = ", ".join(MEDIA_SUFFIXES[kind])
        raise InputError(f"the {kind} {source[:80]!r} is not of a known type: {known}.")
    file = folder / source.replace("\\", "/")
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
