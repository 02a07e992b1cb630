"""Figures 5(a) and 6: the next best question, on 72 places with 90% of the pairs known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.paper.common import PLACES, Tables, choose_known, road_distances
from pairgauge.arrays import Floats
from pairgauge.estimators.histogram.next_best import NextBest
from pairgauge.estimators.histogram.pdfs import variances
from pairgauge.estimators.histogram.tri_exp import TrianglePropagator
from pairgauge.settings import Over
from tests.support.histograms import rated

BUDGET = 20
SEEDS = range(3)
NOTHING_PENDING = np.empty(0, np.int64)


@dataclass(frozen=True)
class Plan:
    name: str
    random_order: bool = False
    offline: bool = False
    estimates_per_question: float = np.inf
    random_questions: bool = False


FULL = Plan("Next-Best-Tri-Exp")
BASELINE = Plan("Next-Best-BL-Random", random_order=True)
OFFLINE = Plan("Offline-Tri-Exp", offline=True)
CHEAPER = [
    Plan("shortlist of 10", estimates_per_question=11.5),
    Plan("largest variance, no look-ahead", estimates_per_question=1.5),
    Plan("random questions", random_questions=True),
]


def next_best(data: Path) -> Tables:
    distances = road_distances(data)
    runs: list[tuple[Over, float, list[Plan]]] = [
        ("max", 0.6, [FULL, BASELINE]),
        ("max", 0.8, [FULL, BASELINE, *CHEAPER]),
        ("max", 1.0, [FULL, BASELINE, OFFLINE, *CHEAPER]),
        ("mean", 0.8, [FULL, BASELINE, OFFLINE, *CHEAPER]),
        ("mean", 1.0, [FULL, BASELINE, OFFLINE, *CHEAPER]),
    ]
    curves = {
        (over, p, plan.name): np.mean([_curve(distances, plan, over, p, s) for s in SEEDS], axis=0)
        for over, p, plans in runs
        for plan in plans
    }
    table = 1000 * pd.DataFrame(curves).T.rename_axis(["over", "p", "plan"])
    yield "AggrVar in thousandths, by questions asked", table[[0, 1, 5, 10, BUDGET]]


def _curve(distances: Floats, plan: Plan, over: Over, p: float, seed: int) -> list[float]:
    """AggrVar at the start and after each question, which the true distance answers."""
    rng = np.random.default_rng(seed)
    known = choose_known(len(distances), 0.9, rng)
    order = rng.permutation(len(distances)) if plan.random_order else None
    propagator = TrianglePropagator(PLACES, 4, order=order)
    selection = NextBest(
        propagator, over, plan.estimates_per_question * propagator.cost(known.sum())
    )
    answers = rated(distances, 4, p)
    curve, queue = [], []
    while True:
        pdfs = propagator.estimate(answers, known)
        left = variances(pdfs[~known])
        curve.append(left.max() if over == "max" else left.mean())
        if len(curve) > BUDGET:
            return curve
        if plan.random_questions:
            queue = [rng.choice(np.flatnonzero(~known))]
        elif not queue:
            count = BUDGET if plan.offline else 1
            queue = selection.choose(pdfs, known, NOTHING_PENDING, count, rng).tolist()
        known[queue.pop(0)] = True
