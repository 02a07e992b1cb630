"""A kind of question with three items, an order that matters, a choice and no scale."""

from itertools import permutations

import numpy as np

from pairgauge.arrays import pair_numbers
from pairgauge.questions.base import QuestionKind
from pairgauge.questions.widget import Choice, Widget


class Nearer(QuestionKind):
    """Which of two items is nearer to a third."""

    item_columns = ("anchor", "near", "far")
    anchors = 1
    default_estimator = "tally"

    def numbers(self, n_items, items):
        return np.ravel_multi_index((items[:, 0], *np.sort(items[:, 1:]).T), [n_items] * 3)

    def keys(self, n_items, numbers):
        return np.column_stack(np.unravel_index(numbers, [n_items] * 3))

    def least_asked(self, n_items, count, asked, rng):
        every = np.unique(self.numbers(n_items, np.array(list(permutations(range(n_items), 3)))))
        return np.resize(every[np.argsort(np.isin(every, asked) + rng.random(len(every)))], count)

    def observe(self, n_items, items, ratings):
        anchor, near, far = items.T
        return pair_numbers(n_items, anchor, np.minimum(near, far)), (far < near).astype(float)

    def widget(self, step, labels, style):
        return Widget([Choice("left", "The left one", "l"), Choice("right", "The right one", "r")])

    def read(self, shown, fields):
        anchor, *sides = shown
        near = sides.pop(["left", "right"].index(fields.get("rating")))
        return (anchor, near, *sides), None

    def fields(self, rating):
        return {"rating": "left"}

    def simulate(self, key, perceive):
        anchor, *others = key
        return (anchor, *sorted(others, key=lambda other: perceive(anchor, other))), None
