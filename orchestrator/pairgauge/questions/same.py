"""`same`: whether two records are the same thing."""

from collections.abc import Container
from typing import Any, Self

from pairgauge.questions.rating import RatingKind
from pairgauge.scale import Rating, Scale
from pairgauge.settings import High

_IS_SAME = Scale(0, 1, "similar")


class SameKind(RatingKind):
    """A rating at one end of the scale or the other. True means the same, whatever the scale."""

    default_estimator = "tri-exp-er"

    @classmethod
    def on(cls, ends: tuple[float, float] | None, high: High | None) -> Self:
        return cls(_IS_SAME) if ends is None and high is None else super().on(ends, high)

    def columns(self, available: Container[str] = ()) -> list[str]:
        says_same = self.scale is _IS_SAME or "is_same" in available
        return ["worker", *self.item_columns, "is_same" if says_same else "rating"]

    def rating(self, told: Any) -> Rating:
        # NumPy's booleans are not Python's.
        if not (isinstance(told, bool) or getattr(told, "dtype", None) == "bool"):
            return float(told)
        return float(self.scale.max if told == (self.scale.high == "similar") else self.scale.min)
