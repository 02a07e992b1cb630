"""How long the default estimator takes, on simulated answers.

    python -m benchmarks.latent_speed [versus] [million] [replan] [large] [--baseline CHECKOUT]

With a baseline, each part also runs on the pairgauge in that checkout's `orchestrator` folder.
A fit's time includes the distance and sd of every pair.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.latent_shapes import simulate
from benchmarks.recording import Recording
from pairgauge import Study
from pairgauge.arrays import Floats, Ints

PAGE, ANSWERS_PER_RATER = 50, 100


@contextmanager
def timed(label: str, repeats: int = 1) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = (time.perf_counter() - wall) / repeats, (time.process_time() - cpu) / repeats
    print(f"{label}: {wall:.2f} s, {cpu:.2f} s of CPU, load {os.getloadavg()[0]:.1f}", flush=True)


def answered(
    shape: str, n_items: int, answers: int, raters: int = 50
) -> tuple[Recording, Ints, Ints, Floats]:
    """Answers about random pairs."""
    data, rng = simulate(shape, n_items, 0, raters), np.random.default_rng(0)
    pairs = rng.integers(len(data.truth), size=answers)
    return data, pairs, *data.answer(pairs, rng)


def fit(study: Study, data: Recording, label: str) -> None:
    with timed(label):
        found = study.estimate().fit
        mean, variance = found.mean, found.variance
    r_hat = getattr(found, "r_hat", np.nan)
    print(f"  RMSE {data.rmse(mean):.4f}, claimed {variance.mean() ** 0.5:.4f}, R-hat {r_hat:.2f}")


def cold_fit(data: Recording, pairs: Ints, raters: Ints, values: Floats) -> Study:
    study = Study(range(data.n_items), high="different")
    data.tell(study, pairs, raters, values)
    fit(study, data, f"fit of {data.n_items:,} items and {len(pairs):,} answers")
    return study


def versus() -> None:
    data, pairs, raters, values = answered("cube", 1000, 40_000)
    cold_fit(data, pairs, raters, values)
    means, counts = peers.tabulate(data.n_items, pairs, values)
    with timed(f"SMACOF in {peers.DIMENSIONS} dimensions"):
        estimates = [peers.smacof(means, counts, dimensions) for dimensions in peers.DIMENSIONS]
    print(f"  best RMSE {min(map(data.rmse, estimates)):.4f}")


def million() -> None:
    for answers in (100_000, 1_000_000):
        data, *rows = answered("tags", 3000, answers, answers // ANSWERS_PER_RATER)
        study = cold_fit(data, *rows)  # type: ignore[arg-type]
    rng = np.random.default_rng(1)
    pairs = rng.integers(len(data.truth), size=PAGE)
    data.tell(study, pairs, np.full(PAGE, -1), data.answer(pairs, rng)[1])
    fit(study, data, "refit after one more page")


def replan() -> None:
    rng = np.random.default_rng(1)
    for n_items, batch in ((100, 500), (40, 20)):
        data, *rows = answered("cube", n_items, 20 * n_items)
        study = cold_fit(data, *rows)  # type: ignore[arg-type]
        with timed(f"refit and next {batch} questions at {n_items} items", repeats=4):
            for _ in range(4):
                data.ask_and_tell(study, batch, rng)
                study.estimate().variance()


def large() -> None:
    study = cold_fit(*answered("cube", 5000, 200_000))
    with timed("next 25,000 questions"):
        study.ask(25_000)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"  snapshot {len(study.snapshot()) / 1e6:.0f} MB, peak memory {peak:.1f} GB")


def main() -> None:
    parts = {part.__name__: part for part in (versus, million, replan, large)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--baseline", type=Path, help="a checkout of another version")
    args = parser.parse_args()
    with timed("first fit, with any compiling"):
        cold_fit(*answered("cube", 10, 50))
    for name in args.parts or parts:
        parts[name]()
        if args.baseline:
            print("The baseline:", flush=True)
            path = os.pathsep.join(
                map(str, [args.baseline / "orchestrator", Path(__file__).parents[1]])
            )
            command = [sys.executable, "-m", "benchmarks.latent_speed", name]
            subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True)


if __name__ == "__main__":
    main()
