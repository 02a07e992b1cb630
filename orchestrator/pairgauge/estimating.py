"""Results from files of ratings, with no campaign."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pairgauge.inputs.ratings import Ratings
from pairgauge.items import Item
from pairgauge.results.contents import SIMULATED, Results
from pairgauge.results.folder import RESULT_FILES
from pairgauge.results.standalone import results_of
from pairgauge.results.summary import stored_summary
from pairgauge.study import Study


def estimate_ratings(
    name: str, study: Study, ratings: Ratings, items: Sequence[Item], files: Iterable[Path] = ()
) -> Results:
    """`study` is a new one, of these items. The ratings came from `files`."""
    study.tell(ratings.rows)
    estimate = study.estimate()
    simulated = ratings.simulated or {
        worker for file in files for worker in _simulated_raters(file, estimate.workers)
    }
    results = results_of(
        name, estimate, items, ratings.rows, ratings.names_raters, ratings.notes, simulated
    )
    return replace(results, private_notes=ratings.private_notes)


def _simulated_raters(file: Path, everyone: Sequence[str]) -> Sequence[str]:
    """For a file that marks nobody, as its results folder has them. With no `origin`, everyone."""
    if file.name not in RESULT_FILES or not stored_summary(file.parent).get("simulated"):
        return ()
    try:
        with file.with_name("raters.csv").open(encoding="utf-8", newline="") as table:
            named = [row["worker"] for row in csv.DictReader(table) if row["origin"] == SIMULATED]
    except (OSError, ValueError, KeyError, csv.Error):
        return everyone
    # A matrix names no raters, and several files put their own names before the raters'.
    return [worker for worker in everyone if worker in named] or everyone
