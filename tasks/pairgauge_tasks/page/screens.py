"""The screens that a rater passes through, as HTTP responses."""

import base64
import hashlib
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any

from starlette.responses import FileResponse, HTMLResponse, Response

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.platform import Pairs
from pairgauge.items import Item
from pairgauge.money import to_decimal
from pairgauge_tasks.page.form import field_key
from pairgauge_tasks.page.notices import Notice
from pairgauge_tasks.page.platform import Farewell, Greeting
from pairgauge_tasks.page.rendering import addressed, asset, overview, render

_EVERYWHERE = {
    "Referrer-Policy": "no-referrer",  # The address holds the rater's secret.
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex, nofollow",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@dataclass(frozen=True)
class Screens:
    config: Config
    items: Sequence[Item]
    currency: str
    media_url: Callable[[str], str]

    def welcome(self, greeting: Greeting, status: int = HTTPStatus.OK) -> Response:
        pay = self.config.pay
        cents = pay.reward_cents + pay.bonus_cents
        return self._show(
            "welcome.html",
            status,
            greeting=greeting,
            pairs=pay.pairs_per_task,
            minutes=math.ceil(pay.expected_seconds / 60),
            minutes_allowed=max(1, math.floor(pay.allowed_seconds / 60)),
            pay=f"{self.currency}{to_decimal(cents)}" if cents else None,
        )

    def task(self, pairs: Pairs, token: str, given: Mapping[str, str] | None = None) -> Response:
        """The token fixes the order and the sides. `given` is a form that came back incomplete."""
        skippable = self.skippable(pairs)
        rows = [
            (
                field_key(slot, a, b),
                self._shown[a],
                self._shown[b],
                (min(a, b), max(a, b)) in skippable,
            )
            for slot, a, b in _deal(pairs, random.Random(token))
        ]
        return self._show(
            "task.html",
            HTTPStatus.OK if given is None else HTTPStatus.UNPROCESSABLE_ENTITY,
            rows=rows,
            total=len(rows),
            examples=self._examples,
            draft=hashlib.sha256(token.encode()).hexdigest()[:16],
            incomplete=given is not None,
            given=given or {},
        )

    def thanks(self, farewell: Farewell) -> Response:
        return self._show("thanks.html", HTTPStatus.OK, farewell=farewell)

    def notice(self, notice: Notice, retry: Mapping[str, str] | None = None) -> Response:
        """`retry` is the form to send again, if the rater has already pressed Start."""
        return self._show("notice.html", notice.status, notice=notice, retry=retry)

    def skippable(self, pairs: Pairs) -> Pairs:
        """Those pairs with media, which can fail to load."""
        return [(a, b) for a, b in pairs if _has_media(self.items[a]) or _has_media(self.items[b])]

    @cached_property
    def _shown(self) -> Sequence[Item]:
        return [addressed(item, self.media_url) for item in self.items]

    @cached_property
    def _examples(self) -> Sequence[Item]:
        return [self._shown[position] for position in overview(self.items)]

    def _show(self, template: str, status: int, **values: Any) -> Response:
        return HTMLResponse(render(template, self.config, **values), status, page_headers())


@cache
def page_headers() -> Mapping[str, str]:
    policy = (
        f"default-src 'none'; script-src {_digest('page.js')}; style-src {_digest('page.css')}; "
        "img-src * data:; media-src *; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    )
    return {**_EVERYWHERE, "Content-Security-Policy": policy, "Cache-Control": "no-store"}


def media_response(path: Path, keep: bool = True) -> Response:
    """Serves ranges too. Whatever the file really holds, it can run no script."""
    policy = "default-src 'none'; sandbox"
    caching = "private, max-age=86400, immutable" if keep else "no-cache"
    headers = {**_EVERYWHERE, "Content-Security-Policy": policy, "Cache-Control": caching}
    return FileResponse(path, headers=headers)


def _deal(pairs: Pairs, draw: random.Random) -> list[tuple[int, ...]]:
    """Each slot with its left and right item, shuffled. A pair's repeats go to opposite ends."""
    ranks = [
        draw.random() + (pair in pairs[:slot]) - (pair in pairs[slot + 1 :])
        for slot, pair in enumerate(pairs)
    ]
    order = sorted(range(len(pairs)), key=ranks.__getitem__)
    return [(slot, *draw.sample(pairs[slot], 2)) for slot in order]


def _digest(name: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(asset(name).encode()).digest()).decode()}'"


def _has_media(item: Item) -> bool:
    return bool(item.image or item.audio or item.video)
