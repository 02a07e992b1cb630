"""The rating page as a HIT: one small document that needs no server of ours."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.platform import Keys
from pairgauge.items import Item
from pairgauge.scale import Scale
from pairgauge_tasks.page.rendering import has_media, is_wide, overview, render

_DATA = re.compile(r'<script type="application/json" id="task">(.*?)</script>')
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Shown:
    pairs: Keys
    """Positions, in the task's order."""
    item_ids: Mapping[int, str]
    """By position, for the items in `pairs`."""
    scale: Scale


def hit_page(
    config: Config, items: Sequence[Item], pairs: Keys, media_url: Callable[[str], str]
) -> str:
    """ASCII, and safe inside CDATA. Each item is sent once, and the browser lays them out."""
    positions = sorted({position for pair in pairs for position in pair})
    shown = [items[position].relocated(media_url) for position in positions]
    scale = config.kind.scale
    task = {
        "pairs": pairs,
        "ids": {position: items[position].id for position in positions},
        "scale": [scale.min, scale.max, scale.high],
        "anchors": config.kind.anchors,
        "overview": overview(shown),
    }
    data = json.dumps(task, separators=(",", ":")).translate(
        {ord(letter): f"\\u{ord(letter):04x}" for letter in "<>&"}
    )
    layout = {"media": has_media(shown), "wide": is_wide(shown)}
    html = render(
        "hit.html", config, rater=None, items=shown, data=data, total=len(pairs), **layout
    )
    return _NOT_XML.sub(" ", html).encode("ascii", "xmlcharrefreplace").decode()


def read_page(html: str) -> Shown | None:
    """What a page from `hit_page` asks. None for any other document."""
    if not (match := _DATA.search(html)):
        return None
    try:
        task = json.loads(match[1])
        ids = {int(position): item_id for position, item_id in task["ids"].items()}
        return Shown(list(map(tuple, task["pairs"])), ids, Scale(*task["scale"]))
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
