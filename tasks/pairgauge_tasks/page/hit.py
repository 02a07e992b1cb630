"""The rating page as a HIT: one small document that needs no server of ours."""

import hashlib
import json
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.platform import Keys
from pairgauge.campaign.records.practice import practice_keys
from pairgauge.items import MAX_ITEMS, Item
from pairgauge.scale import Scale
from pairgauge_tasks.page import phrases
from pairgauge_tasks.page.rendering import layout, overview, render

_DATA = re.compile(r'<script type="application/json" id="task">(.*?)</script>')
_NOT_IN_SCRIPT = {ord(letter): f"\\u{ord(letter):04x}" for letter in "<>&"}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Shown:
    """The questions that a HIT's page holds."""

    pairs: Keys
    """Positions, in the task's order."""
    item_ids: Mapping[int, str]
    """By position, for the items in `pairs`."""
    scale: Scale


class HitPages:
    """The pages for one question and its items. The parts that they share are rendered once."""

    def __init__(self, config: Config, items: Sequence[Item]) -> None:
        self._config, self._items = config, items
        self._practice, self._study = practice_keys(config, items), _study(config)
        self._figure = lru_cache(MAX_ITEMS)(self._render_figure)
        self._frame = cache(self._render_frame)

    def page(self, pairs: Keys, media_url: Callable[[str], str]) -> str:
        """ASCII, and safe inside CDATA. Each item is sent once, and the browser lays them out."""
        config, items, scale = self._config, self._items, self._config.kind.scale
        positions = sorted({position for key in (*self._practice, *pairs) for position in key})
        shown = [items[position].relocated(media_url) for position in positions]
        task = {
            "pairs": pairs,
            "practice": self._practice,
            "study": self._study,
            "ids": {position: items[position].id for position in positions},
            "scale": [scale.min, scale.max, scale.high],
            "anchors": config.kind.anchors,
            "overview": overview(shown),
        }
        data = json.dumps(task, separators=(",", ":")).translate(_NOT_IN_SCRIPT)
        start, middle, end = self._frame(len(pairs), **layout(config, shown))
        return "".join([start, *map(self._figure, shown), middle, _in_ascii(data), end])

    def _render_figure(self, item: Item) -> str:
        return _in_ascii(render("figure.html", self._config, item=item))

    def _render_frame(self, total: int, **needs: bool) -> list[str]:
        """The page before the items, between them and the task's data, and after that."""
        config, gap = self._config, secrets.token_hex(16)
        html = render(
            "hit.html",
            config,
            rater=None,
            items=[Item(gap)],
            data=gap,
            total=total,
            length=phrases.length(config, total),
            first_task=True,
            practice=self._practice,
            survey=config.question.survey,
            given={},
            **needs,
        )
        return _in_ascii(html).replace(self._render_figure(Item(gap)), gap).split(gap)


def hit_page(
    config: Config, items: Sequence[Item], pairs: Keys, media_url: Callable[[str], str]
) -> str:
    """A single one of `HitPages`."""
    return HitPages(config, items).page(pairs, media_url)


def _in_ascii(html: str) -> str:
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
