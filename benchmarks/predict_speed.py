"""How long `pairgauge predict` takes, from simulated ratings of items with simulated embeddings.

python -m benchmarks.predict_speed [--rated N] [--new N...] [--width N] [-k N]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

TRAITS = 8
ANSWERS_PER_ITEM = 10
SCORED = 200


def timed(folder: Path, command: str) -> str:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "pairgauge_workers", *command.split()],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"pairgauge {command} failed")
    seconds, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{seconds:.1f} s, {processor:.1f} s of CPU, {usage.ru_maxrss / 1000:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rated", type=int, default=500)
    parser.add_argument("--new", type=int, nargs="+", default=[100, 100_000])
    parser.add_argument("--width", type=int, default=384)
    parser.add_argument("-k", type=int, default=10)
    args = parser.parse_args()
    rng, rated = np.random.default_rng(0), args.rated
    points = rng.normal(size=(rated + max(args.new), TRAITS))
    vectors = rng.normal(points @ rng.normal(size=(TRAITS, args.width))).astype(np.float32)
    a = np.arange(rated).repeat(ANSWERS_PER_ITEM)
    b = (a + rng.integers(1, rated, len(a))) % rated
    truth = 1 - np.exp(-np.linalg.norm(points[a] - points[b], axis=1) / 4)
    ratings = {"worker": rng.integers(50, size=len(a)), "a": a, "b": b}
    with TemporaryDirectory() as name:
        folder = Path(name)

        def items(start: int, stop: int) -> str:
            pd.DataFrame({"id": range(start, stop)}).to_csv(folder / "items.csv", index=False)
            np.save(folder / "features.npy", vectors[start:stop])
            return "--items items.csv --features features.npy"

        table = pd.DataFrame(ratings).assign(rating=rng.normal(truth, 0.1).clip(0, 1))
        table.to_csv(folder / "ratings.csv", index=False)
        fit = f"estimate ratings.csv --scale 0 1 --high different --out out {items(0, rated)}"
        print(f"estimate, {rated:,} items: {timed(folder, fit)}", flush=True)
        for count in args.new:
            end = rated + count
            cost = timed(folder, f"predict out {items(rated, end)} -k {args.k} --out near.csv")
            found = pd.read_csv(folder / "near.csv")["neighbour"].to_numpy().reshape(count, -1)
            apart = cdist(points[rated:end][:SCORED], points[:end])
            nearest = apart.argsort(axis=1)[:, 1 : args.k + 1]
            recall = (found[:SCORED, :, None] == nearest[:, None]).any(axis=2).mean()
            print(f"predict, {count:,} items: {cost}, recall {recall:.2f}", flush=True)


if __name__ == "__main__":
    main()
