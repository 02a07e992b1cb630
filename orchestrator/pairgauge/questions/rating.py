"""`rating`: how different two items are, on a scale."""

from typing import TYPE_CHECKING, ClassVar, Self

from pairgauge.errors import InputError
from pairgauge.questions.base import QuestionKind
from pairgauge.scale import Scale
from pairgauge.settings import High

if TYPE_CHECKING:
    from numpy.random import Generator

    from pairgauge.arrays import Floats, Ints


class RatingKind(QuestionKind):
    """A question's number is that of its pair, in SciPy's condensed order."""

    item_columns = ("a", "b")
    rated = True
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
