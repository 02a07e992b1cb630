"""The core loop: ask for pairs, tell the answers, estimate every distance."""

import io
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from pairgauge.answers import Answers, High, Histogram, Range, Rating, Scale
from pairgauge.arrays import Floats, Ints, pair_count, pair_items, pair_numbers
from pairgauge.errors import InputError, suggestion
from pairgauge.estimate import Estimate
from pairgauge.forecast import ForecastRecord
from pairgauge.items import MAX_ITEMS, MIN_ITEMS
from pairgauge.methods import DEFAULT_ESTIMATOR, create_method
from pairgauge.methods.base import Aggregation, Fit, Over, Selection, Settings
from pairgauge.raters.correctness import Correctness

if TYPE_CHECKING:
    from pandas import DataFrame

Pair = tuple[Any, Any]
Row = tuple[Any, Any, Any, Rating]
COLUMNS = ["worker", "a", "b", "rating"]
DEFAULT_CORRECTNESS = None  # Learnt for each rater.
MAX_BUCKETS = 64
MAX_ASKED = 10_000_000
_FITTING, _ASKING = range(2)


class Study:
    """Learns the distance between every pair of items from ratings of a few pairs.

    The same seed and the same calls give the same questions and the same estimates.
    """

    def __init__(
        self,
        item_ids: Iterable[Hashable],
        scale: tuple[float, float] = (0, 1),
        high: High = "different",
        estimator: str = DEFAULT_ESTIMATOR,
        seed: int = 0,
        *,
        over: Over = "mean",
        selection: Selection = "best",
        buckets: int = Settings.buckets,
        aggregation: Aggregation = Settings.aggregation,
        correctness: float | None = DEFAULT_CORRECTNESS,
        rater_correctness: Mapping[Any, float] | None = None,
        relaxation: float = Settings.relaxation,
        least_squares_weight: float = Settings.least_squares_weight,
        tolerate_conflicts: bool = False,
        texts: Sequence[str] = (),
    ) -> None:
        self.item_ids: list[Any] = list(item_ids)
        self.scale = Scale(*scale, high=high)
        self._position = _positions(self.item_ids)
        self._correctness = Correctness(correctness, dict(rater_correctness or {}), buckets)
        self._selection = selection
        self._seed = seed
        n_items = len(self.item_ids)
        for holds, rule in (
            (seed >= 0, "seed must be 0 or more"),
            (over in get_args(Over), "over must be 'mean' or 'max'"),
            (selection in get_args(Selection), "selection must be 'best' or 'random'"),
            (aggregation in get_args(Aggregation), "aggregation must be convolution or average"),
            (2 <= buckets <= MAX_BUCKETS, f"buckets must be from 2 to {MAX_BUCKETS}"),
            (relaxation >= 1, "relaxation must be 1 or more"),
            (0 < least_squares_weight < 1, "least_squares_weight must be between 0 and 1"),
            (len(texts) in (0, n_items), "texts must have one entry for each item"),
        ):
            if not holds:
                raise InputError(f"{rule}.")
        settings = Settings(
            item_ids=[str(item_id) for item_id in self.item_ids],
            over=over,
            buckets=buckets,
            aggregation=aggregation,
            relaxation=relaxation,
            least_squares_weight=least_squares_weight,
            tolerate_conflicts=tolerate_conflicts,
            texts=texts,
        )
        self._method = create_method(estimator, settings)
        self._rater_number: dict[Any, int] = {}
        no_numbers, no_values = np.empty(0, np.int64), np.empty(0)
        self._answers = Answers(n_items, no_numbers, no_numbers, no_values, no_values, no_values)
        self._pending: Counter[int] = Counter()
        self._forecasts = ForecastRecord()
        self._fit: Fit | None = None
        self._fitted_answers = 0

    def ask(self, count: int, raters_per_pair: int = 1) -> list[Pair]:
        """Exactly `count` pairs, most useful first, allowing for those that are still out."""
        if not (0 <= count <= MAX_ASKED and raters_per_pair >= 1):
            raise InputError(f"Ask for 0 to {MAX_ASKED:,} pairs, and 1 or more raters for each.")
        if not count:
            return []
        pending = np.array(sorted(self._pending.elements()), dtype=np.int64)
        rng = self._rng(_ASKING, len(pending))
        if self._selection == "random":
            pairs = _least_asked(self._answers, pending, count, rng)
        else:
            pairs = self._current_fit().choose(count, pending, raters_per_pair, rng)
        self._pending.update(pairs.tolist() * raters_per_pair)
        first, second = pair_items(len(self.item_ids), pairs)
        return [(self.item_ids[a], self.item_ids[b]) for a, b in zip(first, second, strict=True)]

    def expect(self, pairs: Iterable[Pair]) -> None:
        """Say which answers are still to come, in place of what `ask` has counted."""
        ends = np.array([(self._locate(a), self._locate(b)) for a, b in pairs], dtype=np.int64)
        first, second = ends.reshape(-1, 2).T
        self._pending = Counter(pair_numbers(len(self.item_ids), first, second).tolist())

    def tell(self, rows: "Iterable[Row] | DataFrame") -> None:
        """Take `(worker, a, b, rating)` rows: all of them or, if one is wrong, none.

        An item's distance from itself is zero whatever anyone says, so such rows are not used.
        """
        checked = [self._check(number, row) for number, row in enumerate(_rows(rows), 1)]
        usable = [row for row in checked if row[1] != row[2]]
        if not usable:
            return
        workers, first, second, centres, ratings = zip(*usable, strict=True)
        numbers = self._rater_number
        raters = np.array([numbers.setdefault(worker, len(numbers)) for worker in workers])
        pairs = pair_numbers(len(self.item_ids), np.array(first), np.array(second))
        values = self.scale.distances(np.array(centres))
        if self._fit is not None and self._fitted_answers:
            self._forecasts = self._forecasts.extended(self._fit, pairs, raters, values)
        self._pending -= Counter(pairs.tolist())
        self._append(pairs, raters, values, ratings)

    def screen(self, results: Mapping[Any, tuple[int, int]]) -> None:
        """Give each worker's checks so far, as (passed, asked), which set their correctness."""
        if results != self._correctness.checks:
            self._correctness = replace(self._correctness, checks=dict(results))
            self._fitted_answers = self._fitted_answers and -1  # The fit is out of date.

    def estimate(self) -> Estimate:
        fit = self._current_fit()
        return Estimate(
            item_ids=self.item_ids,
            workers=list(self._rater_number),
            answers=self._answers,
            fit=fit,
            settings=self._method.settings,
            forecast=self._forecasts.check(),
        )

    def groups(self) -> list[Estimate]:
        """An estimate for each group of raters with a view of its own, largest first, if any."""
        from pairgauge.raters.groups import split

        self._update_correctness()
        workers, method, estimates = list(self._rater_number), self._method, []
        for members, answers in split(self._answers):
            names, fit = (
                [workers[m] for m in members],
                method.fit(answers, None, self._rng(_FITTING)),
            )
            estimates.append(Estimate(self.item_ids, names, answers, fit, method.settings, None))
        return estimates

    def snapshot(self) -> bytes:
        """The current fit, as plain arrays, for `restore` in another process."""
        arrays: dict[str, Any] = self._current_fit().state()
        buffer = io.BytesIO()
        np.savez(buffer, forecast_record=self._forecasts.rows, **arrays)
        return buffer.getvalue()

    def restore(self, snapshot: bytes) -> None:
        """Go on from a snapshot, after telling the answers that its study had been told."""
        state = dict(np.load(io.BytesIO(snapshot), allow_pickle=False))
        self._forecasts = ForecastRecord(state.pop("forecast_record"))
        self._update_correctness()
        self._fit = self._method.restore(self._answers, state, self._rng(_FITTING))
        self._fitted_answers = len(self._answers)

    def _current_fit(self) -> Fit:
        if self._fit is None or self._fitted_answers != len(self._answers):
            self._update_correctness()
            self._fit = self._method.fit(self._answers, self._fit, self._rng(_FITTING))
            self._fitted_answers = len(self._answers)
        return self._fit

    def _update_correctness(self) -> None:
        correctness = self._correctness.of(list(self._rater_number), self._answers)
        self._answers = replace(self._answers, correctness=correctness)

    def _rng(self, *purpose: int) -> np.random.Generator:
        # Derived from the study's state, so that a restored study draws the same numbers.
        return np.random.default_rng([self._seed, len(self._answers), *purpose])

    def _locate(self, item_id: Any) -> int:
        if item_id not in self._position:
            hint = suggestion(str(item_id), map(str, self.item_ids))
            raise InputError(f"There is no item {item_id!r}.{hint}")
        return self._position[item_id]

    def _check(self, number: int, row: Row) -> tuple[Any, int, int, float, Rating]:
        try:
            worker, a, b, rating = row
            if not isinstance(rating, Range | Histogram):
                rating = float(rating)
            hash(worker)
            return worker, self._locate(a), self._locate(b), self.scale.centre(rating), rating
        except InputError as error:
            raise InputError(f"Row {number}: {error}") from None
        except (TypeError, ValueError):
            raise InputError(f"Row {number} is {row!r}; give (worker, a, b, rating).") from None

    def _append(self, pairs: Ints, raters: Ints, values: Floats, ratings: Sequence[Rating]) -> None:
        old = self._answers
        half_widths = np.zeros(len(pairs))
        histograms = dict(old.histograms)
        for row, rating in enumerate(ratings):
            if isinstance(rating, Range):
                half_widths[row] = (
                    (rating.high - rating.low) / (self.scale.max - self.scale.min) / 2
                )
            elif isinstance(rating, Histogram):
                pdf = np.asarray(rating.weights, dtype=float) / sum(rating.weights)
                histograms[len(old) + row] = pdf[::-1] if self.scale.high == "similar" else pdf
        self._answers = replace(
            old,
            pair=np.concatenate([old.pair, pairs]),
            rater=np.concatenate([old.rater, raters]),
            value=np.concatenate([old.value, values]),
            half_width=np.concatenate([old.half_width, half_widths]),
            correctness=np.ones(len(self._rater_number)),  # Worked out before each fit.
            histograms=histograms,
        )


def _positions(item_ids: list[Any]) -> dict[Any, int]:
    if not MIN_ITEMS <= len(item_ids) <= MAX_ITEMS:
        raise InputError(
            f"A study needs {MIN_ITEMS} to {MAX_ITEMS:,} items, not {len(item_ids):,}."
        )
    repeated, times = Counter(item_ids).most_common(1)[0]
    if times > 1:
        raise InputError(f"The item id {repeated!r} occurs {times} times; ids must differ.")
    return {item_id: position for position, item_id in enumerate(item_ids)}


def _rows(rows: Any) -> Iterable[Row]:
    if not hasattr(rows, "columns"):
        return list(rows)
    if missing := [column for column in COLUMNS if column not in rows.columns]:
        raise InputError(f"The table lacks {', '.join(missing)}; it needs {', '.join(COLUMNS)}.")
    return zip(*(rows[column].to_list() for column in COLUMNS), strict=True)


def _least_asked(answers: Answers, pending: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Random pairs, none twice before all have been asked."""
    n_pairs = pair_count(answers.n_items)
    asked = answers.counts() + np.bincount(pending, minlength=n_pairs)
    return np.resize(np.argsort(asked + rng.random(n_pairs)), count)
