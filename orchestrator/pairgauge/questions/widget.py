"""The controls with which a rater answers on the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from pairgauge.scale import Scale

MOST_BUTTONS_BY_DEFAULT = 11
SLIDER_STEPS = 100


@dataclass(frozen=True)
class Choice:
    value: str
    text: str
    key: str
    """What to type to choose it."""


@dataclass(frozen=True)
class Widget:
    choices: Sequence[Choice]
    """The buttons. Empty for a slider."""
    worded: bool = True
    """Each button carries its own words, so the page shows no scale."""
    min: str = ""
    max: str = ""
    step: str = ""
    ends: tuple[str, str] = ("", "")
    """Words for the bottom and the top."""


def scale_widget(
    scale: Scale, spacing: float | None, labels: tuple[str, str] | None, style: str | None
) -> Widget:
    """Buttons or a slider, as `style` says or else as suits the number of steps."""
    low, high = _exact(scale.min), _exact(scale.max)
    whole = low % 1 == high % 1 == 0 and 1 < high - low < MOST_BUTTONS_BY_DEFAULT
    step = _exact(spacing) if spacing else Decimal(1) if whole else None
    few = step is not None and (high - low) / step < MOST_BUTTONS_BY_DEFAULT
    near, far = "Very similar", "Very different"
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
    initials = [words[:1].lower() for words in ends]
    keys = initials if len(set(initials)) == len(ends) else ["1", "2"]
    return [Choice(*fields) for fields in zip(values, ends, keys, strict=True)]


def _exact(number: float) -> Decimal:
    return Decimal(repr(number))


def _text(number: Decimal) -> str:
    return f"{number.normalize():f}"
