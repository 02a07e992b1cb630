"""Confidence intervals when both the items and the raters are samples.

Answers that share an item or a rater are not independent. A statistic is therefore recomputed
without each item and without each rater, and the two variances are added, less what they count
more than once: a multiway cluster jackknife.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from pairgauge.arrays import Floats, Ints

Statistic = Callable[[Floats], Floats]
"""From rows of column totals to one value for each row."""


@dataclass(frozen=True)
class Replicates:
    """A statistic, and its values without each item, pair, rater and row in turn."""

    value: float
    without: Sequence[Floats]

    def __sub__(self, other: "Replicates") -> "Replicates":
        paired = zip(self.without, other.without, strict=True)
        return Replicates(self.value - other.value, [mine - theirs for mine, theirs in paired])

    def map(self, transform: Statistic) -> "Replicates":
        """The replicates of a function of the statistic."""
        value = float(transform(np.asarray(self.value)))
        return Replicates(value, [transform(values) for values in self.without])

    def interval(self, level: float) -> Floats:
        """The two ends of the confidence interval."""
        items, pairs, raters, rows = map(_variance, self.without)
        # A pair's own noise is in the variance of both its items, and a row's in its rater's too.
        # Half of the pairs' is left in: with all removed, 95% intervals covered as little as 92%.
        parts = np.maximum([items - pairs / 2, raters - rows], [pairs, 0])
        if not parts.any():
            return np.full(2, self.value)
        # Satterthwaite's degrees of freedom for a sum of variances.
        by_item = self.without[0] if items > pairs else self.without[1]
        each = np.array([_freedom(by_item), _freedom(self.without[2])])
        unsteadiness = (np.array([max(items, pairs), raters]) ** 2 / each).sum()
        freedom = max(parts.sum() ** 2 / unsteadiness, each.min())
        margin = special.stdtrit(freedom, (1 + level) / 2) * np.sqrt(parts.sum())
        return np.array([self.value - margin, self.value + margin])


class Jackknife:
    """For rows that each belong to two items, their pair, and some raters."""

    def __init__(self, items: Sequence[Ints], pairs: Ints, raters: Sequence[Ints]) -> None:
        self._groupings = [_membership(labels) for labels in (items, [pairs], raters)]

    def replicates(self, statistic: Statistic, rows: Floats) -> Replicates:
        """Of a statistic that depends only on the totals of the columns of `rows`."""
        totals = rows.sum(axis=0)
        removed = [*(members @ rows for members in self._groupings), rows]
        with np.errstate(divide="ignore", invalid="ignore"):
            without = [statistic(totals - part) for part in removed]
            return Replicates(float(statistic(totals[None])[0]), without)


def _membership(labels: Sequence[Ints]) -> sparse.csr_array:
    """Which rows each group has."""
    groups = np.unique(np.concatenate(labels), return_inverse=True)[1]
    rows = np.tile(np.arange(len(labels[0])), len(labels))
    return sparse.csr_array(sparse.csr_array((np.ones(len(rows)), (groups, rows))).minimum(1))


def _variance(values: Floats) -> float:
    return float((len(values) - 1) * values.var()) if len(values) > 1 else 0.0


def _freedom(values: Floats) -> float:
    """The degrees of freedom of their variance, which are fewer when a few values dominate it."""
    if not _variance(values):
        return np.inf
    kurtosis = np.mean((values - values.mean()) ** 4) / values.var() ** 2
    return float((len(values) - 1) * 2 / max(kurtosis - 1, 2))
