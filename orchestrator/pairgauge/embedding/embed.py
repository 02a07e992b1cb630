"""Choosing what to embed, and with which model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

from pairgauge.arrays import Floats
from pairgauge.embedding.colours import cielab
from pairgauge.errors import InputError, PairgaugeError
from pairgauge.features import Content
from pairgauge.items import Item, is_url
from pairgauge.settings import check_choice

COLOUR_SPACE = "CIELAB"
TEXT_MODEL = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PICTURE_MODEL = "facebook/dinov2-small"
EXTRA_MODULES = ("torch", "tqdm", "transformers", "sentence_transformers")
_NOUNS = {
    "audio": "a sound",
    "video": "a video",
    "image": "a picture",
    "color": "a colour",
    "text": "text",
}


@dataclass(frozen=True)
class Embedder:
    """The part of the items that is embedded, and the model or space that does it."""

    content: Content
    model: str

    @classmethod
    def choose(
        cls,
        items: Sequence[Item],
        model: Path | str | None = None,
        multilingual: bool = False,
        content: Content | None = None,
    ) -> "Embedder":
        """Loads no model."""
        if not items or not all(isinstance(item, Item) for item in items):
            raise InputError("Give embed a list of items, as pairgauge.read_items returns.")
        content = content or _shared_content(items)
        check_choice("content", content, get_args(Content))
        if multilingual and (model or content != "text"):
            raise InputError("multilingual picks the model for text. Use it alone, with text.")
        if content == "color" and model:
            raise InputError("Colours need no model. Name none, or set content to text.")
        text_model = MULTILINGUAL_MODEL if multilingual else TEXT_MODEL
        defaults = {"color": COLOUR_SPACE, "text": text_model, "image": PICTURE_MODEL}
        return cls(content, str(model or defaults[content]))

    def parts(self, items: Sequence[Item]) -> list[str]:
        """What would be embedded. Makes every check that needs no model."""
        parts = [_part(item, self.content) for item in items]
        if self.content != "color" and not all(map(find_spec, EXTRA_MODULES)):
            raise PairgaugeError(
                "Embedding text or pictures needs the extra `models`. Install pairgauge with it: "
                "in its folder, pip install '.[models]'."
            )
        return parts

    def embed(self, items: Sequence[Item], progress: bool = True) -> Floats:
        """An array with a row for each item."""
        parts = self.parts(items)
        if self.content == "color":
            return cielab(parts)
        from pairgauge.embedding import models

        run = models.embed_texts if self.content == "text" else models.embed_pictures
        return run(parts, self.model, progress)


def embed(
    items: Iterable[Item],
    model: Path | str | None = None,
    *,
    multilingual: bool = False,
    content: Content | None = None,
    progress: bool = True,
) -> Floats:
    """An array with a row for each item, from its picture, else its colour, else its text.

    `model` is a name on the Hugging Face hub, or a folder. `content` picks the part to embed.
    """
    items = list(items)
    return Embedder.choose(items, model, multilingual, content).embed(items, progress)


def _shared_content(items: Sequence[Item]) -> Content:
    examples: dict[str, str] = {}
    for item in items:
        part = next(part for part in _NOUNS if part == "text" or getattr(item, part))
        examples.setdefault(part, item.id)
    for content in get_args(Content):
        if list(examples) == [content]:
            shared: Content = content
            return shared
    found = " and ".join(f"{item_id!r} is {_NOUNS[part]}" for part, item_id in examples.items())
    raise InputError(
        f"The items must be all pictures, all colours or all text, but {found}. Embed their labels "
        "with `pairgauge embed --content text`, or make the features with a model of your own."
    )


def _part(item: Item, content: Content) -> str:
    if content == "text":
        record = "; ".join(f"{name}: {value}" for name, value in item.fields if value)
        return record or item.full_text or item.id
    part = item.color if content == "color" else item.image
    if not part:
        raise InputError(f"The item {item.id!r} has no {content}. Give it one, or leave it out.")
    if is_url(part):
        raise InputError(
            f"The picture of {item.id!r} is a link, and embed fetches none. Download the "
            "pictures, and name the files in the items' image column."
        )
    return part
