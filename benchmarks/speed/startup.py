"""`pairgauge --help`, against importing Celery, boto3, SciPy and Numba"""

from argparse import Namespace
from statistics import median

from benchmarks.speed.processes import measure

REPEATS = 15


def run(_options: Namespace) -> None:
    turns = [
        (measure("pairgauge", "--help"), measure("python", "-c", "import celery,boto3,scipy,numba"))
        for _ in range(REPEATS)
    ]
    ours, theirs = (median(cost.seconds for cost in costs) for costs in zip(*turns, strict=True))
    print(f"--help {ours:.3f} s, the imports {theirs:.3f} s: a share of {ours / theirs:.2f}")
