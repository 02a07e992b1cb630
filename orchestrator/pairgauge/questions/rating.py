"""`rating`: how different two items are, on a scale."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Self

from pairgauge.errors import InputError
from pairgauge.questions.base import Answer, Key, Perceive, QuestionKind
from pairgauge.questions.widget import Widget, scale_widget
from pairgauge.scale import Histogram, Range, Scale, format_number, parse_number
from pairgauge.settings import High

if TYPE_CHECKING:
    from numpy.random import Generator

    from pairgauge.arrays import Floats, Ints


class RatingKind(QuestionKind):
    """A question's number is that of its pair, in SciPy's condensed order."""

    item_columns = ("a", "b")
    rated = True
    noun = "pair"
    default_estimator: ClassVar[str] = "latent"

    @classmethod
    def on(cls, ends: tuple[float, float] | None, high: High | None) -> Self:
        if high is None:
            raise InputError(
                'Say what a high rating means, with high="similar" or high="different".'
            )
        low, top = (0, 1) if ends is None else ends
        return cls(Scale(low, top, high))

    def numbers(self, n_items: int, items: "Ints") -> "Ints":
        from pairgauge.arrays import pair_numbers

        return pair_numbers(n_items, *items.T)

    def keys(self, n_items: int, numbers: "Ints") -> "Ints":
        import numpy as np

        from pairgauge.arrays import pair_items

        return np.column_stack(pair_items(n_items, numbers))

    def least_asked(self, n_items: int, count: int, asked: "Ints", rng: "Generator") -> "Ints":
        from pairgauge.arrays import least_asked

        return least_asked(n_items, count, asked, rng)

    def observe(self, n_items: int, items: "Ints", ratings: "Floats") -> tuple["Ints", "Floats"]:
        return self.numbers(n_items, items), self.scale.distances(ratings)

    def widget(
        self, step: float | None, labels: tuple[str, str] | None, style: str | None
    ) -> Widget:
        return scale_widget(self.scale, step, labels, style)

    def read(self, shown: tuple[int, ...], fields: Mapping[str, str]) -> Answer:
        if "histogram" in fields:
            return shown, Histogram(list(map(parse_number, fields["histogram"].split())))
        value = parse_number(fields.get("rating", ""))
        if "upto" in fields:
            return shown, Range(*sorted((value, parse_number(fields["upto"]))))
        return shown, value

    def fields(self, shown: tuple[int, ...], answer: Answer) -> dict[str, str]:
        _, rating = answer
        if isinstance(rating, Range):
            return {"rating": format_number(rating.low), "upto": format_number(rating.high)}
        if isinstance(rating, Histogram):
            return {"histogram": " ".join(map(format_number, rating.weights))}
        return {} if rating is None else {"rating": format_number(rating)}

    def simulate(self, key: Key, perceive: Perceive) -> Answer | None:
        if (view := perceive(*key)) is None:
            return None
        distance, recorded = view
        return key, self._rating_at(distance) if recorded is None else recorded

    def _rating_at(self, distance: float) -> float:
        scale = self.scale
        share = distance if scale.high == "different" else 1 - distance
        return min(scale.max, max(scale.min, scale.min + share * (scale.max - scale.min)))
