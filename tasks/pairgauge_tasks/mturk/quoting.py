"""Checking offline all that could make a HIT fail, so that nothing fails after money is spent."""

import heapq
import json
from collections.abc import Sequence
from functools import cache, partial

from markupsafe import escape

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.platform import Terms
from pairgauge.errors import InputError
from pairgauge.items import Item
from pairgauge_tasks.mturk import endpoints, media
from pairgauge_tasks.mturk.documents import MAX_QUESTION_BYTES, write_question
from pairgauge_tasks.mturk.hit_type import SHORTEST_ASSIGNMENT_SECONDS, fee, requirements
from pairgauge_tasks.mturk.options import HitOptions, hit_options
from pairgauge_tasks.page.hit import hit_page

MAX_REQUIREMENTS = 10
# Room for a late retry, and for a clock that is somewhat off.
LINK_SLACK_SECONDS = 12 * 3600
# The widest position and the punctuation around it, in the list of pairs and of ids.
BYTES_PER_POSITION = 8


def quote(config: Config, items: Sequence[Item]) -> Terms:
    options, notes = hit_options(config), []
    endpoints.check_endpoint("platform.endpoint", options.endpoint)
    ours = endpoints.is_loopback(options.endpoint)
    if endpoints.is_amazon(options.endpoint):
        notes.append(endpoints.CLOSED)
    link = media.sandbox_link("0" * 72)
    if with_media := next((item for item in items if item.local_media), None):
        _check_bucket(config, options, with_media)
        if options.bucket:
            link = media.longest_link(options.bucket, options.bucket_endpoint)
    if config.pay.allowed_seconds < SHORTEST_ASSIGNMENT_SECONDS:
        notes.append("No HIT can allow under 30 seconds, so pay.minutes_allowed counts as 0.5.")
    count = len(requirements(options, "bar" if config.raters.select else None))
    if count > MAX_REQUIREMENTS:
        raise InputError(
            f"A HIT takes at most {MAX_REQUIREMENTS} qualifications, and this one needs {count} "
            "(raters.select uses one). Remove some from platform.qualifications."
        )
    _check_size(config, items, link)
    if config.raters_per_pair >= 10:
        notes.append("With raters_per_pair at 10 or more, the fee on rewards is 40%, not 20%.")
    return Terms(
        real_money=not (ours or endpoints.is_amazon_sandbox(options.endpoint)),
        fee=partial(fee, masters=options.qualifications.masters),
        simulated=ours and not (config.crowd and config.crowd.raters == 0),
        notes=notes,
    )


def _check_bucket(config: Config, options: HitOptions, item: Item) -> None:
    if options.bucket is None:
        if endpoints.is_loopback(options.endpoint):
            return
        raise InputError(
            f"{config.items}: the item {item.id!r} has a local file, which raters cannot reach. "
            "Set platform.bucket to an S3 bucket of yours, or give a URL."
        )
    if options.bucket_endpoint:
        endpoints.check_endpoint("platform.bucket_endpoint", options.bucket_endpoint)
    needed = options.lifetime_minutes * 60 + config.pay.allowed_seconds
    if needed > media.LINK_SECONDS - LINK_SLACK_SECONDS:
        raise InputError(
            "Links to S3 last a week, so platform.lifetime_minutes and pay.minutes_allowed may "
            f"add up to {(media.LINK_SECONDS - LINK_SLACK_SECONDS) // 60:,} at most. Lower them."
        )


def _check_size(config: Config, items: Sequence[Item], link: str) -> None:
    """Build the largest page that the planner could ask for."""

    per_question = config.kind.size

    @cache
    def size_of_markup(outline: Item) -> int:
        return len(hit_page(config, [outline], [(0,) * per_question], str))

    def size(position: int) -> int:
        item = items[position].relocated(lambda _: link)
        words = "".join((item.full_text, item.color, item.image, item.audio, item.video))
        shown = escape(words or item.id).encode("ascii", "xmlcharrefreplace")
        in_data = len(json.dumps(item.id)) + 5 * sum(map(item.id.count, "<>&"))
        return size_of_markup(_outline(item)) + len(shown) + in_data

    slots = per_question * config.pay.pairs_per_task
    longest = heapq.nlargest(slots, range(len(items)), key=size)
    ends = [longest[slot % len(longest)] for slot in range(slots)]
    keys = [tuple(ends[at : at + per_question]) for at in range(0, slots, per_question)]
    page = write_question(hit_page(config, items, keys, lambda _: link))
    needed = len(page) + slots * BYTES_PER_POSITION
    if needed > MAX_QUESTION_BYTES:
        raise InputError(
            f"A HIT holds {MAX_QUESTION_BYTES:,} bytes, and one with the longest items, such as "
            f"{items[longest[0]].id!r}, would need {needed:,}. Lower pay.pairs_per_task, or "
            "shorten the items or the instructions."
        )


def _outline(item: Item) -> Item:
    """The item with one character for each of its parts, so that it needs the same markup."""
    label, text = "x" * bool(item.label), "y" * (item.text not in ("", item.label))
    color, image, audio, video = (
        "x" * bool(part) for part in (item.color, item.image, item.audio, item.video)
    )
    fields = tuple((name, "x" * bool(value)) for name, value in item.fields)
    return Item("x", label, text, color, image, audio, video, fields)
