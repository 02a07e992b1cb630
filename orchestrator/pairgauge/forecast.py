"""Checking a model's variance against its errors on answers that it had not seen."""

from dataclasses import dataclass, field

import numpy as np

from pairgauge.arrays import Floats, Ints
from pairgauge.methods.base import Fit

FEWEST_ANSWERS = 30
SHORTEST_WINDOW = 200
TOLERANCE = 1.1**2


@dataclass(frozen=True)
class ForecastCheck:
    """Mean squared errors, on [0, 1], over the latest fresh answers."""

    answers: int
    error: float
    """What the forecasts really missed by."""
    expected: float
    """What the model said they would miss by: its own variance plus the raters' noise."""

    def supports(self, variance: float, target: float) -> bool:
        """Whether the target still holds once unexplained error is added to the model's variance."""
        unexplained = max(0.0, self.error - self.expected)
        return self.answers >= FEWEST_ANSWERS and variance + unexplained <= TOLERANCE * target


@dataclass(frozen=True)
class ForecastRecord:
    """One row for each answer that was predicted before it was absorbed."""

    rows: Floats = field(default_factory=lambda: np.empty((0, 2)))

    def extended(self, fit: Fit, pairs: Ints, raters: Ints, values: Floats) -> "ForecastRecord":
        predicted, noise = fit.predict(pairs, raters)
        fresh = np.column_stack([(values - predicted) ** 2, fit.variance[pairs] + noise])
        return ForecastRecord(np.concatenate([self.rows, fresh]))

    def check(self) -> ForecastCheck | None:
        latest = self.rows[-max(SHORTEST_WINDOW, len(self.rows) // 3) :]
        if not len(latest):
            return None
        error, expected = latest.mean(axis=0)
        return ForecastCheck(len(latest), float(error), float(expected))
