"""Accuracy and labels bought on recorded crowd labels"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.raters.reporting import show
from pairgauge.raters.labelers import LabelerSelection, Schedule

# A recording has one label for each labeler and task, so a tester is asked only once.
SCHEDULE = Schedule(testers_per_log=3, tests_per_log=0)
ORDERS = 5
SELECTIONS: dict[str, dict[str, Any]] = {
    "best set, simple vote": {"voting": "simple", "price": 0.005},
    "best set, weighted vote": {"voting": "weighted", "price": 0.005},
    "one by one, until 99% sure": {"voting": "weighted", "price": 0, "certainty": 0.99},
}


def select(
    table: pd.DataFrame, truth: pd.Series, seed: int, price: float, **options: Any
) -> tuple[float, int]:
    """The accuracy and the labels bought, with the tasks arriving in a random order."""
    given = table.to_numpy()
    n_tasks, n_labelers = given.shape
    costs = np.full(n_labelers, price)
    learner = LabelerSelection(
        n_labelers, SCHEDULE, int(np.nanmax(given)) + 1, costs=costs, **options
    )
    right, bought = truth.reindex(table.index).to_numpy(), 0
    hits = 0
    for task in np.random.default_rng(seed).permutation(n_tasks):
        present = np.flatnonzero(~np.isnan(given[task]))
        outcome = learner.handle(
            int(task), present, lambda task, labeler: int(given[task, labeler])
        )
        hits += outcome.label == right[task]
        bought += len(outcome.labelers)
    return hits / n_tasks, bought


def run(data: Path, images: Path) -> None:
    from crowdkit.aggregation import DawidSkene, MajorityVote

    rows = []
    for folder in sorted((data / "labels").iterdir()):
        labels = pd.read_csv(folder / "labels.csv")
        truth = pd.read_csv(folder / "truth.csv", index_col="task")["label"]
        table = labels.pivot_table(index="task", columns="worker", values="label", aggfunc="first")

        def aggregate(
            method: Any, bought: pd.DataFrame, truth: pd.Series = truth
        ) -> tuple[float, int]:
            return (method.fit_predict(bought).reindex(truth.index) == truth).mean(), len(bought)

        halves = [
            labels.groupby("task").sample(frac=0.5, random_state=seed) for seed in range(ORDERS)
        ]
        results = {
            "MajorityVote": [aggregate(MajorityVote(), labels)],
            "DawidSkene": [aggregate(DawidSkene(), labels)],
            "MajorityVote, a random half": [aggregate(MajorityVote(), half) for half in halves],
            "DawidSkene, a random half": [aggregate(DawidSkene(), half) for half in halves],
        } | {
            name: [select(table, truth, seed, **options) for seed in range(ORDERS)]
            for name, options in SELECTIONS.items()
        }
        for name, runs in results.items():
            accuracy, bought = np.mean(runs, axis=0)
            rows.append(
                {
                    "set": folder.name,
                    "method": name,
                    "accuracy": accuracy,
                    "labels": round(bought),
                    "share": bought / len(labels),
                }
            )
    show(rows)
