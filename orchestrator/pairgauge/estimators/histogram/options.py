"""The options of the histogram estimators."""

from typing import Literal

from pydantic import Field

from pairgauge.estimators.options import EstimatorOptions


class HistogramOptions(EstimatorOptions):
    buckets: int = Field(4, ge=2, le=64)
    """The slices of each histogram."""
    aggregation: Literal["convolution", "average"] = "convolution"
    """How a pair's answers combine: Conv-Inp-Aggr, or the BL-Inp-Aggr baseline."""
    correctness: float | None = Field(None, gt=0, le=1)
    """The same for every rater. By default each one's own, from screening or agreement."""
    relaxation: float = Field(1.0, ge=1)
    """The constant c of the relaxed triangle inequality."""
    least_squares_weight: float = Field(0.5, gt=0, lt=1)
    """The λ of LS-MaxEnt-CG."""
