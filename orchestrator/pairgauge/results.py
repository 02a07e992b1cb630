"""Everything that the result files and the report are made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairgauge.answers import Scale
from pairgauge.arrays import Floats
from pairgauge.estimate import Estimate
from pairgauge.items import Item

_FEWEST_TO_CORRELATE = 5


def read_local_media(name: str) -> bytes | None:
    try:
        return Path(name).read_bytes()
    except OSError:
        return None


@dataclass(frozen=True, eq=False)
class Results:
    name: str
    items: Sequence[Item]
    scale: Scale
    estimate: Estimate | None
    """None if the fit failed; the raw work is written all the same."""
    answers: pd.DataFrame
    """worker, a, b, rating, low, high, histogram (a list or None), and perhaps more."""
    summary: Mapping[str, Any]
    payments: pd.DataFrame | None = None
    rounds: pd.DataFrame | None = None
    """round, answers, spent, variance, forecast_error, forecast_expected."""
    raters: pd.DataFrame | None = None
    """More columns by `worker`, perhaps for raters whom the estimate does not know."""
    prompt: str = ""
    read_media: Callable[[str], bytes | None] = read_local_media

    @property
    def names_raters(self) -> bool:
        """False for ratings from a file that does not say who gave them."""
        return self.summary.get("raters", 0) is not None

    @cached_property
    def rater_table(self) -> pd.DataFrame:
        """Everyone who answered. Those whom the estimate left out have no weight."""
        counts = self.answers["worker"].value_counts(sort=False)
        table = pd.DataFrame({"answers": counts, "weight": float("nan")})
        if self.estimate is not None:
            fitted = pd.DataFrame(self.estimate.raters, index=list(self.estimate.workers))
            fitted["agreement"] = _agreement(self.estimate)
            table = table[["answers"]].join(fitted.drop(columns="answers"))
            table = table.fillna({"weight": 0.0})
        if self.raters is not None:
            extra = self.raters.set_index("worker")
            extra = extra.drop(columns=table.columns, errors="ignore").convert_dtypes()
            table = table.reindex(table.index.union(extra.index, sort=False)).join(extra)
            table = table.fillna({"answers": 0}).astype({"answers": int})
        first = ["answers", "weight"]
        ordered = table[first + [column for column in table.columns if column not in first]]
        return ordered.rename_axis("worker").reset_index()


def _agreement(estimate: Estimate) -> Floats:
    """The correlation of each rater's answers with the estimate, NaN where it has no meaning."""
    answers, n_raters = estimate.answers, len(estimate.workers)

    def totals(values: Floats | None) -> Floats:
        return np.bincount(answers.rater, values, minlength=n_raters).astype(np.float64)

    counts = totals(None)
    said, fitted = (
        values - (totals(values) / counts)[answers.rater]
        for values in (answers.value, estimate.fit.mean[answers.pair])
    )
    spread = np.sqrt(totals(said**2) * totals(fitted**2))
    usable = (counts >= _FEWEST_TO_CORRELATE) & (spread > 1e-9)
    return totals(said * fitted) / np.where(usable, spread, np.nan)
