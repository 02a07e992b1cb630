"""How a task is named and summed up, on the page and on a platform's own listing."""

from collections.abc import Sequence

from pairgauge.campaign.config.model import Config
from pairgauge.items import Item


def title(config: Config) -> str:
    words = config.question.build_words()
    usual = words.text("Compare pairs") if is_of_pairs(config) else words.text("Compare sets")
    return config.question.title or usual


def length(config: Config, count: int) -> str:
    """The sentence that says how many questions a task has."""
    words = config.question.build_words()
    if is_of_pairs(config):
        return words.plural("You will see {count} pair.", "You will see {count} pairs.", count)
    return words.plural("You will see {count} set.", "You will see {count} sets.", count)


def summary(config: Config, items: Sequence[Item] = ()) -> str:
    """Plain text, for people who are choosing a task."""
    words = config.question.build_words()
    sentences = [
        length(config, config.pay.pairs_per_task),
        words.text("Each time, the question is: {prompt}", prompt=config.question.prompt),
        words.text("You will need sound.") if needs_sound(config, items) else "",
    ]
    return " ".join(filter(None, sentences))


def needs_sound(config: Config, items: Sequence[Item]) -> bool:
    return config.question.sound_check or any(item.audio or item.video for item in items)


def is_of_pairs(config: Config) -> bool:
    """No noun can be put into a sentence of every language, so each has its own messages."""
    return config.kind.noun == "pair"
