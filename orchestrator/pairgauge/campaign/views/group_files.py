"""A matrix for each group of raters."""

from collections.abc import Sequence
from pathlib import Path

from pairgauge.raters.groups import MOST_GROUPS
from pairgauge.results.estimate import Estimate
from pairgauge.results.folder import GROUP_FILE
from pairgauge.results.tables import DECIMALS, matrix_pieces
from pairgauge.results.writing import write_csv


def write_groups(folder: Path, groups: Sequence[Estimate]) -> list[Path]:
    """Also removes the matrices of groups that no longer exist."""
    paths = [folder / GROUP_FILE.format(number + 1) for number in range(MOST_GROUPS)]
    folder.mkdir(parents=True, exist_ok=True)
    for path, group in zip(paths, groups, strict=False):
        write_csv(path, matrix_pieces(group.item_ids, group.matrix, DECIMALS))
    for path in paths[len(groups) :]:
        path.unlink(missing_ok=True)
    return paths[: len(groups)]
