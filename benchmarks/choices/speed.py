"""A fit against tuning cblearn's t-STE, and the time that it takes to choose questions."""

import argparse
import time
from collections.abc import Callable

import numpy as np

from benchmarks.choices.crowds import Simulated
from pairgauge import Study
from pairgauge.arrays import Ints

DIMENSIONS = (1, 2, 3, 5)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds by the clock, and of CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - clock, time.process_time() - cpu


def told(crowd: Simulated, count: int) -> tuple[Study, Ints]:
    rng = np.random.default_rng(0)
    shown = crowd.kind.least_asked(crowd.n_items, count, np.empty(0, np.int64), rng)
    raters, rows = crowd.answer(crowd.kind.keys(crowd.n_items, shown), rng)
    study = Study(range(crowd.n_items), kind=crowd.kind_name, progress=False)
    study.tell(zip(raters.tolist(), *rows.T.tolist(), strict=True))
    return study, rows


def against_tste(shape: str, seed: int) -> None:
    from cblearn.embedding import TSTE

    crowd = Simulated(shape, "triplet", 100, seed)
    study, rows = told(crowd, 10_000)
    ours = timed(lambda: study.estimate().matrix)
    theirs = timed(
        lambda: [TSTE(d, random_state=seed).fit(rows, n_objects=100) for d in DIMENSIONS]
    )
    ratios = (f"{ratio:.1f}" for ratio in np.divide(theirs, ours))
    print(shape, f"{ours[0]:.2f} s", f"{theirs[0]:.2f} s", *ratios, sep=" | ", flush=True)


def main(args: argparse.Namespace) -> None:
    warm, _ = told(Simulated("cube", "triplet", 10, 0), 50)
    warm.ask(5)
    print("100 items, 10,000 triplets | latent | t-STE | times as fast | by CPU time")
    for shape in args.shapes:
        against_tste(shape, args.seed)
    for kind in ("triplet", "odd-one-out"):
        study, _ = told(Simulated("tree", kind, 1000, args.seed), 10_000)
        fit, plan = timed(study.estimate), timed(lambda study=study: study.ask(1000))
        print(
            f"1,000 items, {kind}: CPU seconds to fit {fit[1]:.1f}, to choose 1,000 {plan[1]:.2f}"
        )
