"""The core loop: ask for pairs, tell the answers, estimate every distance."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from pairgauge.answer_log import AnswerLog, IdPair, Row
from pairgauge.answers import Answers
from pairgauge.arrays import pair_items
from pairgauge.errors import InputError
from pairgauge.estimators import DEFAULT_ESTIMATORS, ENTITY_ESTIMATORS, estimator_type, snapshots
from pairgauge.estimators.even_spread import least_asked
from pairgauge.estimators.forecast import ForecastRecord
from pairgauge.estimators.histogram.options import HistogramOptions
from pairgauge.fit import Fit
from pairgauge.raters.correctness import Correctness
from pairgauge.results.estimate import Estimate
from pairgauge.scale import IS_SAME, Scale
from pairgauge.settings import (
    MAX_ASKED,
    High,
    Kind,
    Over,
    Selection,
    Settings,
    check_choice,
)

if TYPE_CHECKING:
    from pandas import DataFrame

_FITTING, _ASKING = range(2)


class Study:
    """Learns the distance between every pair of items from ratings of a few pairs.

    The same seed and the same calls give the same questions and the same estimates.
    """

    def __init__(
        self,
        item_ids: Iterable[Hashable],
        scale: tuple[float, float] | None = None,
        high: High | None = None,
        estimator: str | None = None,
        seed: int = Settings.seed,
        *,
        kind: Kind = "rating",
        over: Over = Settings.over,
        selection: Selection = Settings.selection,
        rater_correctness: Mapping[Any, float] | None = None,
        tolerate_conflicts: bool = Settings.tolerate_conflicts,
        texts: Iterable[str] = Settings.texts,
        **options: Any,
    ) -> None:
        check_choice("kind", kind, get_args(Kind))
        self._item_ids = _listed("item_ids", item_ids)
        self.estimator = estimator or DEFAULT_ESTIMATORS[kind]
        same_or_different = kind == "same" or self.estimator in ENTITY_ESTIMATORS
        self.scale = _scale(scale, high, kind, same_or_different)
        self._log = AnswerLog(self._item_ids, self.scale, same_or_different)
        self._settings = Settings(
            item_ids=[str(item_id) for item_id in self._item_ids],
            seed=seed,
            over=over,
            selection=selection,
            tolerate_conflicts=tolerate_conflicts,
            texts=_listed("texts", texts),
        )
        self._fitter = estimator_type(self.estimator)(self._settings, options)
        self._options: HistogramOptions = self._fitter.options
        self._correctness = Correctness(
            self._options.correctness, dict(rater_correctness or {}), self._options.buckets
        )
        self._pending: Counter[int] = Counter()
        self._forecasts = ForecastRecord()
        self._latest: Estimate | None = None
        self._is_stale = False

    @property
    def item_ids(self) -> list[Any]:
        """The ids in the order of the matrices, as a new list each time."""
        return list(self._item_ids)

    def ask(self, count: int, raters_per_pair: int = 1) -> list[IdPair]:
        """Exactly `count` pairs, most useful first, allowing for those that are still out."""
        if not (0 <= count <= MAX_ASKED and raters_per_pair >= 1):
            raise InputError(f"Ask for 0 to {MAX_ASKED:,} pairs, and 1 or more raters for each.")
        if not count:
            return []
        pending = np.sort(np.fromiter(self._pending.elements(), np.int64))
        rng = self._rng(_ASKING, len(pending))
        if self._settings.selection == "random":
            asked = np.append(self._log.answers().pair, pending)
            pairs = least_asked(len(self._item_ids), count, asked, rng)
        else:
            pairs = self._current().fit.choose(count, pending, raters_per_pair, rng)
        self._pending.update(pairs.tolist() * raters_per_pair)
        first, second = pair_items(len(self._item_ids), pairs)
        return [(self._item_ids[a], self._item_ids[b]) for a, b in zip(first, second, strict=True)]

    def expect(self, pairs: Iterable[IdPair]) -> None:
        """Say which answers are still to come, in place of what `ask` has counted."""
        self._pending = Counter(self._log.number(pairs).tolist())

    def tell(self, rows: "Iterable[Row] | DataFrame") -> None:
        """Take `(worker, a, b, rating)` rows: all of them or, if one is wrong, none.

        An item's distance from itself is zero whatever anyone says, so such rows are not used.
        """
        pairs = self._log.add(rows)
        self._is_stale |= bool(len(pairs))
        for pair in filter(self._pending.__contains__, pairs.tolist()):
            self._pending[pair] -= 1
            if not self._pending[pair]:
                del self._pending[pair]

    def screen(self, results: Mapping[Any, tuple[int, int]]) -> None:
        """Give each worker's checks so far, as (passed, asked), which set their correctness."""
        if results != self._correctness.checks:
            self._correctness = replace(self._correctness, checks=dict(results))
            self._is_stale |= bool(len(self._log))

    def estimate(self) -> Estimate:
        """Fits first, if anything has been told since the last fit."""
        # A copy, so that the study does not hold on to the matrices that its user asks for.
        return replace(self._current())

    def groups(self) -> list[Estimate]:
        """An estimate for each group of raters with a view of its own, largest first, if any."""
        from pairgauge.raters.groups import split

        workers = self._log.workers
        return [
            Estimate(
                self._item_ids,
                [workers[member] for member in members],
                answers,
                self._fitter.fit(answers, None, self._rng(_FITTING)),
                self._settings,
                self._options,
                forecast=None,
            )
            for members, answers in split(self._answers())
        ]

    def snapshot(self) -> bytes:
        """The current fit, as plain arrays, for `restore` in another process."""
        current = self._current()
        arrays = {"forecast_record": self._forecasts.rows, **current.fit.state()}
        return snapshots.pack(arrays, self._fingerprints(current.answers))

    def restore(self, snapshot: bytes) -> None:
        """Go on from a snapshot, after telling the answers that its study had been told.

        Raises InputError, and changes nothing, if the items, answers or estimator differ.
        """
        answers = self._answers()
        state = snapshots.unpack(snapshot, self._fingerprints(answers))
        forecasts = ForecastRecord(state.pop("forecast_record"))
        self._adopt(answers, self._fitter.restore(answers, state, self._rng(_FITTING)), forecasts)

    def _fingerprints(self, answers: Answers) -> dict[str, str]:
        return snapshots.fingerprints(self.estimator, self._settings.item_ids, answers)

    def _current(self) -> Estimate:
        latest = self._latest
        if latest is not None and not self._is_stale:
            return latest
        answers, forecasts = self._answers(), self._forecasts
        if latest is not None and len(latest.answers):
            forecasts = forecasts.extended(latest.fit, answers, seen=len(latest.answers))
        fit = self._fitter.fit(answers, latest.fit if latest else None, self._rng(_FITTING))
        return self._adopt(answers, fit, forecasts)

    def _adopt(self, answers: Answers, fit: Fit, forecasts: ForecastRecord) -> Estimate:
        self._forecasts, self._is_stale = forecasts, False
        self._latest = Estimate(
            self._item_ids,
            self._log.workers,
            answers,
            fit,
            self._settings,
            self._options,
            forecasts.check(),
        )
        return self._latest

    def _answers(self) -> Answers:
        answers = self._log.answers()
        return replace(answers, correctness=self._correctness.of(self._log.workers, answers))

    def _rng(self, *purpose: int) -> np.random.Generator:
        # Derived from the study's state, so that a restored study draws the same numbers.
        return np.random.default_rng([self._settings.seed, len(self._log), *purpose])


def _listed(name: str, entries: Iterable[Any]) -> list[Any]:
    """Refuses what would iterate as something else: a table's column names, a path's letters."""
    is_path = isinstance(entries, PathLike) or (isinstance(entries, str) and not entries.isalnum())
    if is_path or hasattr(entries, "columns"):
        raise InputError(
            f"{name} needs one entry for each item, such as a list or one column of a table. "
            "`pairgauge.read_items` reads a file."
        )
    return list(entries)


def _scale(
    ends: tuple[float, float] | None, high: High | None, kind: Kind, same_or_different: bool
) -> Scale:
    if high is not None:
        low, top = (0, 1) if ends is None else ends
        return Scale(low, top, high)
    if ends is None and same_or_different:
        # Without `kind`, an entity estimator is told distances.
        return IS_SAME if kind == "same" else Scale(0, 1, "different")
    raise InputError('Say what a high rating means, with high="similar" or high="different".')
