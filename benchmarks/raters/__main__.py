"""Run the rater experiments: python -m benchmarks.raters DATA [--only NAME ...] [--images DIR]"""

import argparse
import time
from pathlib import Path

from benchmarks.raters import bandits, groups, labels, movielens, regret, selection

EXPERIMENTS = {
    module.__name__.rpartition(".")[2]: module
    for module in (regret, bandits, movielens, labels, groups, selection)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds human/, sparse/, labels/ and movielens/")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--images", type=Path, default=Path("docs/images"))
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"there is no folder {arguments.data}")
    for name in arguments.only:
        began = time.process_time()
        print(f"\n## {EXPERIMENTS[name].__doc__}", flush=True)
        EXPERIMENTS[name].run(arguments.data, arguments.images)
        print(f"({time.process_time() - began:.0f} s of CPU)", flush=True)


main()
