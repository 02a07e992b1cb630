"""Rerun the paper's experiments: `python -m benchmarks.paper DATA [--only NAME ...]`."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.paper import entities, quality, questions, speed

EXPERIMENTS = {
    "aggregation": quality.aggregation,
    "estimation": quality.estimation,
    "questions": questions.next_best,
    "entities": entities.entities,
    "speed": speed.speed,
    "scaling": speed.scaling,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="folder with human/rocks30, travel/road_gr120 and entities/cora"
    )
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    with threadpool_limits(1):
        for name in arguments.only:
            for title, table in EXPERIMENTS[name](arguments.data):
                print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}", flush=True)


if __name__ == "__main__":
    main()
