"""The rows that a study is told: checked, numbered and kept."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints, pair_numbers
from pairgauge.errors import InputError, suggestion
from pairgauge.items import MAX_ITEMS, MIN_ITEMS
from pairgauge.scale import IS_SAME, Histogram, Range, Rating, Scale

if TYPE_CHECKING:
    from pandas import DataFrame

IdPair = tuple[Any, Any]
Row = tuple[Any, Any, Any, Rating]
COLUMNS = ["worker", "a", "b", "rating"]
_READY = (float, Range, Histogram)


class AnswerLog:
    """Adding to the log takes no longer for all that it holds already."""

    def __init__(self, item_ids: Sequence[Any], scale: Scale, same_or_different: bool) -> None:
        self._position = _Positions(item_ids)
        self._scale = scale
        self._same_or_different = same_or_different
        self._rater_number: dict[Any, int] = {}
        self._pairs, self._raters, self._centres = array("q"), array("q"), array("d")
        self._half_widths: dict[int, float] = {}
        self._histograms: dict[int, Floats] = {}

    def __len__(self) -> int:
        return len(self._pairs)

    @property
    def workers(self) -> list[Any]:
        return list(self._rater_number)

    def number(self, pairs: Iterable[IdPair]) -> Ints:
        """The number of each pair of ids. An item with itself is no pair."""
        ends = [(self._position[a], self._position[b]) for a, b in pairs]
        first, second = np.array(ends, dtype=np.int64).reshape(-1, 2).T
        apart = np.flatnonzero(first != second)
        return pair_numbers(len(self._position), first[apart], second[apart])

    def add(self, rows: "Iterable[Row] | DataFrame") -> Ints:
        """Take all the rows or, if one is wrong, none. Returns the pairs that they answer."""
        position, centre_of = self._position, self._scale.centre
        workers, ratings, firsts, seconds, centres = [], [], array("q"), array("q"), array("d")
        for number, row in self._numbered(rows):
            try:
                worker, a, b, rating = row
                hash(worker)
                if worker != worker:
                    raise InputError("the worker is missing. Name one for every answer.")
                if not isinstance(rating, _READY):
                    rating = self._as_number(rating)
                first, second, centre = position[a], position[b], centre_of(rating)
            except InputError as error:
                raise InputError(f"Row {number}: {error}") from None
            except (TypeError, ValueError):
                raise InputError(f"Row {number} is {row!r}; give (worker, a, b, rating).") from None
            if first != second:
                workers.append(worker)
                ratings.append(rating)
                firsts.append(first)
                seconds.append(second)
                centres.append(centre)
        for at, rating in enumerate(ratings, len(self)):
            if not isinstance(rating, float):
                self._keep_shape(at, rating)
        pairs = pair_numbers(len(position), np.asarray(firsts), np.asarray(seconds))
        numbers = self._rater_number
        self._raters.extend([numbers.setdefault(worker, len(numbers)) for worker in workers])
        self._pairs.frombytes(pairs.tobytes())
        self._centres += centres
        return pairs

    def answers(self) -> Answers:
        """Everything so far, with every rater taken to be correct."""
        half_widths = np.zeros(len(self))
        half_widths[list(self._half_widths)] = list(self._half_widths.values())
        return Answers(
            n_items=len(self._position),
            pair=np.array(self._pairs, np.int64),
            rater=np.array(self._raters, np.int64),
            value=self._scale.distances(np.array(self._centres)),
            half_width=half_widths,
            correctness=np.ones(len(self._rater_number)),
            histograms=dict(self._histograms),
        )

    def _numbered(self, rows: Any) -> Iterable[tuple[int, Any]]:
        if not hasattr(rows, "columns"):
            return enumerate(rows, 1)
        from pairgauge.answer_frames import numbered_rows

        says_same = self._scale is IS_SAME or (self._same_or_different and "is_same" in rows)
        return numbered_rows(rows, "is_same" if says_same else "rating")

    def _as_number(self, answer: Any) -> float:
        if not (self._same_or_different and isinstance(answer, bool | np.bool_)):
            return float(answer)
        scale = self._scale
        return float(scale.max if answer == (scale.high == "similar") else scale.min)

    def _keep_shape(self, at: int, rating: Range | Histogram) -> None:
        scale = self._scale
        if isinstance(rating, Range):
            self._half_widths[at] = (rating.high - rating.low) / (scale.max - scale.min) / 2
        else:
            pdf = np.asarray(rating.weights, dtype=float) / sum(rating.weights)
            self._histograms[at] = pdf[::-1] if scale.high == "similar" else pdf


class _Positions(dict[Any, int]):
    def __init__(self, item_ids: Sequence[Any]) -> None:
        if not MIN_ITEMS <= len(item_ids) <= MAX_ITEMS:
            raise InputError(
                f"A study needs {MIN_ITEMS} to {MAX_ITEMS:,} items, not {len(item_ids):,}."
            )
        try:
            repeated, times = Counter(item_ids).most_common(1)[0]
            if any(item_id != item_id for item_id in item_ids):
                raise TypeError
        except TypeError:
            raise InputError("Every item needs an id, such as a string or a number.") from None
        if times > 1:
            raise InputError(f"The item id {repeated!r} occurs {times} times; ids must differ.")
        super().__init__((item_id, position) for position, item_id in enumerate(item_ids))

    def __missing__(self, item_id: Any) -> int:
        raise InputError(f"There is no item {item_id!r}.{suggestion(str(item_id), map(str, self))}")
