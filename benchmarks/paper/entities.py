"""Figure 5(b), and entity resolution on whole record sets, with simulated raters."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.paper.common import Tables
from tests.support.records import people, products, resolve

OURS, BASELINE = "tri-exp-er", "rand-er"
SEEDS = range(3)


def entities(data: Path) -> Tables:
    cora = pd.read_csv(data / "entities/cora/items.csv").merge(
        pd.read_csv(data / "entities/cora/truth.csv")
    )
    texts, truth = cora.label.to_numpy(), pd.factorize(cora.entity)[0]
    rng = np.random.default_rng(0)

    rows = []
    for seed in range(5):
        sample = rng.permutation(len(cora))[:20]
        for name, estimator, shown in (
            (BASELINE, BASELINE, []),
            (f"{OURS} without text", OURS, []),
            (OURS, OURS, list(texts[sample])),
        ):
            result = resolve(shown, truth[sample], estimator, batch=1, seed=seed)
            rows.append((name, result.questions, result.f1))
    table = pd.DataFrame(rows, columns=["method", "questions", "F1"])
    yield "20 Cora records, one question at a time", table.groupby("method").mean()

    sets = {
        "cora": (list(texts), truth),
        "people": people(400, rng),
        "products": products(500, rng),
    }
    runs = [(name, estimator, 200, None) for name in sets for estimator in (BASELINE, OURS)]
    runs += [("cora", OURS, 200, 100), ("cora", OURS, 1000, None)]
    rows = []
    for name, estimator, batch, page in runs:
        for error_rate in (0, 0.1):
            # Repeat where chance matters: our wrong answers, and Rand-ER's order.
            chancy = bool(error_rate) == (estimator == OURS)
            for seed in SEEDS if chancy else SEEDS[:1]:
                result = resolve(*sets[name], estimator, error_rate, batch, page, seed)
                key = f"{name} ({len(sets[name][1])})", estimator, batch, page or batch, error_rate
                rows.append((*key, result.questions, result.f1))
    keys = ["records", "method", "in flight", "back per round", "wrong"]
    groups = pd.DataFrame(rows, columns=[*keys, "questions", "F1"]).groupby(keys)
    table = groups.agg({"questions": ["mean", "max"], "F1": ["mean", "min"]})
    yield "Whole record sets", table.astype({("questions", "mean"): int})
