"""Whether raters will be able to see the items, and to tell them apart."""

import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pairgauge.errors import InputError
from pairgauge.inputs.cells import looks
from pairgauge.inputs.items import Listing, hex_colour
from pairgauge.items import MEDIA_KINDS, Item
from pairgauge.media import checked_digest, media_kind

# Each holds a few copies of a file in memory.
_MOST_THREADS = 4
_INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\u2060\ufeff"))


def check_items(listing: Listing, stored: Collection[str], same: bool) -> list[str]:
    """Refuse faults in the items whose ids are not `stored` already, and return notes.

    With `same`, raters look for duplicates, so items that look identical are what they expect.
    """
    items = listing.items
    new = [at for at, item in enumerate(items) if item.id not in stored]
    if not new:
        return []
    if not stored and all(item == Item(item.id) and media_kind(item.id) for item in items):
        raise listing.error(
            0,
            f"there is no file {items[0].id!r}, so raters would compare the files' names. Give "
            "each file's path from the items file or, to show the names, head their column label.",
        )
    digests = _decode(listing, new)
    first: dict[tuple[str, ...], int] = {}
    twins = [
        (twin, at)
        for at, item in enumerate(items)
        if (twin := first.setdefault(_appearance(item, digests), at)) != at
        and not (item.id in stored and items[twin].id in stored)
    ]
    for at in new:
        if items[at].fields and not any(_appearance(items[at], digests)):
            raise listing.error(at, "the record is blank. Fill it in, or remove it.")
    if not twins:
        return []
    earlier, later = twins[0]
    pair = f"{items[later].id!r} looks to raters exactly like {listing.describe(earlier)}"
    if same:
        return [f"Exact copies of an earlier item: {len(twins):,}. For one, {pair}."]
    raise listing.error(
        later,
        f"{pair}. Remove one, or tell them apart by a label, text, colour or media."
        f"{_more(len(twins), 'repeat another')}",
    )


def _decode(listing: Listing, new: list[int]) -> dict[str, str]:
    """The digest of each local file that browsers can show. New items may have no other."""

    def digest(path: str) -> str | InputError:
        try:
            return checked_digest(path, Path(path).read_bytes())
        except InputError as error:
            return error

    paths = {path for item in listing.items for path in item.local_media.values()}
    paths = {path for path in paths if Path(path).is_absolute()}  # The rest are in the ledger only.
    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
        found = dict(zip(paths, pool.map(digest, paths), strict=True))
    faults = [
        (at, f"the {kind} {path} {found[path]}")
        for at in new
        for kind, path in listing.items[at].local_media.items()
        if isinstance(found[path], InputError)
    ]
    if faults:
        at, problem = faults[0]
        raise listing.error(at, problem + _more(len(faults), "cannot be shown"))
    return {path: value for path, value in found.items() if isinstance(value, str)}


def _appearance(item: Item, digests: Mapping[str, str]) -> tuple[str, ...]:
    colour = item.color and hex_colour(item.color)
    media = [digests.get(source := getattr(item, kind), source) for kind in MEDIA_KINDS]
    texts = [value for _, value in item.fields]
    texts = texts or [item.full_text or ("" if colour or any(media) else item.id)]
    return colour, *media, *(looks(text.translate(_INVISIBLE)) for text in texts)


def _more(count: int, fault: str) -> str:
    return f" In all, {count:,} items {fault}." if count > 1 else ""
