"""What the kinds share in which a rater chooses among three items."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from pairgauge.questions.base import Answer, Key, Perceive, QuestionKind
from pairgauge.questions.widget import Choice, Widget

if TYPE_CHECKING:
    from numpy.random import Generator

    from pairgauge.arrays import Floats, Ints


class ChoiceKind(QuestionKind):
    """A question's number is its key as a place in an n by n by n array."""

    default_estimator = "latent"
    closest: ClassVar[tuple[int, int]]
    """The two columns that an answer calls most alike."""

    def numbers(self, n_items: int, items: "Ints") -> "Ints":
        import numpy as np

        keys = np.hstack([items[:, : self.anchors], np.sort(items[:, self.anchors :])])
        return np.asarray(np.ravel_multi_index(tuple(keys.T), [n_items] * 3), np.int64)

    def keys(self, n_items: int, numbers: "Ints") -> "Ints":
        import numpy as np

        return np.column_stack(np.unravel_index(numbers, [n_items] * 3))

    def offered(self, n_items: int, rows: "Ints") -> "Ints":
        """Rows by options: the pair that each option calls closest, the row's own first."""
        from pairgauge.arrays import pair_numbers

        return pair_numbers(n_items, *self.ends(rows))

    def ends(self, rows: "Ints") -> tuple["Ints", "Ints"]:
        """The two items of each pair in `offered`."""
        import numpy as np

        first, second = np.array(self.options)[:, self.closest].T
        return rows[:, first], rows[:, second]

    def numbers_of_distinct(self, n_items: int, triples: "Ints") -> "Ints":
        """The numbers of those triples that have three different items."""
        rows = triples.reshape(-1, 3)
        return self.numbers(n_items, rows[(rows != rows[:, [1, 2, 0]]).all(axis=1)])

    def least_asked(self, n_items: int, count: int, asked: "Ints", rng: "Generator") -> "Ints":
        import numpy as np

        if self.count(n_items) >= 2 * (len(np.unique(asked)) + count):
            return self._dealt(n_items, count, asked, rng)
        # Too few are left to find by chance, so they are few enough to list.
        every = np.unique(self.numbers_of_distinct(n_items, np.indices([n_items] * 3).T))
        turns = np.bincount(np.searchsorted(every, asked), minlength=len(every))
        return np.resize(every[np.argsort(turns + rng.random(len(every)))], count)

    def observe(self, n_items: int, items: "Ints", ratings: "Floats") -> tuple["Ints", "Floats"]:
        """The question alone says which pair, so that a pair's mean estimates its distance."""
        import numpy as np

        keys = self.keys(n_items, self.numbers(n_items, items))
        option = items.sum(axis=1) % len(self.options)
        pairs = self.offered(n_items, keys)[np.arange(len(keys)), option]
        return pairs, (pairs != self.offered(n_items, items)[:, 0]).astype(float)

    def widget(
        self, step: float | None, labels: tuple[str, str] | None, style: str | None
    ) -> Widget:
        """Each item that can be chosen is a button, whose value is its place on the screen."""
        places = [str(place) for place in range(1, len(self.options) + 1)]
        choices = list(map(Choice, places, places, places))
        return Widget(choices, worded=False, min=places[0], max=places[-1], on_items=True)

    def answers(self, shown: tuple[int, ...]) -> list[tuple[int, ...]]:
        """Each answer that can be given, in the order in which the chosen items are shown."""
        return [tuple(shown[at] for at in order) for order in self.options]

    def read(self, shown: tuple[int, ...], fields: Mapping[str, str]) -> Answer:
        by_place = {str(place): items for place, items in enumerate(self.answers(shown), 1)}
        if fields.get("rating") not in by_place:
            raise ValueError("nothing was chosen")
        return by_place[fields["rating"]], None

    def fields(self, shown: tuple[int, ...], answer: Answer) -> dict[str, str]:
        return {"rating": str(shown[self.anchors :].index(answer[0][self.anchors]) + 1)}

    def simulate(self, key: Key, perceive: Perceive) -> Answer | None:
        distances = {}
        for items in self.answers(key):
            if (view := perceive(*(items[at] for at in self.closest))) is None:
                return None
            distances[items] = view[0]
        return min(distances, key=distances.__getitem__), None

    def _dealt(self, n_items: int, count: int, asked: "Ints", rng: "Generator") -> "Ints":
        """New questions, dealt in threes from shuffled decks so that items get equal shares."""
        import numpy as np

        shares = np.bincount(self.keys(n_items, asked).ravel(), minlength=n_items)
        decks = [np.argsort(shares + rng.random(n_items))]
        found = np.empty(0, np.int64)
        while len(found) < count:
            decks += [rng.permutation(n_items) for _ in range(2 + 3 * (count // n_items))]
            hands = rng.permuted(np.concatenate(decks).reshape(-1, 3), axis=1)
            dealt = self.numbers_of_distinct(n_items, hands)
            found = np.append(found, dealt[~np.isin(dealt, asked)])
            found = found[np.sort(np.unique(found, return_index=True)[1])]
            decks = [rng.permutation(n_items)]
        return found[:count]
