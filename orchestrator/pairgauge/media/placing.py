"""Whether an item's media is of the kind that its column says."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pairgauge.errors import InputError
from pairgauge.items import MEDIA_KINDS, Item, is_url
from pairgauge.media.suffixes import UNPLAYABLE, can_hold, known_suffixes, media_kind, suffix


def placed(item: Item, stored: Item | None = None) -> Item:
    """The item with a `video` that holds only sound as its `audio`.

    Raises InputError for media that its player could not show. An item that a campaign has
    `stored` goes on as it was accepted.
    """
    if stored:
        moved = stored.audio and not (stored.video or item.audio)
        item = replace(item, audio=item.video, video="") if moved else item
        # The ledger has its own copy of a file that has been deleted since.
        gone = [kind for kind, path in item.local_media.items() if not Path(path).exists()]
        if unknown := [kind for kind in gone if kind not in stored.local_media]:
            raise InputError(f"there is no {unknown[0]} {getattr(item, unknown[0])}.")
        return replace(item, **{kind: getattr(stored, kind) for kind in gone})
    for kind in MEDIA_KINDS:
        if is_url(source := getattr(item, kind)):
            _check_link(kind, source)
    if _content_kind(item.audio) == "video":
        raise InputError(
            f"the audio {item.audio} has pictures too. Give it as video, or take out its sound, "
            "as with `ffmpeg -i FILE -vn new.wav`."
        )
    if _content_kind(item.video) != "audio":
        return item
    if item.audio:
        raise InputError(f"the video {item.video} has no pictures, and the item has audio already.")
    return replace(item, audio=item.video, video="")


def _check_link(kind: str, url: str) -> None:
    """It is never fetched, so only its suffix can tell."""
    if suffix(url) in UNPLAYABLE or (media_kind(url) and not can_hold(url, kind)):
        raise InputError(
            f"the {kind} {url[:80]!r} is a {suffix(url)} file, which not every browser shows as "
            f"{kind}. Use one of {known_suffixes(kind)}."
        )


def _content_kind(source: str) -> str | None:
    """For a local file whose suffix allows both sound and video."""
    if not is_url(source) and media_kind(source) == "video":
        from pairgauge.media.clips import has_pictures

        with suppress(InputError):  # Damage is reported when the file is decoded.
            return "video" if has_pictures(source, Path(source).read_bytes()) else "audio"
    return None
