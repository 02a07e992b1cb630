"""The screens that a rater passes through, as HTTP responses."""

import base64
import hashlib
import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from http import HTTPStatus
from typing import Any

from starlette.responses import HTMLResponse, Response

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.config.survey import SurveyQuestion
from pairgauge.campaign.platform import Keys
from pairgauge.campaign.records.practice import practice_keys
from pairgauge.items import Item
from pairgauge.money import to_decimal
from pairgauge_tasks.page import phrases
from pairgauge_tasks.page.form import field_key
from pairgauge_tasks.page.notices import Notice
from pairgauge_tasks.page.platform import Farewell, Greeting, Rater
from pairgauge_tasks.page.rendering import asset, has_media, layout, overview, render

NEWCOMER = "new"
"""Whom a first page was shown to, if to nobody that we know."""
SCRIPTS = (
    "words.js",
    "page.js",
    "media.js",
    "pictures.js",
    "sound.js",
    "sending.js",
    "deadline.js",
)
STYLES = ("page.css", "media.css", "records.css", "options.css", "survey.css")
SAFETY_HEADERS = {
    "Referrer-Policy": "no-referrer",  # The address holds the rater's secret.
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex, nofollow",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@dataclass(frozen=True)
class _Row:
    key: str
    items: Sequence[Item]
    has_media: bool


@dataclass(frozen=True)
class Screens:
    """One campaign's screens. `media_url` gives the address of a local file."""

    config: Config
    items: Sequence[Item]
    currency: str
    media_url: Callable[[str], str]

    def welcome(
        self, greeting: Greeting, rater: Rater | None = None, status: int = HTTPStatus.OK
    ) -> Response:
        pay = self.config.pay
        cents = pay.reward_cents + pay.bonus_cents
        count = greeting.questions or pay.pairs_per_task
        return self._show(
            "welcome.html",
            status,
            rater,
            greeting=greeting,
            shown_to=rater.person if rater else NEWCOMER,
            length=phrases.length(self.config, count),
            minutes=math.ceil(
                pay.model_copy(update={"pairs_per_task": count}).expected_seconds / 60
            ),
            minutes_allowed=max(1, math.floor(pay.allowed_seconds / 60)),
            amount=to_decimal(cents) if cents else None,
            currency=self.currency,
        )

    def task(
        self,
        pairs: Keys,
        token: str,
        rater: Rater | None = None,
        seconds_left: float | None = None,
        given: Mapping[str, str] | None = None,
        status: int = HTTPStatus.OK,
    ) -> Response:
        """The token fixes the order and the sides. `given` is a form that is being sent back."""
        first_task = not (rater and rater.tasks_saved)
        draw = random.Random(token)
        rows = self._rows(pairs, draw)
        return self._show(
            "task.html",
            status,
            rater,
            rows=rows,
            practice=self._rows(self._practice, draw, practice=True) if first_task else [],
            first_task=first_task,
            survey=self.survey_for(rater),
            total=len(rows),
            length=phrases.length(self.config, len(rows)),
            now=time.time(),
            examples=self._examples,
            draft=hashlib.sha256(token.encode()).hexdigest()[:16],
            seconds_left=seconds_left,
            warning_seconds=warning_seconds(self.config.pay.allowed_seconds),
            sent_back=given is not None,
            given=given or {},
        )

    def thanks(
        self, farewell: Farewell, rater: Rater | None, changed: bool = False, preview: bool = False
    ) -> Response:
        """`changed` is for somebody who has sent other answers than those that are stored."""
        status = HTTPStatus.CONFLICT if changed else HTTPStatus.OK
        return self._show(
            "thanks.html", status, rater, farewell=farewell, changed=changed, preview=preview
        )

    def notice(
        self,
        notice: Notice,
        rater: Rater | None = None,
        retry: Mapping[str, str] | None = None,
        after_work: bool = False,
    ) -> Response:
        """`retry` is the form to send again, if the rater has already pressed Start.

        `after_work` offers the debrief, which is owed whether or not the answers count.
        """
        return self._show(
            "notice.html", notice.status, rater, notice=notice, retry=retry, after_work=after_work
        )

    def skippable(self, pairs: Keys) -> Keys:
        """Those questions with media, which can fail to load."""
        return [tuple(key) for key in pairs if has_media([self.items[at] for at in key])]

    def survey_for(self, rater: Rater | None) -> list[SurveyQuestion]:
        """The questions that this person has not been asked yet."""
        had = rater.surveyed if rater else ()
        return [asked for asked in self.config.question.survey if asked.name not in had]

    def _rows(self, keys: Keys, draw: random.Random, practice: bool = False) -> list[_Row]:
        dealt, rows = _deal(keys, self.config.kind.anchors, draw), []
        for slot, shown in sorted(dealt) if practice else dealt:
            items = [self._shown[at] for at in shown]
            rows.append(_Row(field_key(slot, shown, practice), items, has_media(items)))
        return rows

    @cached_property
    def _practice(self) -> Keys:
        return practice_keys(self.config, self.items)

    @cached_property
    def _shown(self) -> Sequence[Item]:
        return [item.relocated(self.media_url) for item in self.items]

    @cached_property
    def _examples(self) -> Sequence[Item]:
        return [self._shown[position] for position in overview(self.items)]

    @cached_property
    def _layout(self) -> Mapping[str, bool]:
        return layout(self.config, self.items)

    def _show(self, template: str, status: int, rater: Rater | None, **values: Any) -> Response:
        html = render(template, self.config, rater=rater, **self._layout, **values)
        return HTMLResponse(html, status, page_headers())


def warning_seconds(allowed_seconds: float) -> float:
    """How long before the deadline a rater is warned."""
    return max(allowed_seconds / 4, 2 * 60)


@cache
def page_headers() -> Mapping[str, str]:
    scripts, styles = (" ".join(map(_digest, names)) for names in (SCRIPTS, STYLES))
    policy = (
        f"default-src 'none'; script-src {scripts}; style-src {styles}; "
        "img-src * data:; media-src * data:; connect-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    )
    return {**SAFETY_HEADERS, "Content-Security-Policy": policy, "Cache-Control": "no-store"}


def _deal(pairs: Keys, anchors: int, draw: random.Random) -> list[tuple[int, list[int]]]:
    """Each slot with its items, both shuffled. A question's repeats go to opposite ends."""
    ranks = [
        draw.random() + (pair in pairs[:slot]) - (pair in pairs[slot + 1 :])
        for slot, pair in enumerate(pairs)
    ]
    order = sorted(range(len(pairs)), key=ranks.__getitem__)
    parts = [(slot, pairs[slot][:anchors], pairs[slot][anchors:]) for slot in order]
    return [(slot, [*fixed, *draw.sample(rest, len(rest))]) for slot, fixed, rest in parts]


def _digest(name: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(asset(name).encode()).digest()).decode()}'"
