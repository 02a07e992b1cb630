"""Everything that the result files and the report are made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from pairgauge.items import Item
from pairgauge.results.amendments import Amendment
from pairgauge.results.estimate import Estimate
from pairgauge.results.summary import Summary

EARLIER, PERSON, SIMULATED = "earlier", "person", "simulated"
"""A rater's `origin`: ratings that the user had, or a person or a simulation in the campaign."""


def read_local_media(name: str) -> bytes | None:
    try:
        return Path(name).read_bytes()
    except OSError:
        return None


def unrated_notes(estimate: Estimate) -> list[str]:
    if estimate.rated.all():
        return []
    example = estimate.item_ids[int(estimate.rated.argmin())]
    kind = estimate.told.kind
    answer = "answer" if kind.of_records else "rating" if kind.rated else "choice"
    return [
        f"No {answer} involves {(~estimate.rated).sum():,} of the items, such as {example!r}. "
        f"Their distances are guesses{' from any features' * bool(estimate.feature_share)}."
    ]


@dataclass(frozen=True, eq=False)
class Results:
    """What one export writes."""

    name: str
    items: Sequence[Item]
    estimate: Estimate | None
    """None if the fit failed; the raw work is written all the same."""
    answers: pd.DataFrame
    """The kind's columns, with ratings perhaps low, high and histogram (a list), and any more."""
    summary: Summary
    payments: pd.DataFrame | None = None
    rounds: pd.DataFrame | None = None
    """round, answers, spent, variance, forecast_error, forecast_expected."""
    trials: pd.DataFrame | None = None
    """Every screen of a campaign's submissions."""
    raters: pd.DataFrame | None = None
    """Columns by `worker` that add to the estimator's or replace them, perhaps for more raters."""
    prompt: str = ""
    amendments: Sequence[Amendment] = ()
    names_earlier: bool = True
    """False if a campaign started from ratings that do not say who gave them."""
    is_made_up: bool = False
    """Whether simulated raters answered from a geometry that has nothing to do with the items."""
    is_play_money: bool = False
    """Whether no real money is paid, be the raters people or not."""
    private_notes: Sequence[str] = ()
    """Those of the summary's notes that can name raters."""
    read_media: Callable[[str], bytes | None] = read_local_media

    @property
    def names_raters(self) -> bool:
        """False for ratings from a file that does not say who gave them."""
        return self.summary["raters"] is not None

    @cached_property
    def rater_table(self) -> pd.DataFrame:
        """Everyone who answered. Those whom the estimate left out have no weight."""
        counts = self.answers["worker"].value_counts(sort=False)
        table = pd.DataFrame({"answers": counts, "weight": float("nan")})
        if self.estimate is not None:
            fitted = pd.DataFrame(self.estimate.raters, index=list(self.estimate.workers))
            table = table[["answers"]].join(fitted.drop(columns="answers"))
            table = table.fillna({"weight": 0.0})
        if self.raters is not None:
            extra = self.raters.set_index("worker").convert_dtypes()
            table = table.drop(columns=extra.columns, errors="ignore")
            table = table.reindex(table.index.union(extra.index, sort=False)).join(extra)
            table = table.fillna({"answers": 0}).astype({"answers": int})
        first = ["answers", "weight"]
        ordered = table[first + [column for column in table.columns if column not in first]]
        return ordered.rename_axis("worker").reset_index()
