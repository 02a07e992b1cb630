"""The probability that a rater's answer is right, which Conv-Inp-Aggr needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats
from pairgauge.errors import InputError
from pairgauge.raters.by_rater import Cells

PRIOR_CORRECTNESS = 0.8
# The prior's weight, in answers. Also the fewest comparisons with other raters that are used.
PRIOR_ANSWERS = 5
TOLERANCE = 0.25


def agrees(distance: Floats | float, reference: Floats | float) -> Bools:
    """Whether two ratings are within a quarter of the scale of each other."""
    return np.asarray(np.abs(distance - reference) <= TOLERANCE + 1e-9)


@dataclass(frozen=True)
class Correctness:
    """Each rater's correctness: as the user states it, else from checks, else from agreement."""

    stated: float | None
    stated_by_worker: Mapping[Any, float]
    buckets: int
    checks: Mapping[Any, tuple[int, int]] = field(default_factory=dict)
    """Passed and asked, by worker."""

    def __post_init__(self) -> None:
        if not all(0 < p <= 1 for p in self.stated_by_worker.values()):
            raise InputError("rater_correctness must be above 0 and at most 1.")
        if not all(0 <= passed <= asked for passed, asked in self.checks.values()):
            raise InputError("Give each worker's checks as (passed, asked), with passed <= asked.")

    def of(self, workers: Sequence[Any], answers: Answers) -> Floats:
        default = (
            np.full(len(workers), self.stated) if self.stated else self._estimated(workers, answers)
        )
        stated = self.stated_by_worker
        return np.array(
            [stated.get(w, p) for w, p in zip(workers, default, strict=True)], dtype=float
        )

    def _estimated(self, workers: Sequence[Any], answers: Answers) -> Floats:
        checks = np.array([self.checks.get(worker, (0, 0)) for worker in workers]).reshape(-1, 2).T
        # Raters seldom share a choice, and the estimator weighs them by the choices themselves.
        agreed = np.zeros(checks.shape)
        if not answers.are_choices:
            agreed = _agreement_with_median(Cells.of(answers)[0].shared())
        enough = agreed[1] >= PRIOR_ANSWERS
        right, tried = np.where(checks[1] > 0, checks, np.where(enough, agreed, 0))
        shrunk = PRIOR_CORRECTNESS + (right - PRIOR_CORRECTNESS * tried) / (tried + PRIOR_ANSWERS)
        # At 1 / buckets an answer is uninformative; below that, it would favour other buckets.
        return np.asarray(np.maximum(shrunk, 1 / self.buckets))


def _agreement_with_median(cells: Cells) -> Floats:
    """Answers that agree with the median of the other raters, and answers compared."""
    order = np.lexsort((cells.value, cells.pair))
    value, rater, sizes = cells.value[order], cells.rater[order], np.bincount(cells.pair)
    start, others = (np.cumsum(sizes) - sizes)[cells.pair], sizes[cells.pair] - 1
    lower, upper = (
        value[middle + (middle >= np.arange(len(value)))]
        for middle in (start + (others - 1) // 2, start + others // 2)
    )
    agreed = agrees(value, (lower + upper) / 2)
    # No weight if the others are evenly split; half for disagreeing with a single other rater.
    weight = agrees(lower, upper) * np.where(others > 1, 1, (1 + agreed) / 2)
    return np.array(
        [np.bincount(rater, part, cells.n_raters) for part in (weight * agreed, weight)]
    )
