"""The core loop: ask for questions, tell the answers, estimate every distance."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pairgauge.answer_log import AnswerLog, Row
from pairgauge.answers import Answers
from pairgauge.arrays import Ints
from pairgauge.asking import SURPLUS, Asked, unrepeated, whole
from pairgauge.errors import InputError, if_damaged
from pairgauge.estimators import estimator_type
from pairgauge.estimators.forecast import ForecastRecord
from pairgauge.fitting import ASKING, Fits, Fitted
from pairgauge.positions import Positions
from pairgauge.progress import showing
from pairgauge.questions import kind_type, served_kind
from pairgauge.raters.correctness import Correctness
from pairgauge.results.estimate import Estimate, Told
from pairgauge.results.notebook import facts_html
from pairgauge.settings import MAX_ASKED, High, Over, Population, Selection, Settings, per_item

if TYPE_CHECKING:
    from pandas import DataFrame

    from pairgauge.features.features import Features

_STORED_SETTINGS = (
    *("seed", "kind", "over", "population", "selection", "tolerate_conflicts", "texts"),
)


class Study:
    """Learns the distance between every pair of items from the answers to a few questions.

    The same seed and the same calls give the same questions and the same estimates.

    Args:
        item_ids: A different id for each item, in the order that the matrices will have.
        scale: The lowest and the highest rating. By default 0 and 1.
        high: What the top of the scale means, "similar" or "different". Ratings need it.
        estimator: The method's name. By default "latent", or "tri-exp-er" for "same".
        seed: Fixes every random choice.
        kind: "rating", "same" for same-or-different, or a choice: "triplet" or "odd-one-out".
        features: What the items are like: an array with a row for each item, a DataFrame indexed
            by id, or a square matrix of distances. The model learns how far to trust them.
        over: Whether questions aim to lower the "mean" variance, the "max", or that of each
            item's ten nearest "neighbours", which estimators other than "latent" take as "mean".
        population: Whose mean answer a distance is. With "crowd", that of the crowd from which
            the raters come, so its sd allows for who came. With "raters", these people's own.
        selection: "best" asks what would teach most; "random" spreads the questions evenly.
        rater_correctness: By worker, the probability that an answer is right, where it is known.
        tolerate_conflicts: Whether answers that the estimator cannot reconcile give the nearest
            fit and a note, in place of an error.
        texts: What each item says, for entity resolution.
        progress: Whether a long fit counts its seconds in a terminal or a notebook.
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
        progress: bool = True,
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
        self._fits = Fits(self.estimator, fitter_type(self._settings, options))
        served = self._fits.estimator.options
        self._correctness = Correctness(
            served.correctness, dict(rater_correctness or {}), served.buckets
        )
        self._scale_as_given = {"scale": None if scale is None else list(scale), "high": high}
        self._progress = progress
        self._asked = Asked()
        self._latest: Estimate | None = None

    @property
    def item_ids(self) -> list[Any]:
        """The ids in the order of the matrices, as a new list each time."""
        return list(self._item_ids)

    @property
    def answers(self) -> "DataFrame":
        """Every answer so far, as a new table that `tell` takes back."""
        from pairgauge.answer_frames import as_frame

        return as_frame(self._log.rows(len(self._log)), self.kind)

    def ask(self, count: int, raters_per_pair: int = 1, *, worker: Any = None) -> list[Row]:
        """Choose the next questions, allowing for those that are still out.

        Args:
            count: How many questions to give.
            raters_per_pair: How many people will answer each of them.
            worker: Who will answer. They get no question twice, while any other is left.

        Returns:
            Exactly `count` tuples of item ids, such as `(a, b)`, most useful first.
        """
        count, copies = whole("count", count), whole("raters_per_pair", raters_per_pair)
        if not (0 <= count <= MAX_ASKED and copies >= 1):
            raise InputError(f"Ask for 0 to {MAX_ASKED:,} pairs, and 1 or more raters for each.")
        if not count:
            return []
        pending = self._asked.still_out()
        rng = self._fits.rng(len(self._log), ASKING, len(pending))
        if worker is None:
            chosen = self._choose(count, pending, copies, rng)
        else:
            answered = np.unique(self._log.answered(worker))
            known, n_items = np.sort(np.append(pending, answered)), len(self._item_ids)
            ranked = self._choose(SURPLUS * count, known, copies, rng)
            chosen = unrepeated(self.kind, n_items, ranked, count, answered, pending, rng)
        self._asked.add(chosen, copies)
        return self._named(chosen)

    def expect(self, pairs: Iterable[Row]) -> None:
        """Say which answers are still to come, in place of what `ask` has counted.

        Args:
            pairs: Questions as `ask` gives them, each once for every answer that it awaits.
        """
        self._asked.pending = Counter(self._log.number(pairs).tolist())

    def tell(self, rows: "Iterable[Row] | DataFrame") -> None:
        """Take answers: all of them or, if one is wrong, none.

        An item's distance from itself is zero whatever anyone says, so such rows are not used.

        Args:
            rows: `(worker, a, b, rating)` tuples, or a DataFrame with those columns. A rating is
                a number, a `Range` or a `Histogram`. For "same" it is `is_same`, True or False.
                Choices are `(worker, anchor, chosen, other)` or `(worker, odd, a, b)`.

        Raises:
            InputError: Naming the first row that is wrong.
        """
        answered = self._log.add(rows)
        if len(answered):
            self._latest = None
        self._asked.receive(answered)

    def add_items(
        self, ids: Iterable[Hashable], features: Any = None, texts: Iterable[str] = ()
    ) -> None:
        """Append items. The answers and the questions that are out are kept.

        Args:
            ids: A new id for each item.
            features: A row for each new item, with the study's columns; or features for all the
                items, which replace the study's. With None, the new items have no features.
            texts: What each new item says, for entity resolution.

        Raises:
            InputError: If an id is taken, or the rest does not match. Nothing is then changed.
        """
        if isinstance(ids, str) or isinstance(texts, str):
            raise InputError('Give `ids` and `texts` as lists, even for one item: ["zebra"].')
        added, said, old = per_item("ids", ids), per_item("texts", texts), self._settings
        if not added:
            return
        item_ids = [*self._item_ids, *added]
        Positions(item_ids)
        if said or old.texts:
            said = [*(old.texts or [""] * old.n_items), *(said or [""] * len(added))]
        if old.features or features is not None:
            from pairgauge.features.extending import extended

            features = extended(old.features, item_ids, len(added), features)
        settings = replace(old, item_ids=list(map(str, item_ids)), texts=said, features=features)
        estimator = type(self._fits.estimator)(settings, self._options())
        pending, asked = map(self._named, (self._asked.still_out(), self._asked.ever_chosen()))
        self._log.relist(item_ids)
        self._item_ids, self._settings = item_ids, settings
        self._fits, self._latest = Fits(self.estimator, estimator), None
        self._asked.chosen = set(self._log.number(asked).tolist())
        self.expect(pending)

    def screen(self, results: Mapping[Any, tuple[int, int]]) -> None:
        """Give the results of screening, which set each worker's correctness.

        Args:
            results: By worker, all their checks so far, as `(passed, asked)`.
        """
        if results != self._correctness.checks:
            self._correctness = replace(self._correctness, checks=dict(results))
            self._latest = None

    def estimate(self) -> Estimate:
        """Every distance with its uncertainty. Fits first, if there are new answers."""
        # A copy, so that the study does not hold on to the matrices that its user asks for.
        return replace(self._current())

    @property
    def is_checkpoint_due(self) -> bool:
        """Whether a fit now would bear on later ones. Other calls of `estimate` change nothing."""
        return self._fits.is_checkpoint_due(len(self._log))

    def groups(self) -> list[Estimate]:
        """An estimate for each group of raters with a view of its own, largest first, if any."""
        from pairgauge.raters.groups import split

        found, everyone = [], self._log.workers
        for members, answers in split(self._answers()):
            workers = [everyone[member] for member in members]
            fit = self._fits.estimator.fit(answers, None, self._fits.rng(len(self._log)))
            rows = partial(self._log.rows, len(self._log), set(workers))
            found.append(self._estimate(Fitted(answers, fit, ForecastRecord()), workers, rows, 0))
        return found

    def save(self, path: Path | str) -> None:
        """Write the items, settings, features, answers, pending questions and fit to one file.

        It fits nothing and pickles nothing. Only its owner can read the file.

        Args:
            path: The file, which is replaced once all of it is written.
        """
        from pairgauge.study_file import StoredStudy

        settings = {name: getattr(self._settings, name) for name in _STORED_SETTINGS}
        checkpoint, latest = self._fits.checkpoint, self._fits.latest
        fits = filter(None, [checkpoint] if latest is checkpoint else [checkpoint, latest])
        StoredStudy(
            item_ids=self._item_ids,
            settings={"estimator": self.estimator, "progress": self._progress}
            | self._scale_as_given
            | settings
            | self._options(),
            features=self._settings.features,
            rater_correctness=self._correctness.stated_by_worker,
            checks=self._correctness.checks,
            answers=self._log.rows(len(self._log)),
            asked=self._named(self._asked.ever_chosen()),
            chosen=self._asked.answers,
            pending=self._named(self._asked.still_out()),
            fits=[self._fits.pack(fitted, self._log.answers()) for fitted in fits],
        ).write(Path(path))

    @classmethod
    def load(cls, path: Path | str) -> "Study":
        """The study that `save` wrote. After an upgrade of pairgauge, it is fitted afresh.

        Args:
            path: The file.

        Raises:
            InputError: If the file is damaged, or is from a newer pairgauge.
        """
        from pairgauge.study_file import DAMAGED, StoredStudy

        stored = StoredStudy.read(Path(path))
        with if_damaged(DAMAGED.format(path)):
            study = cls(
                stored.item_ids,
                features=stored.features,
                rater_correctness=stored.rater_correctness,
                **stored.settings,
            )
            study.tell(stored.answers)
            study.screen(stored.checks)
            asked = set(study._log.number(stored.asked).tolist())
            study._asked = Asked(asked, answers=int(stored.chosen))
            study.expect(stored.pending)
        with suppress(InputError):  # NumPy's ids come back as Python's, which may print otherwise.
            if fits := [study._fits.unpack(each, study._answers()) for each in stored.fits]:
                study._fits.checkpoint, study._fits.latest = fits[0], fits[-1]
        return study

    def snapshot(self) -> bytes:
        """The state of the fit, as plain arrays, for `restore` in another process."""
        if self.is_checkpoint_due:
            self._current()
        assert self._fits.checkpoint is not None
        return self._fits.pack(self._fits.checkpoint, self._log.answers())

    def restore(self, snapshot: bytes) -> None:
        """Go on from a snapshot, after telling the answers that its study had been told.

        Args:
            snapshot: What `snapshot` gave.

        Raises:
            InputError: If the items, answers or settings differ. Nothing is then changed.
        """
        self._fits.checkpoint = self._fits.latest = self._fits.unpack(snapshot, self._answers())
        self._latest = None

    def __repr__(self) -> str:
        return f"<Study of {len(self._item_ids)} items with {len(self._log)} answers>"

    def _repr_html_(self) -> str:
        """It fits nothing, so that showing a study never takes long."""
        features, scale = self._settings.features, self.scale
        has_scale = "rating" in self.kind.columns()
        facts = {
            "Items": len(self._item_ids),
            "Question": self._settings.kind,
            "Scale": f"{scale.min:g} to {scale.max:g}, high is {scale.high}" if has_scale else None,
            "Estimator": self.estimator,
            "Features": features and features.description,
            "Answers": len(self._log),
            "Raters": len(self._log.workers),
            "Questions still out": self._asked.pending.total(),
        }
        return facts_html("Study", facts)

    def _choose(self, count: int, pending: Ints, copies: int, rng: np.random.Generator) -> Ints:
        if self._settings.selection == "random":
            asked = np.append(self._log.answered(), pending)
            return self.kind.least_asked(len(self._item_ids), count, asked, rng)
        fit = self._current().fit
        with showing("Choosing questions", self._progress):
            return fit.choose(count, pending, copies, rng)

    def _named(self, questions: Ints) -> list[Row]:
        ids = self._item_ids
        keys = self.kind.keys(len(ids), questions)
        return list(zip(*([ids[at] for at in column] for column in keys.T.tolist()), strict=True))

    def _options(self) -> dict[str, Any]:
        return dict(self._fits.estimator.options.model_dump(exclude_unset=True))

    def _current(self) -> Estimate:
        if self._latest is None:
            size = len(self._log)
            with showing(f"Fitting {size:,} answers", self._progress):
                fitted = self._fits.fit(self._answers())
            rows = partial(self._log.rows, size)
            self._latest = self._estimate(fitted, self._log.workers, rows, self._asked.answers)
        return self._latest

    def _estimate(
        self, fitted: Fitted, workers: list[Any], rows: Callable[[], list[Row]], chosen: int
    ) -> Estimate:
        return Estimate(
            self._item_ids,
            workers,
            fitted.answers,
            fitted.fit,
            self._settings,
            self._fits.estimator.options,
            fitted.forecasts.check(),
            Told(self.kind, self.estimator, rows, chosen),
        )

    def _answers(self) -> Answers:
        answers = self._log.answers()
        return replace(answers, correctness=self._correctness.of(self._log.workers, answers))


def _as_features(given: Any, item_ids: list[Any]) -> "Features":
    from pairgauge.features.building import as_features  # It loads pandas.

    return as_features(given, item_ids)
