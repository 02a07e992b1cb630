"""A folder with a matrix for each group of raters."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from pairgauge.results.estimate import Estimate
from pairgauge.results.folder import GROUP_FILES
from pairgauge.results.tables import DECIMALS, matrix_pieces
from pairgauge.results.writing import from_frame, write_csv

INDEX_FILE, MATRIX_FILE = GROUP_FILES


def write_matrices(folder: Path, groups: Iterable[tuple[str, Estimate]]) -> pd.DataFrame:
    """In place of any earlier ones. Gives the index, which is written last.

    The files are numbered, since a group's name may be text that a rater typed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for name in GROUP_FILES:
        for stale in folder.glob(name):
            stale.unlink()
    rows = []
    for number, (name, group) in enumerate(groups, 1):
        file = MATRIX_FILE.replace("*", f"{number:03}")
        write_csv(folder / file, matrix_pieces(group.item_ids, group.matrix, DECIMALS))
        asked, error = (group.answers.counts() > 0).mean(), group.variance() ** 0.5
        rows.append((name, len(group.workers), len(group.answers), asked, error, file))
    index = pd.DataFrame(
        rows, columns=["group", "raters", "answers", "share_asked", "error", "file"]
    )
    write_csv(folder / INDEX_FILE, [from_frame(index.round(DECIMALS))], private=True)
    return index
