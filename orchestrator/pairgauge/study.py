"""The core loop: ask for questions, tell the answers, estimate every distance."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pairgauge.answer_log import AnswerLog, Row
from pairgauge.answers import Answers
from pairgauge.errors import InputError
from pairgauge.estimators import estimator_type, snapshots
from pairgauge.estimators.forecast import ForecastRecord
from pairgauge.estimators.histogram.options import HistogramOptions
from pairgauge.fit import Fit
from pairgauge.questions import kind_type, served_kind
from pairgauge.raters.by_rater import only
from pairgauge.raters.correctness import Correctness
from pairgauge.results.estimate import Estimate
from pairgauge.settings import MAX_ASKED, High, Over, Population, Selection, Settings, per_item

if TYPE_CHECKING:
    from pandas import DataFrame

    from pairgauge.features.features import Features

_FITTING, _ASKING = range(2)
# A fit becomes the next checkpoint once the answers have grown by this factor.
CHECKPOINT_GROWTH = 1.15


class _Checkpoint(NamedTuple):
    """The fit that later fits go on from, and that forecasts later answers.

    Fits in between leave no trace, so a study can be rebuilt by repeating its checkpoints alone.
    """

    answers: Answers
    fit: Fit
    forecasts: ForecastRecord


class Study:
    """Learns the distance between every pair of items from the answers to a few questions.

    The same seed and the same calls give the same questions and the same estimates.

    Args:
        item_ids: A different id for each item, in the order that the matrices will have.
        scale: The lowest and the highest rating. By default 0 and 1.
        high: What the top of the scale means, "similar" or "different". Ratings need it.
        estimator: The method's name. By default "latent", or "tri-exp-er" for "same".
        seed: Fixes every random choice.
        kind: The kind of question: "rating", or "same" for same-or-different.
        features: What the items are like: an array with a row for each item, a DataFrame indexed
            by id, or a square matrix of distances. The model learns how far to trust them.
        over: Whether questions aim to lower the "mean" variance, the "max", or that of each
            item's ten nearest "neighbours".
        population: Whose mean answer a distance is. With "crowd", that of the crowd from which
            the raters come, so its sd allows for who came. With "raters", these people's own.
        selection: "best" asks what would teach most; "random" spreads the questions evenly.
        rater_correctness: By worker, the probability that an answer is right, where it is known.
        tolerate_conflicts: Whether answers that the estimator cannot reconcile give the nearest
            fit and a note, in place of an error.
        texts: What each item says, for entity resolution.
        **options: The estimator's own options, such as `buckets`.

    Raises:
        InputError: If a setting is wrong, or the estimator cannot serve this kind or size.
    """

    def __init__(
        self,
        item_ids: Iterable[Hashable],
        scale: tuple[float, float] | None = None,
        high: High | None = None,
        estimator: str | None = None,
        seed: int = Settings.seed,
        *,
        kind: str = Settings.kind,
        features: Any = None,
        over: Over = Settings.over,
        population: Population = Settings.population,
        selection: Selection = Settings.selection,
        rater_correctness: Mapping[Any, float] | None = None,
        tolerate_conflicts: bool = Settings.tolerate_conflicts,
        texts: Iterable[str] = Settings.texts,
        **options: Any,
    ) -> None:
        self._item_ids = per_item("item_ids", item_ids)
        default_estimator = kind_type(kind).default_estimator
        self.estimator = estimator or default_estimator
        fitter_type = estimator_type(self.estimator)
        self.kind = served_kind(kind, fitter_type.kinds, scale, high)
        self.scale = self.kind.scale
        self._log = AnswerLog(self._item_ids, self.kind)
        self._settings = Settings(
            item_ids=[str(item_id) for item_id in self._item_ids],
            seed=seed,
            kind=kind,
            over=over,
            population=population,
            selection=selection,
            tolerate_conflicts=tolerate_conflicts,
            texts=per_item("texts", texts),
            features=None if features is None else _as_features(features, self._item_ids),
        )
        self._fitter = fitter_type(self._settings, options)
        self._options: HistogramOptions = self._fitter.options
        self._correctness = Correctness(
            self._options.correctness, dict(rater_correctness or {}), self._options.buckets
        )
        self._pending: Counter[int] = Counter()
        self._checkpoint: _Checkpoint | None = None
        self._latest: Estimate | None = None
        self._is_stale = False

    @property
    def item_ids(self) -> list[Any]:
        """The ids in the order of the matrices, as a new list each time."""
        return list(self._item_ids)

    def ask(self, count: int, raters_per_pair: int = 1) -> list[Row]:
        """Choose the next questions, allowing for those that are still out.

        Args:
            count: How many questions to give.
            raters_per_pair: How many people will answer each of them.

        Returns:
            Exactly `count` tuples of item ids, such as `(a, b)`, most useful first.
        """
        if not (0 <= count <= MAX_ASKED and raters_per_pair >= 1):
            raise InputError(f"Ask for 0 to {MAX_ASKED:,} pairs, and 1 or more raters for each.")
        if not count:
            return []
        pending = np.sort(np.fromiter(self._pending.elements(), np.int64))
        rng = self._rng(_ASKING, len(pending))
        kind, ids = self.kind, self._item_ids
        if self._settings.selection == "random":
            asked = np.append(kind.numbers(len(ids), self._log.items), pending)
            chosen = kind.least_asked(len(ids), count, asked, rng)
        else:
            chosen = self._current().fit.choose(count, pending, raters_per_pair, rng)
        self._pending.update(chosen.tolist() * raters_per_pair)
        columns = [[ids[at] for at in column] for column in kind.keys(len(ids), chosen).T.tolist()]
        return list(zip(*columns, strict=True))

    def expect(self, pairs: Iterable[Row]) -> None:
        """Say which answers are still to come, in place of what `ask` has counted.

        Args:
            pairs: Questions as `ask` gives them, each once for every answer that it awaits.
        """
        self._pending = Counter(self._log.number(pairs).tolist())

    def tell(self, rows: "Iterable[Row] | DataFrame") -> None:
        """Take answers: all of them or, if one is wrong, none.

        An item's distance from itself is zero whatever anyone says, so such rows are not used.

        Args:
            rows: `(worker, a, b, rating)` tuples, or a DataFrame with those columns. A rating is
                a number, a `Range` or a `Histogram`. For "same" it is `is_same`, True or False.

        Raises:
            InputError: Naming the first row that is wrong.
        """
        answered = self._log.add(rows)
        self._is_stale |= bool(len(answered))
        for question in filter(self._pending.__contains__, answered.tolist()):
            self._pending[question] -= 1
            if not self._pending[question]:
                del self._pending[question]

    def screen(self, results: Mapping[Any, tuple[int, int]]) -> None:
        """Give the results of screening, which set each worker's correctness.

        Args:
            results: By worker, all their checks so far, as `(passed, asked)`.
        """
        if results != self._correctness.checks:
            self._correctness = replace(self._correctness, checks=dict(results))
            self._is_stale |= bool(len(self._log))

    def estimate(self) -> Estimate:
        """Every distance with its uncertainty. Fits first, if there are new answers."""
        # A copy, so that the study does not hold on to the matrices that its user asks for.
        return replace(self._current())

    @property
    def is_checkpoint_due(self) -> bool:
        """Whether a fit now would bear on later ones. Other calls of `estimate` change nothing."""
        last = self._checkpoint
        return last is None or len(self._log) > CHECKPOINT_GROWTH * len(last.answers)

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
        """The state of the fit, as plain arrays, for `restore` in another process."""
        if self.is_checkpoint_due:
            self._current()
        assert self._checkpoint is not None
        answers, fit, forecasts = self._checkpoint
        arrays = {"forecast_record": forecasts.rows, "correctness": answers.correctness}
        arrays |= {"fitted_answers": np.array(len(answers)), **fit.state()}
        return snapshots.pack(arrays, self._fingerprints(self._log.answers()))

    def restore(self, snapshot: bytes) -> None:
        """Go on from a snapshot, after telling the answers that its study had been told.

        Args:
            snapshot: What `snapshot` gave.

        Raises:
            InputError: If the items, answers or settings differ. Nothing is then changed.
        """
        answers = self._answers()
        state = snapshots.unpack(snapshot, self._fingerprints(answers))
        forecasts, size = ForecastRecord(state.pop("forecast_record")), state.pop("fitted_answers")
        fitted = only(answers, np.arange(len(answers)) < size)
        fitted = replace(fitted, correctness=state.pop("correctness"))
        fit = self._fitter.restore(fitted, state, self._rng(_FITTING, answers=len(fitted)))
        self._checkpoint, self._latest = _Checkpoint(fitted, fit, forecasts), None
        if size == len(answers) and np.array_equal(fitted.correctness, answers.correctness):
            self._adopt(*self._checkpoint)

    def _fingerprints(self, answers: Answers) -> dict[str, str]:
        return snapshots.fingerprints(self.estimator, self._settings, answers)

    def _current(self) -> Estimate:
        if self._latest is not None and not self._is_stale:
            return self._latest
        answers, last, forecasts = self._answers(), self._checkpoint, ForecastRecord()
        if last is not None and len(last.answers):
            forecasts = last.forecasts.extended(last.fit, answers, seen=len(last.answers))
        fit = self._fitter.fit(answers, last.fit if last else None, self._rng(_FITTING))
        if self.is_checkpoint_due:
            self._checkpoint = _Checkpoint(answers, fit, forecasts)
        return self._adopt(answers, fit, forecasts)

    def _adopt(self, answers: Answers, fit: Fit, forecasts: ForecastRecord) -> Estimate:
        self._is_stale = False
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

    def _rng(self, *purpose: int, answers: int | None = None) -> np.random.Generator:
        # Derived from the study's state, so that a restored study draws the same numbers.
        told = len(self._log) if answers is None else answers
        return np.random.default_rng([self._settings.seed, told, *purpose])


def _as_features(given: Any, item_ids: list[Any]) -> "Features":
    from pairgauge.features.building import as_features  # It loads pandas.

    return as_features(given, item_ids)
