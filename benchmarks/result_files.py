"""Benchmarks of the report's maps and clusters.

python benchmarks/result_files.py kinds RESULTS ITEMS    (labels such as "Basalt 3" give the kind)
python benchmarks/result_files.py scikit-learn [SIZES...]
"""

import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import pairgauge.results.report.page  # So that import times leave out what the report loads anyway.
from pairgauge.arrays import Floats, Ints
from pairgauge.results.analysis import clusters, coordinates, neighbourhoods

SIZES = [40, 400, 3_000, 10_000]
app = typer.Typer()


@app.command()
def kinds(results: Path, items: Path) -> None:
    """The share of each item's five nearest that are of its own kind."""
    distances = pairgauge.read_results(results)
    labels = {item.id: item.label for item in pairgauge.read_items(items)}
    kind = np.array([labels[item_id].rpartition(" ")[0] for item_id in distances.item_ids])
    same = kind[:, None] == kind
    flat = coordinates.embed(distances.matrix, 2)
    near = neighbourhoods.lay_out(distances.matrix, flat)
    print(f"Chance: {(same.sum() - len(kind)) / (same.size - len(kind)):.1%}")
    for name, matrix in (
        ("Estimate", distances.matrix),
        ("Neighbourhoods map", cdist(near, near)),
        ("Distances map", cdist(flat, flat)),
    ):
        print(f"{name}: {np.take_along_axis(same, _five_nearest(matrix), axis=1).mean():.1%}")


@app.command()
def scikit_learn(sizes: Annotated[list[int], typer.Argument()] = SIZES) -> None:
    """Our SMACOF, t-SNE and silhouette beside scikit-learn's, each in a new process."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for n_items, method, ours in product(sizes, METHODS, (True, False)):
            if method != "t-SNE" or n_items <= neighbourhoods.MAX_ITEMS:
                print(pool.submit(_measure, method, n_items, ours).result(), flush=True)


def _measure(method: str, n_items: int, ours: bool) -> str:
    """CPU time with the import, then the peak of a second call's allocations."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(10, 8))[np.arange(n_items) % 10] + rng.normal(0, 0.5, (n_items, 8))
    matrix = cdist(points, points)
    matrix /= matrix.max()
    prepare, run, score = METHODS[method]
    prepared = prepare(matrix)
    with threadpool_limits(1):
        start = time.process_time()
        result = run(matrix, prepared, ours)
        seconds = time.process_time() - start
        tracemalloc.start()
        run(matrix, prepared, ours)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    return (
        f"{method}, {n_items:,} items, {'pairgauge' if ours else 'scikit-learn'}: "
        f"{seconds:.2f} s, {megabytes:,.0f} MB, {score(matrix, result)}"
    )


def _smacof(matrix: Floats, _: None, ours: bool) -> Floats:
    """Both have the same start and the same limit on iterations."""
    if ours:
        return coordinates.embed(matrix, 2)
    from sklearn.manifold import smacof

    start, limit = coordinates.classical_mds(matrix, 2), coordinates.iteration_limit(matrix)
    return smacof(matrix, init=start, n_init=1, max_iter=limit)[0]


def _tsne(matrix: Floats, start: Floats, ours: bool) -> Floats:
    if ours:
        return neighbourhoods.lay_out(matrix, start)
    from sklearn.manifold import TSNE

    perplexity, start = min(30, len(matrix) / 4), 1e-4 * start / start.std()
    tsne = TSNE(perplexity=perplexity, metric="precomputed", init=start, max_iter=500)
    return tsne.fit_transform(matrix)


def _silhouettes(matrix: Floats, cuts: list[Ints], ours: bool) -> list[float]:
    if ours:
        return [clusters.silhouette(matrix, labels) for labels in cuts]
    from sklearn.metrics import silhouette_score

    return [silhouette_score(matrix, labels, metric="precomputed") for labels in cuts]


def _cuts(matrix: Floats) -> list[Ints]:
    tree = clusters.tree(matrix)
    return [clusters.cut(tree, count) for count in range(2, min(len(matrix) // 2, 40) + 1)]


def _neighbours_kept(matrix: Floats, points: Floats) -> str:
    true, mapped = _five_nearest(matrix), _five_nearest(cdist(points, points))
    return f"{(true[:, :, None] == mapped[:, None]).any(axis=2).mean():.1%} of five nearest kept"


def _five_nearest(matrix: Floats) -> Ints:
    return (matrix + np.diag(np.full(len(matrix), np.inf))).argsort(axis=1)[:, :5]


# For each method: the untimed preparation, the timed call, and the quality of its result.
METHODS = {
    "SMACOF": (lambda _: None, _smacof, lambda *fit: f"stress {coordinates.stress(*fit):.4f}"),
    "t-SNE": (lambda matrix: coordinates.embed(matrix, 2), _tsne, _neighbours_kept),
    "Silhouette": (_cuts, _silhouettes, lambda _, scores: f"best {max(scores):.6f}"),
}

if __name__ == "__main__":
    app()
