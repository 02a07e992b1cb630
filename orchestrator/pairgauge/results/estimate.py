"""What a study knows at one moment."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import numpy as np

from pairgauge.answer_log import AnswerLog
from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints, NamedArrays, pair_items
from pairgauge.estimators.forecast import ForecastCheck
from pairgauge.estimators.histogram.options import HistogramOptions
from pairgauge.estimators.nearest import nearest_crowd_variance, nearest_variance
from pairgauge.estimators.overall import Overall, largest_variances, mean_variances
from pairgauge.fit import Fit, Model
from pairgauge.items import Item
from pairgauge.questions.base import QuestionKind
from pairgauge.results.distances import LEVEL, Distances, check_level
from pairgauge.settings import MOST_EXCESS, Over, Settings, check_choice

if TYPE_CHECKING:
    from pandas import DataFrame

    from pairgauge.results.analysis.lookup import Lookup
    from pairgauge.results.prediction import Prediction


class Told(NamedTuple):
    """How a study came by the answers of an estimate."""

    kind: QuestionKind
    estimator: str
    rows: Callable[[], list[tuple[Any, ...]]]
    """Gives the answers as `Study.tell` took them."""
    chosen: int
    """How many of them are to questions that the study asked."""


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Distances):
    """Distances are on [0, 1], 1 being most different. Matrices follow the order of `item_ids`."""

    _item_ids: Sequence[Any]
    _workers: Sequence[Any]
    answers: Answers
    fit: Fit
    settings: Settings
    options: HistogramOptions
    forecast: ForecastCheck | None
    """How well the latest answers were predicted before they were absorbed."""
    told: Told
    _known: dict[bool, Overall] = field(default_factory=dict)
    """What `_overall` has found. Copies of an estimate share it."""

    @cached_property
    def matrix(self) -> Floats:
        """The estimated distance of every pair, as a square."""
        return self._square(self.fit.mean)

    @cached_property
    def sd(self) -> Floats:
        """The standard deviation of every distance, as a square."""
        return self._square(np.sqrt(self.fit.variance))

    @property
    def entities(self) -> Ints | None:
        """Each item's entity as a number, or None unless the estimator resolves entities."""
        return None if self.fit.clusters is None else self.fit.clusters.copy()

    @cached_property
    def rated(self) -> Bools:
        """Whether each item is in any answer."""
        answers, rated = self.answers, np.zeros(len(self._item_ids), np.bool_)
        rated[np.ravel(pair_items(len(rated), answers.pair))] = True
        rated[answers.choices.ravel()] = True
        return rated

    @cached_property
    def compact(self) -> Model | None:
        """What the result files hold in place of the full tables. None up to 3,000 items."""
        from pairgauge.results.analysis.lookup import is_large

        return self.fit.model() if is_large(len(self._item_ids)) else None

    @property
    def workers(self) -> list[Any]:
        """The raters in the order of `raters`, as a new list each time."""
        return list(self._workers)

    def interval(self, level: float = LEVEL) -> tuple[Floats, Floats]:
        """The lower and the upper bound of every distance, as two squares.

        Args:
            level: The probability with which a distance lies between its bounds.
        """
        check_level(level)
        low, high = self.fit.interval(level)
        return self._square(low), self._square(high)

    def probability(self, rows: "Iterable[Sequence[Any]] | DataFrame") -> Floats:
        """For choices, the chance that a new rater would give each of these answers.

        Args:
            rows: Answers as `Study.tell` takes them but without the worker, or a DataFrame with
                those columns.

        Raises:
            InputError: If the answers are ratings, or a row is not three different items' ids.
        """
        return self.fit.probability(AnswerLog(self._item_ids, self.told.kind).choices_in(rows))

    def variance(self, over: Over = "mean") -> float:
        """The variance of all pairs' distances, as one number.

        Above 1,000 items, "latent" takes the mean from the asked pairs and a sample of the others.

        Args:
            over: "mean" for their mean, "max" for the largest, or "neighbours" for the expected
                squared error of the distances from each item to its ten nearest.
        """
        if over == "neighbours":
            return self._nearest_variance
        return self._overall(over).variance

    def unasked_variance(self, over: Over = "mean") -> float:
        """The variance of the pairs that have no answer (AggrVar), or 0 if there are none.

        Args:
            over: "max" for the largest. The other choices give their mean.
        """
        return self._overall(over).unasked

    def crowd_variance(self, over: Over = "mean") -> float:
        """The part of `variance` that is due to which raters came. Only more raters remove it.

        Args:
            over: As for `variance`.
        """
        if over == "neighbours":
            # Both are sampled, so the part could come out above the whole.
            return min(nearest_crowd_variance(self.fit, len(self._item_ids)), self.variance(over))
        return self._overall(over).crowd

    @property
    def r_hat(self) -> float | None:
        """How far the sampler's chains disagree, 1 being not at all; None with no sampler."""
        return self.fit.r_hat

    @property
    def feature_share(self) -> float | None:
        """How much of the distances' variance the features explain. None if none were used."""
        return self.fit.feature_share

    def meets(self, target: float, over: Over | None = None) -> bool:
        """Whether the variance is within `target`, and can be relied on.

        The fit must have converged, the real RMSE must be unlikely to exceed 1.2 times the
        target's, and the errors on fresh answers must agree.

        Args:
            target: A variance, on distances from 0 to 1.
            over: Whether it is for the "mean" variance, the "max" or that of the "neighbours".
                By default, what the study's questions aim at.
        """
        return self.shortfall(target, over) is None

    def shortfall(self, target: float, over: Over | None = None) -> str | None:
        """Why `meets` is False, as a clause. None if it is True.

        Args:
            target: As for `meets`.
            over: As for `meets`.
        """
        over = over or self.settings.over
        variance = self.variance(over)
        if not variance <= target:
            return "the variance is above the target"
        if not self.fit.converged:
            return f"the fit has not converged (R-hat {self.r_hat:.2f})"
        average = self.variance() if over == "max" else variance
        if self.fit.margin * average > MOST_EXCESS * target:
            return "the answers are too few to rule out a larger error"
        if self.forecast is None or not self.forecast.supports(variance, target):
            return "the errors on fresh answers do not yet bear that out"
        return None

    @property
    def raters(self) -> NamedArrays:
        """Columns with one entry for each of `workers`."""
        counts = np.bincount(self.answers.rater, minlength=len(self.workers))
        columns = {name: column.copy() for name, column in self.fit.rater_table().items()}
        return {"answers": counts, **columns}

    def save(
        self, folder: Path | str, items: Sequence[Item] = (), formats: Sequence[str] = ()
    ) -> None:
        """Write the result files and the report, as `pairgauge estimate` does.

        Args:
            folder: A new folder, or one that holds an earlier estimate.
            items: What `read_items` gives, for the report's labels and media.
            formats: Any of "parquet" and "npy", beside CSV. Above 3,000 items, "full" adds the
                tables of every pair.

        Raises:
            InputError: If files that are not from an earlier estimate would be replaced.
        """
        from pairgauge.results.standalone import save_estimate

        save_estimate(self, Path(folder), items, formats)

    def __repr__(self) -> str:
        return (
            f"<Estimate of {len(self.item_ids)} items from {len(self.answers)} answers, "
            f"variance {self.variance():.2g}>"
        )

    def _facts(self) -> dict[str, object]:
        share = self.feature_share
        return {
            "Answers": len(self.answers),
            "Raters": len(self._workers),
            "Estimator": self.told.estimator,
            "Explained by features": None if share is None else f"{share:.0%}",
            "R-hat": None if self.r_hat is None else f"{self.r_hat:.2f}",
            "Notes": " ".join(self.fit.notes) or None,
        }

    @property
    def _predicted(self) -> Bools:
        features = self.settings.features
        if features is None or self.feature_share is None:
            return super()._predicted
        return features.known & ~self.rated

    @property
    def _lookup(self) -> "Lookup":
        from pairgauge.results.analysis.lookup import Modelled, Squares

        return Modelled(self.compact) if self.compact else Squares(self.matrix, self.sd)

    @cached_property
    def _nearest_variance(self) -> float:
        return nearest_variance(self.fit, len(self._item_ids))

    @cached_property
    def _prediction(self) -> "Prediction":
        from pairgauge.results.prediction import Prediction

        return Prediction.of(self.settings.features, self.fit.predictor())

    def _overall(self, over: Over) -> Overall:
        check_choice("over", over, get_args(Over))
        if (is_max := over == "max") not in self._known:
            over_all = largest_variances if is_max else mean_variances
            self._known[is_max] = over_all(self.fit, len(self._item_ids), self.answers.asked())
        return self._known[is_max]

    def _square(self, condensed: Floats) -> Floats:
        from scipy.spatial.distance import squareform

        return np.asarray(squareform(condensed, checks=False), dtype=np.float64)
