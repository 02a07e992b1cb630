"""How long the default estimator takes, on points that are truly Euclidean.

python -m benchmarks.latent_speed [versus] [replan] [large]
"""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy.spatial.distance import pdist

from benchmarks import peers
from benchmarks.recording import Recording
from pairgauge import Study
from pairgauge.arrays import Floats, Ints

NOISE = 0.1


@contextmanager
def timed(label: str, repeats: int = 1) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label}: {wall / repeats:.2f} s, {cpu / repeats:.2f} s of CPU", flush=True)


def euclidean(n_items: int, answers: int) -> tuple[Recording, Ints, Ints, Floats]:
    """Points in a cube, and noisy answers about random pairs of them."""
    rng = np.random.default_rng(0)
    apart = pdist(rng.random((n_items, 3)))
    data = Recording("euclidean", n_items, apart / apart.max())
    pairs = rng.choice(len(apart), answers, replace=answers > len(apart))
    values = rng.normal(data.truth[pairs], NOISE).clip(0, 1)
    return data, pairs, rng.integers(50, size=answers), values


def cold_fit(data: Recording, pairs: Ints, raters: Ints, values: Floats) -> Study:
    study = Study(range(data.n_items), high="different")
    data.tell(study, pairs, raters, values)
    with timed(f"fit of {data.n_items:,} items and {len(pairs):,} answers"):
        fit = study.estimate().fit
    print(f"  RMSE {data.rmse(fit.mean):.4f}, predicted {np.sqrt(fit.variance.mean()):.4f}")
    return study


def versus() -> None:
    data, pairs, raters, values = euclidean(1000, 40_000)
    cold_fit(data, pairs, raters, values)
    means, counts = peers.tabulate(data.n_items, pairs, values)
    with timed(f"SMACOF in {peers.DIMENSIONS} dimensions"):
        estimates = [peers.smacof(means, counts, dimensions) for dimensions in peers.DIMENSIONS]
    print(f"  best RMSE {min(map(data.rmse, estimates)):.4f}")


def replan() -> None:
    rng = np.random.default_rng(1)
    for n_items, batch in ((100, 500), (40, 20)):
        data = euclidean(n_items, 0)[0]
        study = next(data.replay([20], seed=0))
        study.estimate()
        with timed(f"refit and next {batch} questions at {n_items} items", repeats=4):
            for _ in range(4):
                data.ask_and_tell(study, batch, rng)
                study.estimate()


def large() -> None:
    study = cold_fit(*euclidean(5000, 200_000))
    with timed("next 25,000 questions"):
        study.ask(25_000)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"  snapshot {len(study.snapshot()) / 1e6:.0f} MB, peak memory {peak:.1f} GB")


def main() -> None:
    parts = {part.__name__: part for part in (versus, replan, large)}
    with timed("first fit, with any compiling"):
        cold_fit(*euclidean(10, 50))
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
