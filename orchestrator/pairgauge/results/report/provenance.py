"""The record of what was really done: where the answers came from, and which of them count."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pairgauge.arrays import Bools
from pairgauge.raters.copies import copied
from pairgauge.results.contents import EARLIER, PERSON, SIMULATED, Results
from pairgauge.results.estimate import Estimate

NO_WEIGHT = 0.005
"""A weight below this prints as 0.00."""
_DROPS_COPIES = ("latent",)


class Tally(NamedTuple):
    """Some answers, and how many raters gave them."""

    answers: int
    raters: int


@dataclass(frozen=True)
class Provenance:
    """Each answer of `sources` is in just one of the six parts that follow it."""

    sources: dict[str, Tally]
    """By the raters' origin, for those origins that gave any answer."""
    excluded: Tally
    of_one_item: int
    """Answers that compare an item with itself."""
    unfitted: int
    """Answers that came while the fit was running."""
    dropped_copies: int
    ignored: Tally
    """From raters to whom the model gave no weight."""
    used: Tally
    mirrored: Tally
    """The part of `used` from raters who answer back to front."""
    marks: dict[Any, str]
    """By worker, a word for each rater of `ignored` and of `mirrored`."""
    counted_copies: int
    """The part of `used` that copies other answers, where the estimator does not allow for it."""
    questions: int
    """How many different questions the used answers cover."""

    @classmethod
    def of(cls, results: Results, estimate: Estimate) -> "Provenance":
        table, fitted, kind = results.answers, estimate.answers, estimate.told.kind
        origins = results.rater_table.reindex(columns=["worker", "origin"]).set_index("worker")
        origin = table["worker"].map(origins["origin"].astype(object).fillna(EARLIER))
        is_excluded = table.get("excluded", pd.Series(False, table.index)).astype(bool)
        twice = [table[one] == table[other] for one, other in combinations(kind.item_columns, 2)]
        of_one_item = int((np.any(twice, axis=0) & ~is_excluded).sum())

        def by_name(chosen: "pd.Series[bool]") -> Tally:
            return Tally(int(chosen.sum()), table["worker"][chosen].nunique())

        def by_number(chosen: Bools) -> Tally:
            return Tally(int(chosen.sum()), len(np.unique(fitted.rater[chosen])))

        judged, workers = estimate.fit.rater_table(), estimate.workers
        flags = judged.get("flag", np.full(fitted.n_raters, ""))[fitted.rater]
        copies = copied(fitted) if len(fitted) else np.zeros(len(fitted), np.bool_)
        dropped = copies & (estimate.told.estimator in _DROPS_COPIES)
        # A reversed rater's weight is that of their answers as given, not as mirrored.
        mirrored = (flags == "reversed") & ~dropped
        weightless = (flags != "") | (judged["weight"][fitted.rater] < NO_WEIGHT)
        ignored = weightless & ~mirrored & ~dropped
        used = ~ignored & ~dropped
        tallies = {each: by_name(origin == each) for each in (EARLIER, PERSON, SIMULATED)}
        return cls(
            sources={each: tally for each, tally in tallies.items() if tally.answers},
            excluded=by_name(is_excluded),
            of_one_item=of_one_item,
            unfitted=max(0, int((~is_excluded).sum()) - of_one_item - len(fitted)),
            dropped_copies=int(dropped.sum()),
            ignored=by_number(ignored),
            used=by_number(used),
            mirrored=by_number(mirrored),
            marks={
                workers[rater]: mark
                for mark, given in (("ignored", ignored), ("reversed", mirrored))
                for rater in np.unique(fitted.rater[given])
            },
            counted_copies=int((copies & used).sum()),
            questions=len(np.unique(fitted.questions()[used])),
        )

    @property
    def total(self) -> int:
        return sum(tally.answers for tally in self.sources.values())

    @property
    def collected(self) -> int:
        """The answers that did not come from the user's own files."""
        return self.total - self.sources.get(EARLIER, Tally(0, 0)).answers
