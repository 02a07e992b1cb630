"""Time pairgauge: python -m benchmarks.speed [--quick] [--only PART ...] [--items N ...]

The tables go to standard output, and progress to standard error. The status is 1 if a job failed.
"""

import argparse
import os
import sys

from benchmarks.speed import interfaces, rounds, startup, throughput
from benchmarks.speed.sheet import Sheet

PARTS = {
    part.__name__.rpartition(".")[2]: part for part in (interfaces, startup, throughput, rounds)
}
FULL = {"items": [30, 300, 3000], "assignments": 10_000, "latency": [0, 0.05], "rounds": 1000}
QUICK = FULL | {
    "only": ["interfaces", "startup", "throughput"],
    "items": [23, 170, 1100],
    "assignments": 4700,
    "latency": [0],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller sizes, and no slow part")
    parser.add_argument("--cpu", action="store_true", help="tabulate CPU time, on a busy machine")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--items", nargs="+", type=int, choices=interfaces.ANSWERS_BY_ITEMS)
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--assignments", type=int)
    parser.add_argument("--latency", type=float, nargs="+", help="seconds")
    parser.set_defaults(**QUICK if parser.parse_args().quick else FULL)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("AWS_", "PAIRGAUGE_"))]:
        del os.environ[name]
    os.environ.update(AWS_ACCESS_KEY_ID="dummy", AWS_SECRET_ACCESS_KEY="dummy")
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    os.environ["MPLBACKEND"] = "agg"
    sheet = Sheet(options.cpu)
    try:
        for name in options.only:
            with sheet.attempt(name):
                PARTS[name].run(options, sheet)
    finally:
        print(sheet.markdown())
    if sheet.failed:
        sys.exit(f"Failed: {'; '.join(sheet.failed)}")


if __name__ == "__main__":
    main()
