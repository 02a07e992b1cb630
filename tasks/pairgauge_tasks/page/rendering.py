"""Turning a question and its items into HTML. Every page is one document, with nothing linked."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from pairgauge.campaign.config.model import Config
from pairgauge.items import Item

OVERVIEW_ITEMS = 36
OVERVIEW_WIDE = 12
OVERVIEW_RECORDS = 3
_INDENTS_AND_COMMENTS = re.compile(r"^ *(//.*\n|/\*.*\*/\n|\n)?", flags=re.MULTILINE)
_MARKDOWN = MarkdownIt("js-default")  # Shows HTML as text, and drops script links.


@cache
def asset(name: str) -> Markup:
    """A script or style sheet, made compact for inlining."""
    source = (files(__package__) / "static" / name).read_text(encoding="ascii")
    return Markup(_INDENTS_AND_COMMENTS.sub("", source))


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


_TEMPLATES = Environment(
    loader=PackageLoader("pairgauge_tasks.page"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
)
_TEMPLATES.globals["asset"] = asset
_TEMPLATES.filters["markdown"] = markdown


def render(template: str, config: Config, **values: Any) -> str:
    question = config.question
    return _TEMPLATES.get_template(template).render(
        question=question,
        title=question.title or f"Compare {config.kind.noun}s",
        kind=config.kind,
        widget=question.build_widget(),
        **values,
    )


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
