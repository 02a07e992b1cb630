"""The speed of reading and writing files, and how well the report's maps keep kinds together.

python benchmarks/result_files.py speed
python benchmarks/result_files.py kinds RESULTS ITEMS    (labels such as "Basalt 3" give the kind)
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import typer
from scipy.spatial.distance import cdist

import pairgauge
from pairgauge.analysis.coordinates import embed
from pairgauge.analysis.neighbourhoods import lay_out

app = typer.Typer()


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{what}: {time.process_time() - start:.1f} s of CPU")


@app.command()
def speed(ratings: int = 1_000_000, items: int = 2_000) -> None:
    """Read a file of made-up ratings, and write every result file from the first 20 per item."""
    from dataclasses import replace

    from pairgauge.answers import Scale
    from pairgauge.files.estimating import estimate_ratings
    from pairgauge.files.results import write_results
    from pairgauge.items import Item

    rng = np.random.default_rng(0)
    points = rng.random((items, 3))
    a, b = rng.integers(items, size=(2, ratings))
    said = (7 * np.linalg.norm(points[a] - points[b], axis=1) / 3**0.5).round().astype(int)
    rows = (f"w{n // 200},i{a[n]},i{b[n]},{said[n]}\n" for n in range(ratings))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "ratings.csv")
        file.write_text("worker,a,b,rating\n" + "".join(rows))
        with timed(f"Reading {ratings:,} ratings"):
            found = pairgauge.read_ratings(file, (0, 7))
        listed = [Item(item_id) for item_id in found.item_ids]
        some = replace(found, rows=found.rows[: 20 * items])
        results = estimate_ratings("speed", some, listed, Scale(0, 7), estimator="latent", seed=0)
        with timed(f"Writing every result for {len(listed):,} items"):
            write_results(Path(folder), results)
        print(f"report.html: {Path(folder, 'report.html').stat().st_size / 1e6:.2f} MB")


@app.command()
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
    app()
