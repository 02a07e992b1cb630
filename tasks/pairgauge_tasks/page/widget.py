"""How a question's scale is put before a rater."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from pairgauge.campaign.config.question import Question, ScaleOptions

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
    min: str
    max: str
    step: str
    ends: tuple[str, str]
    """Words for the bottom and the top."""
    choices: Sequence[Choice]
    """Empty for a slider."""

    @property
    def worded(self) -> bool:
        """Two choices need no numbers: each button carries its own words."""
        return len(self.choices) == 2


def widget_for(question: Question) -> Widget:
    scale = question.scale
    low, high = _exact(scale.min), _exact(scale.max)
    whole = low % 1 == high % 1 == 0 and 1 < high - low < MOST_BUTTONS_BY_DEFAULT
    step = _exact(scale.step) if scale.step else Decimal(1) if whole else None
    few = step is not None and (high - low) / step < MOST_BUTTONS_BY_DEFAULT
    ends, choices = _ends(scale), []
    if question.widget == "buttons" or (few and question.widget is None):
        step = step or (high - low) / (MOST_BUTTONS_BY_DEFAULT - 1)
        steps = [low + n * step for n in range(math.ceil((high - low) / step))]
        choices = _choices([_text(value) for value in (*steps, high)], ends)
    elif not scale.step:
        step = Decimal(10) ** ((high - low) * 2 / SLIDER_STEPS).adjusted()
    return Widget(_text(low), _text(high), _text(step or Decimal(1)), ends, choices)


def _choices(values: Sequence[str], ends: tuple[str, str]) -> list[Choice]:
    if len(values) != len(ends):
        return [Choice(value, value, value) for value in values]
    initials = [words[:1].lower() for words in ends]
    keys = initials if len(set(initials)) == len(ends) else ["1", "2"]
    return [Choice(*fields) for fields in zip(values, ends, keys, strict=True)]


def _ends(scale: ScaleOptions) -> tuple[str, str]:
    near, far = "Very similar", "Very different"
    return scale.labels or ((near, far) if scale.high == "different" else (far, near))


def _exact(number: float) -> Decimal:
    return Decimal(repr(number))


def _text(number: Decimal) -> str:
    return f"{number.normalize():f}"
