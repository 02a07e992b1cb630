"""`same`: whether two records are the same thing."""

from collections.abc import Container
from typing import Any, Self

from pairgauge.language import translatable
from pairgauge.questions.rating import RatingKind
from pairgauge.scale import Rating, Scale
from pairgauge.settings import High

_IS_SAME = Scale(0, 1, "similar")
_LABELS = [translatable("Same"), translatable("Different")]
_BUTTONS = {"min": 0, "max": 1, "high": "different", "step": 1, "labels": _LABELS}


class SameKind(RatingKind):
    """A rating at one end of the scale or the other. True means the same, whatever the scale."""

    of_records = True
    default_estimator = "tri-exp-er"
    default_scale = _BUTTONS

    @classmethod
    def on(cls, ends: tuple[float, float] | None, high: High | None) -> Self:
        return cls(_IS_SAME) if ends is None and high is None else super().on(ends, high)

    def round_size(self, n_items: int, answers: int) -> float:
        # Each "same" settles other pairs, so a large round would buy needless answers.
        return 0.1 * n_items

    def columns(self, available: Container[str] = ()) -> list[str]:
        says_same = self.scale is _IS_SAME or "is_same" in available
        return ["worker", *self.item_columns, "is_same" if says_same else "rating"]

    def rating(self, told: Any) -> Rating:
        # NumPy's booleans are not Python's.
        if not (isinstance(told, bool) or getattr(told, "dtype", None) == "bool"):
            return float(told)
        return float(self.scale.max if told == (self.scale.high == "similar") else self.scale.min)

    def _rating_at(self, distance: float) -> float:
        return super()._rating_at(float(distance > 0.5))
