"""The controls with which a rater answers on the page."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from unicodedata import east_asian_width

from pairgauge.language import translatable
from pairgauge.scale import Scale

MOST_BUTTONS_BY_DEFAULT = 11
SLIDER_STEPS = 100
# What one row on a phone holds, with buttons that are wide enough to tap.
_MOST_IN_A_ROW, _MOST_CHARACTERS_IN_A_ROW = 12, 30


@dataclass(frozen=True)
class Choice:
    """One button."""

    value: str
    text: str
    key: str
    """What to type to choose it."""


@dataclass(frozen=True)
class Widget:
    """The controls with which a rater answers."""

    choices: Sequence[Choice]
    """The buttons. Empty for a slider."""
    worded: bool = True
    """Each button carries its own words, so the page shows no scale."""
    min: str = ""
    max: str = ""
    step: str = ""
    ends: tuple[str, str] = ("", "")
    """Words for the bottom and the top."""
    on_items: bool = False
    """The buttons are the question's last items themselves, in the order shown."""

    @property
    def first_row(self) -> int | None:
        """How many buttons a narrow screen has in the first of two rows. None if one row does."""
        characters = sum(len(choice.text) for choice in self.choices)
        fits = len(self.choices) <= _MOST_IN_A_ROW and characters <= _MOST_CHARACTERS_IN_A_ROW
        return None if fits or self.worded else math.ceil(len(self.choices) / 2)

    def translated(self, text: Callable[[str], str], number: Callable[[str], str]) -> "Widget":
        """With its words and numbers as raters read them. The values that it submits stay."""
        texts = [(text if self.worded else number)(choice.text) for choice in self.choices]
        reworded = self.worded and texts != [choice.text for choice in self.choices]
        keys = _keys(texts) if reworded else [choice.key for choice in self.choices]
        choices = list(map(Choice, (choice.value for choice in self.choices), texts, keys))
        return replace(self, choices=choices, ends=(text(self.ends[0]), text(self.ends[1])))


def scale_widget(
    scale: Scale, spacing: float | None, labels: tuple[str, str] | None, style: str | None
) -> Widget:
    """Buttons or a slider, as `style` says or else as suits the number of steps."""
    low, high = _exact(scale.min), _exact(scale.max)
    whole = scale.min % 1 == scale.max % 1 == 0 and 1 < high - low < MOST_BUTTONS_BY_DEFAULT
    step = _exact(spacing) if spacing else Decimal(1) if whole else None
    few = step is not None and (high - low) / step < MOST_BUTTONS_BY_DEFAULT
    near, far = translatable("Very similar"), translatable("Very different")
    ends, choices = labels or ((near, far) if scale.high == "different" else (far, near)), []
    if style == "buttons" or (few and style is None):
        step = step or (high - low) / (MOST_BUTTONS_BY_DEFAULT - 1)
        steps = [low + n * step for n in range(math.ceil((high - low) / step))]
        choices = _choices([_text(value) for value in (*steps, high)], ends)
    elif not spacing:
        step = Decimal(10) ** ((high - low) * 2 / SLIDER_STEPS).adjusted()
    return Widget(
        choices, len(choices) == 2, _text(low), _text(high), _text(step or Decimal(1)), ends
    )


def _choices(values: Sequence[str], ends: tuple[str, str]) -> list[Choice]:
    if len(values) != len(ends):
        return [Choice(value, value, value) for value in values]
    return list(map(Choice, values, ends, _keys(ends)))


def _keys(texts: Sequence[str]) -> list[str]:
    """Initials, if they differ and each takes one key, as Chinese does not. Or else numbers."""
    initials = [words[:1].lower() for words in texts]
    if len(set(initials)) == len(texts) and "W" not in map(east_asian_width, "".join(initials)):
        return initials
    return [str(number) for number in range(1, len(texts) + 1)]


def _exact(number: float) -> Decimal:
    return Decimal(repr(number))


def _text(number: Decimal) -> str:
    return f"{number.normalize():f}"
