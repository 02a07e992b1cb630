"""Time pairgauge: python -m benchmarks.speed [--only NAME ...] [--items 30 300 3000]"""

import argparse
import os

from benchmarks.speed import features, rounds, startup, throughput

PARTS = {part.__name__.rpartition(".")[2]: part for part in (startup, features, rounds, throughput)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    sizes = list(features.ANSWERS_BY_ITEMS)
    parser.add_argument("--items", nargs="+", type=int, choices=sizes, default=sizes)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--assignments", type=int, default=10_000)
    parser.add_argument("--latency", type=float, nargs="+", default=[0, 0.05], help="seconds")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("AWS_", "PAIRGAUGE_"))]:
        del os.environ[name]
    os.environ.update(AWS_ACCESS_KEY_ID="dummy", AWS_SECRET_ACCESS_KEY="dummy")
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
    for name in options.only:
        print(f"\n## {PARTS[name].__doc__.splitlines()[0]}\n", flush=True)
        PARTS[name].run(options)


main()
