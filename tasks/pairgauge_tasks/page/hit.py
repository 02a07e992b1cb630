"""The rating page as a HIT: one small document that needs no server of ours."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.platform import Keys
from pairgauge.campaign.records.practice import practice_keys
from pairgauge.items import Item
from pairgauge.scale import Scale
from pairgauge_tasks.page import phrases
from pairgauge_tasks.page.rendering import layout, overview, render

_DATA = re.compile(r'<script type="application/json" id="task">(.*?)</script>')
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Shown:
    """The questions that a HIT's page holds."""

    pairs: Keys
    """Positions, in the task's order."""
    item_ids: Mapping[int, str]
    """By position, for the items in `pairs`."""
    scale: Scale


def hit_page(
    config: Config, items: Sequence[Item], pairs: Keys, media_url: Callable[[str], str]
) -> str:
    """ASCII, and safe inside CDATA. Each item is sent once, and the browser lays them out."""
    practice = practice_keys(config, items)
    positions = sorted({position for key in (*practice, *pairs) for position in key})
    shown = [items[position].relocated(media_url) for position in positions]
    scale = config.kind.scale
    task = {
        "pairs": pairs,
        "practice": practice,
        "study": _study(config),
        "ids": {position: items[position].id for position in positions},
        "scale": [scale.min, scale.max, scale.high],
        "anchors": config.kind.anchors,
        "overview": overview(shown),
    }
    data = json.dumps(task, separators=(",", ":")).translate(
        {ord(letter): f"\\u{ord(letter):04x}" for letter in "<>&"}
    )
    html = render(
        "hit.html",
        config,
        rater=None,
        items=shown,
        data=data,
        total=len(pairs),
        length=phrases.length(config, len(pairs)),
        first_task=True,
        practice=practice,
        survey=config.question.survey,
        given={},
        **layout(config, shown),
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


def _study(config: Config) -> str:
    """Under this name a browser remembers that its worker has been through the first task."""
    once = config.question.model_dump_json(include={"prompt", "practice", "sound_check", "survey"})
    return hashlib.sha256(f"{config.name} {once}".encode()).hexdigest()[:12]
