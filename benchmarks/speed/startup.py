"""`pairgauge --help`, against importing Celery, boto3, SciPy and Numba"""

from argparse import Namespace
from statistics import median

from benchmarks.speed.processes import duration, measure
from benchmarks.speed.sheet import Sheet

REPEATS = 7


def run(_options: Namespace, sheet: Sheet) -> None:
    turns = [
        (measure("pairgauge", "--help"), measure("python", "-c", "import celery,boto3,scipy,numba"))
        for _ in range(REPEATS)
    ]
    ours, theirs = (median(cost.seconds for cost in costs) for costs in zip(*turns, strict=True))
    baseline = f"Importing Celery, boto3, SciPy and Numba: {duration(theirs)}"
    sheet.against("`--help`", duration(ours), baseline)
