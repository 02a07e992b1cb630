"""Whether a study that stops on its target has reached it, and whether `check` foresaw that.

python -m benchmarks.latent_stopping DATA_SET... [--estimator NAME]
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.recording import BATCH_PER_ITEM, Recording, load
from pairgauge.campaign.setup.error_forecast import likely_error
from pairgauge.estimators import DEFAULT_ESTIMATOR

TARGETS = (0.1, 0.08, 0.065)
BUDGETS = range(BATCH_PER_ITEM, 61, BATCH_PER_ITEM)
ALLOWED = 1.15
OUTLOOK_BUDGET = 20


def trial(data: Recording, estimator: str, seed: int) -> tuple[dict[float, float], float]:
    """Real over target RMSE, for each target when first met; and the RMSE at OUTLOOK_BUDGET."""
    ratios: dict[float, float] = {}
    errors = {}
    for budget, study in zip(BUDGETS, data.replay(BUDGETS, seed, estimator=estimator), strict=True):
        estimate = study.estimate()
        errors[budget] = data.rmse(estimate.fit.mean)
        for target in TARGETS:
            if estimate.meets(target**2):
                ratios.setdefault(target, errors[budget] / target)
        if len(ratios) == len(TARGETS) and budget >= OUTLOOK_BUDGET:
            break
    return ratios, errors[OUTLOOK_BUDGET]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="DATA_SET")
    parser.add_argument("--estimator", default=DEFAULT_ESTIMATOR)
    args = parser.parse_args()
    print(f"set | stops | within {ALLOWED} | worst | RMSE at {OUTLOOK_BUDGET} an item | likely")
    every: list[float] = []
    for data in map(load, args.folders):
        trials = [trial(data, args.estimator, seed) for seed in range(max(1, 120 // data.n_items))]
        ratios = [ratio for stops, _ in trials for ratio in stops.values()]
        every += ratios
        likely = likely_error(data.n_items, OUTLOOK_BUDGET * data.n_items, args.estimator, seed=0)
        print(
            f"{data.name} | {len(ratios)} of {len(trials) * len(TARGETS)} | "
            f"{sum(ratio <= ALLOWED for ratio in ratios)} | {max(ratios, default=np.nan):.2f} | "
            f"{np.mean([error for _, error in trials]):.3f} | "
            f"{likely.low:.3f} to {likely.high:.3f}",
            flush=True,
        )
    print(f"{sum(ratio <= ALLOWED for ratio in every)} of {len(every)} stops were within {ALLOWED}")


if __name__ == "__main__":
    main()
