"""A study's fits: each goes on from a checkpoint, and can be stored as plain arrays."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pairgauge.answers import Answers
from pairgauge.errors import if_damaged
from pairgauge.estimators import snapshots
from pairgauge.estimators.base import Estimator
from pairgauge.estimators.forecast import ForecastRecord
from pairgauge.fit import Fit
from pairgauge.raters.by_rater import only

FITTING, ASKING = range(2)
# A fit becomes the next checkpoint once the answers have grown by this factor.
CHECKPOINT_GROWTH = 1.15


class Fitted(NamedTuple):
    """A fit, the answers that it has seen, and how well they were forecast."""

    answers: Answers
    fit: Fit
    forecasts: ForecastRecord


@dataclass
class Fits:
    """Later fits go on from the checkpoint, which also forecasts later answers.

    Fits in between leave no trace, so a study can be rebuilt by repeating its checkpoints alone.
    """

    name: str
    estimator: Estimator
    checkpoint: Fitted | None = field(default=None, init=False)
    latest: Fitted | None = field(default=None, init=False)

    def is_checkpoint_due(self, answers: int) -> bool:
        """Whether a fit to this many answers would become the checkpoint."""
        last = self.checkpoint
        return last is None or answers > CHECKPOINT_GROWTH * len(last.answers)

    def fit(self, answers: Answers) -> Fitted:
        """The fit to these answers, which is the latest if that has seen them."""
        if self.latest is not None and _are_same(self.latest.answers, answers):
            return self.latest
        last, forecasts = self.checkpoint, ForecastRecord()
        if last is not None and len(last.answers):
            forecasts = last.forecasts.extended(last.fit, answers, seen=len(last.answers))
        fit = self.estimator.fit(answers, last.fit if last else None, self.rng(len(answers)))
        self.latest = Fitted(answers, fit, forecasts)
        if self.is_checkpoint_due(len(answers)):
            self.checkpoint = self.latest
        return self.latest

    def pack(self, fitted: Fitted, answers: Answers) -> bytes:
        """For `unpack`. `answers` are all that there are, of which the fit has seen the first."""
        arrays = {"forecast_record": fitted.forecasts.rows, **fitted.fit.state()}
        arrays["correctness"] = fitted.answers.correctness
        arrays["fitted_answers"] = np.array(len(fitted.answers))
        return snapshots.pack(arrays, self._fingerprints(answers))

    def unpack(self, snapshot: bytes, answers: Answers) -> Fitted:
        """Raises InputError if the snapshot is of other items, answers or settings."""
        state = snapshots.unpack(snapshot, self._fingerprints(answers))
        with if_damaged(snapshots.UNUSABLE):
            forecasts = ForecastRecord(state.pop("forecast_record"))
            seen = only(answers, np.arange(len(answers)) < state.pop("fitted_answers"))
            seen = replace(seen, correctness=state.pop("correctness"))
            return Fitted(seen, self.estimator.restore(seen, state, self.rng(len(seen))), forecasts)

    def rng(self, answers: int, *purpose: int) -> np.random.Generator:
        """Derived from the study's state, so that a restored study draws the same numbers."""
        seed = self.estimator.settings.seed
        return np.random.default_rng([seed, answers, *(purpose or [FITTING])])

    def _fingerprints(self, answers: Answers) -> dict[str, str]:
        return snapshots.fingerprints(self.name, self.estimator.settings, answers)


def _are_same(earlier: Answers, later: Answers) -> bool:
    """Answers are only ever appended."""
    return len(earlier) == len(later) and np.array_equal(earlier.correctness, later.correctness)
