"""Turning a question and its items into HTML. Every page is one document, with nothing linked."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from rcssmin import cssmin
from rjsmin import jsmin

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.config.survey import MAX_TEXT_LENGTH
from pairgauge.campaign.records import consent
from pairgauge.items import Item
from pairgauge.language import fill
from pairgauge.language.words import Words
from pairgauge.scale import format_number
from pairgauge_tasks.page import phrases

OVERVIEW_ITEMS = 36
OVERVIEW_WIDE = 12
OVERVIEW_RECORDS = 3
_MARKDOWN = MarkdownIt("js-default")  # Shows HTML as text, and drops script links.


@cache
def asset(name: str) -> Markup:
    """A script or style sheet, made compact for inlining."""
    source = (files(__package__) / "static" / name).read_text(encoding="ascii")
    return Markup(jsmin(source) if name.endswith(".js") else cssmin(source))


@lru_cache(maxsize=32)
def markdown(text: str) -> Markup:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.tag == "h1":  # The page has its own.
            token.tag = "h2"
        for child in token.children or ():
            if child.type == "link_open":  # Following a link must not leave the task.
                child.attrs.update(target="_blank", rel="noopener noreferrer")
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


@lru_cache(maxsize=32)
def _templates(words: Words) -> Environment:
    """In them, a message is text like any other, and only its values may be markup."""

    @lru_cache(maxsize=1000)
    def escaped(message: str) -> Markup:
        return escape(words.text(message))

    def gettext(message: str, /, **values: object) -> Markup:
        if not values:
            return escaped(message)
        return Markup(fill(escaped(message), {name: escape(v) for name, v in values.items()}))

    templates = Environment(
        loader=PackageLoader("pairgauge_tasks.page"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    templates.globals.update(_=gettext, ngettext=words.plural, words=words, asset=asset)
    templates.globals.update(agreement=consent.AGREEMENT, longest_text=MAX_TEXT_LENGTH)
    templates.filters.update(
        markdown=markdown,
        bold=Markup("<b><bdi>{}</bdi></b>").format,
        figure=Markup('<b dir="ltr">{}</b>').format,
        code=Markup('<b class="code">{}</b>').format,
        local=words.number,
        plain=format_number,
    )
    return templates


def render(template: str, config: Config, **values: Any) -> str:
    question, words = config.question, config.question.build_words()
    label = str if question.has_own_labels else words.text
    return (
        _templates(words)
        .get_template(template)
        .render(
            question=question,
            kind=config.kind,
            title=phrases.title(config),
            of_pairs=phrases.is_of_pairs(config),
            wording=consent.wording(config),
            widget=question.build_widget().translated(label, words.number),
            **values,
        )
    )


def layout(config: Config, items: Sequence[Item]) -> dict[str, bool]:
    """What a page needs in order to show these items."""
    return {
        "media": has_media(items),
        "pictures": any(item.image or item.video for item in items),
        "records": any(item.fields for item in items),
        "wide": is_wide(items),
        "sound": phrases.needs_sound(config, items),
    }


def has_media(items: Sequence[Item]) -> bool:
    return any(item.image or item.audio or item.video for item in items)


def is_wide(items: Sequence[Item]) -> bool:
    """Whether any item needs more width than a label or a thumbnail."""
    return any(
        item.audio or item.video or item.fields or item.text not in ("", item.label)
        for item in items
    )


def overview(items: Sequence[Item]) -> list[int]:
    """Which of these items to show beforehand: all, or an even spread if they are many."""
    most = OVERVIEW_WIDE if is_wide(items) else OVERVIEW_ITEMS
    shown = min(len(items), OVERVIEW_RECORDS if any(item.fields for item in items) else most)
    return [n * len(items) // shown for n in range(shown)]
