"""How well the report's maps keep kinds together.

python benchmarks/result_files.py RESULTS ITEMS    (labels such as "Basalt 3" give the kind)
"""

from pathlib import Path

import numpy as np
import typer
from scipy.spatial.distance import cdist

import pairgauge
from pairgauge.analysis.coordinates import embed
from pairgauge.analysis.neighbourhoods import lay_out


def kinds(results: Path, items: Path) -> None:
    """The share of each item's five nearest that are of its own kind."""
    distances = pairgauge.read_results(results)
    labels = {item.id: item.label for item in pairgauge.read_items(items)}
    kind = np.array([labels[item_id].rpartition(" ")[0] for item_id in distances.item_ids])
    same = kind[:, None] == kind
    flat = embed(distances.matrix, 2)
    near = lay_out(distances.matrix, flat)
    print(f"Chance: {(same.sum() - len(kind)) / (same.size - len(kind)):.1%}")
    for name, matrix in (
        ("Estimate", distances.matrix),
        ("Neighbourhoods map", cdist(near, near)),
        ("Distances map", cdist(flat, flat)),
    ):
        nearest = (matrix + np.diag(np.full(len(kind), np.inf))).argsort(axis=1)[:, :5]
        print(f"{name}: {np.take_along_axis(same, nearest, axis=1).mean():.1%}")


if __name__ == "__main__":
    typer.run(kinds)
