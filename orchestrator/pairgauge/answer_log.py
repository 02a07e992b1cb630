"""The rows that a study is told: checked, numbered and kept."""

from array import array
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.errors import InputError
from pairgauge.positions import Positions
from pairgauge.questions.base import QuestionKind
from pairgauge.scale import Histogram, Range, Rating

if TYPE_CHECKING:
    from pandas import DataFrame

Row = tuple[Any, ...]
_Checked = tuple[list[Any], list[list[int]], list[Rating], list[float]]
"""Workers, a column of positions for each item of a question, ratings, and their centres."""
_READY = (float, Range, Histogram)


class AnswerLog:
    """Adding to the log takes no longer for all that it holds already."""

    def __init__(self, item_ids: Sequence[Any], kind: QuestionKind) -> None:
        self._position = Positions(item_ids)
        self._kind = kind
        self._rater_number: dict[Any, int] = {}
        self._items, self._raters, self._centres = array("q"), array("q"), array("d")
        self._half_widths: dict[int, float] = {}
        self._histograms: dict[int, Floats] = {}
        self._vague: dict[int, Range | Histogram] = {}

    def __len__(self) -> int:
        return len(self._raters)

    @property
    def workers(self) -> list[Any]:
        return list(self._rater_number)

    @property
    def items(self) -> Ints:
        """A row of positions for each answer."""
        return np.array(self._items, np.int64).reshape(-1, self._kind.size)

    def relist(self, item_ids: Sequence[Any]) -> None:
        """Take a list of ids that begins with the earlier ones."""
        self._position = Positions(item_ids)

    def rows(self, count: int, by: Container[Any] | None = None) -> list[Row]:
        """The first `count` answers as they were told, or those of them that are `by` some."""
        ids, workers = list(self._position), self.workers
        columns = [[workers[number] for number in self._raters[:count]]]
        columns += [[ids[at] for at in column] for column in self.items[:count].T.tolist()]
        if self._kind.rated:
            columns.append([self._vague.get(at, self._centres[at]) for at in range(count)])
        return [row for row in zip(*columns, strict=True) if by is None or row[0] in by]

    def answered(self, worker: Any = None) -> Ints:
        """The question of each answer, or of each of one worker's."""
        items = self.items
        if worker is not None:
            items = items[np.array(self._raters) == self._rater_number.get(worker, -1)]
        return self._kind.numbers(len(self._position), items)

    def number(self, questions: Iterable[Row]) -> Ints:
        """The number of each question, given as ids. One that repeats an item is left out."""
        positions = [[self._position[item_id] for item_id in ids] for ids in questions]
        items = np.array(positions, np.int64).reshape(len(positions), self._kind.size)
        return self._kind.numbers(len(self._position), items[_all_differ(items)])

    def add(self, rows: "Iterable[Row] | DataFrame") -> Ints:
        """Take all the rows or, if one is wrong, none. Returns the questions that they answer."""
        workers, positions, ratings, centres = self._read(rows)
        items = np.array(positions, np.int64).T
        used = _all_differ(items)
        items, kept, numbers = items[used], used.tolist(), self._rater_number
        for at, rating in enumerate(compress(ratings, kept), len(self)):
            if not isinstance(rating, float):
                self._keep_shape(at, rating)
        self._raters.extend([numbers.setdefault(w, len(numbers)) for w in compress(workers, kept)])
        self._items.frombytes(items.tobytes())
        self._centres.extend(compress(centres, kept))
        return self._kind.numbers(len(self._position), items)

    def choices_in(self, rows: Any) -> Ints:
        """The positions in answers that need name no worker. They are checked, and not kept."""
        if self._kind.rated:
            raise InputError("Only choices have a probability. For ratings, use `matrix` and `sd`.")
        if hasattr(rows, "columns"):
            rows = rows.assign(worker=0)
        else:
            rows = [(None, *row) for row in rows]
            for number, (_, *row) in enumerate(rows, 1):
                if len(row) != self._kind.size:
                    wanted = ", ".join(self._kind.item_columns)
                    raise InputError(f"Row {number} is {tuple(row)!r}; give ({wanted}).")
        items = np.array(self._read(rows)[1], np.int64).T
        if not (differ := _all_differ(items)).all():
            raise InputError(f"Row {differ.argmin() + 1} has an item twice; give three items.")
        return items

    def answers(self) -> Answers:
        """Everything so far, with every rater taken to be correct."""
        half_widths, raters = np.zeros(len(self)), np.array(self._raters, np.int64)
        half_widths[list(self._half_widths)] = list(self._half_widths.values())
        n_items, centres = len(self._position), np.array(self._centres)
        exact = Answers.of(self._kind, n_items, self.items, centres, raters, len(self.workers))
        return replace(exact, half_width=half_widths, histograms=dict(self._histograms))

    def _read(self, rows: Any) -> _Checked:
        """Checks whole columns, which is quick, and single rows only to name a wrong one."""
        numbers: Sequence[int]
        if hasattr(rows, "columns"):
            from pairgauge.answer_frames import numbered_columns

            numbers, columns = numbered_columns(rows, self._kind.columns(rows.columns))
            rows = zip(*columns, strict=True)
        else:
            rows, columns = list(rows), None
            numbers = range(1, len(rows) + 1)
        try:
            return self._check(columns or self._columns(rows))
        except (TypeError, ValueError):
            for number, row in zip(numbers, rows, strict=True):
                try:
                    self._check(self._columns([row]))
                except InputError as error:
                    raise InputError(f"Row {number}: {error}") from None
                except (TypeError, ValueError):
                    wanted = ", ".join(self._kind.columns())
                    raise InputError(f"Row {number} is {row!r}; give ({wanted}).") from None
            raise

    def _columns(self, rows: Sequence[Row]) -> list[list[Any]]:
        rows, width = list(map(tuple, rows)), len(self._kind.columns())
        if set(map(len, rows)) - {width}:
            raise ValueError
        return [[row[at] for row in rows] for at in range(width)]

    def _check(self, columns: list[list[Any]]) -> _Checked:
        kind, workers = self._kind, columns[0]
        if missing := set(filter(_is_nan, set(workers))):
            # No two NaNs are equal, so each would count as a rater of its own.
            workers = [None if worker in missing else worker for worker in workers]
        told = columns[-1] if kind.rated else []
        ratings = [each if isinstance(each, _READY) else kind.rating(each) for each in told]
        positions = [[self._position[i] for i in ids] for ids in columns[1 : 1 + kind.size]]
        return workers, positions, ratings, list(map(kind.scale.centre, ratings))

    def _keep_shape(self, at: int, rating: Range | Histogram) -> None:
        scale = self._kind.scale
        if isinstance(rating, Range):
            self._vague[at] = rating
            self._half_widths[at] = (rating.high - rating.low) / (scale.max - scale.min) / 2
        else:
            self._vague[at] = Histogram(tuple(map(float, rating.weights)))
            pdf = np.asarray(rating.weights, dtype=float) / sum(rating.weights)
            self._histograms[at] = pdf[::-1] if scale.high == "similar" else pdf


def _is_nan(value: Any) -> bool:
    try:
        return bool(value != value)
    except TypeError:  # pandas.NA is neither true nor false.
        return True


def _all_differ(items: Ints) -> Bools:
    """Of two or three items, each is next to every other in a circle."""
    return np.asarray((items != items[:, np.arange(items.shape[1]) - 1]).all(axis=1))
