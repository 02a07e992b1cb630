"""Confidence intervals when both the items and the raters are samples.

Answers that share an item or a rater are not independent. A statistic is therefore recomputed
without each item and without each rater, and the two variances are added, less what they count
more than once: a multiway cluster jackknife.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

from pairgauge.arrays import Floats, Ints

Statistic = Callable[[Floats], Floats]
"""From rows of column totals to one value for each row."""


@dataclass(frozen=True)
class Replicates:
    """A statistic, and its values without each item, question, rater and row in turn."""

    value: float
    without: Sequence[Floats]
    items_per_row: int = 2

    def __sub__(self, other: "Replicates") -> "Replicates":
        paired = zip(self.without, other.without, strict=True)
        without = [mine - theirs for mine, theirs in paired]
        return replace(self, value=self.value - other.value, without=without)

    def map(self, transform: Statistic) -> "Replicates":
        """The replicates of a function of the statistic."""
        value = float(transform(np.asarray(self.value)))
        return replace(self, value=value, without=[transform(values) for values in self.without])

    def interval(self, level: float) -> Floats:
        """The two ends of the confidence interval."""
        items, pairs, raters, rows = map(_variance, self.without)
        # A question's own noise is in the variance of each item, and a row's in its rater's too.
        # Half a surplus copy is left in: with none, 95% intervals covered as little as 92%.
        parts = np.maximum([items - pairs * (self.items_per_row - 1.5), raters - rows], [pairs, 0])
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
    """For rows that each belong to some items, their question, and some raters."""

    def __init__(self, items: Sequence[Ints], questions: Ints, raters: Sequence[Ints]) -> None:
        self._groupings = [_membership(labels) for labels in (items, [questions], raters)]
        self._items_per_row = len(items)

    def replicates(self, statistic: Statistic, rows: Floats) -> Replicates:
        """Of a statistic that depends only on the totals of the columns of `rows`."""
        totals = rows.sum(axis=0)
        removed = [*(members @ rows for members in self._groupings), rows]
        with np.errstate(divide="ignore", invalid="ignore"):
            without = [statistic(totals - part) for part in removed]
            return Replicates(float(statistic(totals[None])[0]), without, self._items_per_row)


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
