"""Checking a model's variance against its errors on answers that it had not seen."""

from dataclasses import dataclass, field

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats
from pairgauge.fit import Fit

FEWEST_ANSWERS = 30
SHORTEST_WINDOW, LONGEST_RECORD = 200, 30_000
TOLERANCE = 1.1**2
# How many standard errors of the unexplained error are attributed to chance.
ALLOWED_STANDARD_ERRORS = 0.5
# The check must be precise enough to detect an error of this many times the target.
DETECTABLE_ERROR = 2.0
LEAST_CARRIED, MOST_CARRIED = 0.5, 2.0


@dataclass(frozen=True)
class ForecastCheck:
    """Mean squared errors, on [0, 1], over the latest fresh answers."""

    answers: int
    error: float
    """What the forecasts really missed by."""
    expected: float
    """What the model said they would miss by: its own variance plus the raters' noise."""
    own_variance: float
    """The model's own part of `expected`."""
    standard_error: float
    """How far `error` and `expected` can differ by chance."""

    def supports(self, variance: float, target: float) -> bool:
        """Whether the target still holds with unexplained error added to the variance."""
        # Questions go to uncertain pairs and the model has learnt since, so an excess on those
        # pairs carries over in proportion to what is claimed now.
        carried = np.clip(target / (self.own_variance + 1e-12), LEAST_CARRIED, MOST_CARRIED)
        unexplained = max(
            0.0, self.error - self.expected - ALLOWED_STANDARD_ERRORS * self.standard_error
        )
        return bool(
            self.answers >= FEWEST_ANSWERS
            and min(carried, 1) * self.standard_error <= DETECTABLE_ERROR * target
            and variance + carried * unexplained <= TOLERANCE * target
        )


@dataclass(frozen=True)
class ForecastRecord:
    """For each answer predicted before it was absorbed: squared miss, variance, noise, rater."""

    rows: Floats = field(default_factory=lambda: np.empty((0, 4)))

    def extended(self, fit: Fit, answers: Answers, seen: int) -> "ForecastRecord":
        """With the forecasts of a fit that knew only the first `seen` answers."""
        if seen == len(answers):
            return self
        unseen = slice(max(seen, len(answers) - LONGEST_RECORD), None)
        fresh = np.column_stack([*fit.misses(answers, unseen), answers.rater[unseen]])
        return ForecastRecord(np.concatenate([self.rows, fresh])[-LONGEST_RECORD:])

    def check(self) -> ForecastCheck | None:
        latest = self.rows[-max(SHORTEST_WINDOW, len(self.rows) // 2) :]
        if not len(latest):
            return None
        error, variance, noise, rater = latest.T
        excess = error - variance - noise
        excess -= excess.mean()
        # One rater's errors are correlated, so the standard error is clustered by rater.
        by_rater = np.bincount(rater.astype(np.int64), excess)
        return ForecastCheck(
            answers=len(latest),
            error=float(error.mean()),
            expected=float((variance + noise).mean()),
            own_variance=float(variance.mean()),
            standard_error=float(np.sqrt(max(excess @ excess, by_rater @ by_rater)) / len(latest)),
        )
