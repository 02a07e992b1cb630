"""Figure 7, and CPU time against the plain NumPy transcription."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.paper.common import PLACES, Tables, choose_known, road_distances, timed
from pairgauge import Study
from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, pair_count
from pairgauge.estimators.histogram.convolution import aggregate
from pairgauge.estimators.histogram.next_best import NextBest
from pairgauge.estimators.histogram.tri_exp import TrianglePropagator
from tests.support import plain_tri_exp as plain
from tests.support.histograms import rated, square_distances, told

DEFAULTS = {"n_items": 100, "buckets": 4, "share_known": 0.6, "p": 0.8}
VARIED = {
    "n_items": (100, 200, 300, 400),
    "buckets": (2, 4, 8, 16),
    "share_known": (0.2, 0.4, 0.6, 0.8),
    "p": (0.6, 0.8, 0.9, 1.0),
}


def speed(data: Path) -> Tables:
    _compile()
    rows = {}
    pdfs, known = _problem(**{**DEFAULTS, "n_items": 400})
    ours = timed(lambda: TrianglePropagator(400, 4).estimate(pdfs, known))
    rows["Tri-Exp, 400 items"] = _compare(ours, timed(plain.tri_exp, 400, pdfs, known))

    pdfs = rated(road_distances(data), 4, 1.0)
    known = choose_known(len(pdfs), 0.9, np.random.default_rng(0))
    ours = timed(_look_ahead, pdfs, known)
    rows["Next-Best, 72 items"] = _compare(ours, timed(plain.look_ahead, PLACES, pdfs, known))
    yield "Against the plain transcription", pd.DataFrame(rows).T

    solvers = {
        (n_items, buckets, estimator, share): _solve(n_items, buckets, estimator, share)
        for n_items, buckets in ((6, 4), (10, 2))
        for estimator in ("ls-maxent-cg", "maxent-ips")
        for share in (0.4, 0.9)
    }
    names = ["items", "buckets", "estimator", "known"]
    yield "Exact solvers, cells included", pd.DataFrame(solvers).T.rename_axis(names)

    rng = np.random.default_rng(0)
    jobs = {
        "aggregate 1,000,000 answers on 79,800 pairs": timed(aggregate, _million(400, rng), 4),
        "aggregate 1,000,000 answers on 190 pairs": timed(aggregate, _million(20, rng), 4),
        "93 items, 20 rounds of 200 answers": timed(_study, 20, 200),
        "93 items, 20 rounds of 20 answers": timed(_study, 20, 20),
    }
    yield "Whole jobs", pd.DataFrame({"seconds": {name: job[1] for name, job in jobs.items()}})


def scaling(data: Path) -> Tables:
    _compile()
    rows = {}
    for name, values in VARIED.items():
        for value in values:
            settings = {**DEFAULTS, name: value}
            pdfs, known = _problem(**settings)
            shuffled = np.random.default_rng(0).permutation(len(known))
            repeats = 5 if settings["n_items"] <= 200 else 1
            times = {}
            for estimator, order in ("tri-exp", None), ("bl-random", shuffled):
                propagator = TrianglePropagator(
                    settings["n_items"], settings["buckets"], order=order
                )
                runs = [timed(propagator.estimate, pdfs, known)[1] for _ in range(repeats)]
                times[estimator] = round(1000 * min(runs))
            rows[name, value] = times
    yield f"Milliseconds for one estimate, varying {DEFAULTS}", pd.DataFrame(rows).T


def _compile() -> None:
    TrianglePropagator(5, 4).estimate(*_problem(5, 4, 0.5, 0.8))


def _problem(n_items: int, buckets: int, share_known: float, p: float) -> tuple[Floats, Bools]:
    rng = np.random.default_rng(0)
    pdfs = rated(square_distances(n_items, rng), buckets, p)
    return pdfs, choose_known(len(pdfs), share_known, rng)


def _look_ahead(pdfs: Floats, known: Bools) -> Floats:
    propagator = TrianglePropagator(PLACES, 4)
    return NextBest(propagator).look_ahead(
        propagator.estimate(pdfs, known), known, np.flatnonzero(~known)
    )


def _compare(ours: tuple[Floats, float], baseline: tuple[Floats, float]) -> dict[str, float]:
    return {
        "seconds": ours[1],
        "plain seconds": baseline[1],
        "times faster": baseline[1] / ours[1],
        "largest difference": np.abs(ours[0] - baseline[0]).max(),
    }


def _solve(n_items: int, buckets: int, estimator: str, share_known: float) -> dict[str, float]:
    """With raters unsure enough that the answers do not conflict."""
    rng = np.random.default_rng(0)
    distances = square_distances(n_items, rng)
    known = choose_known(len(distances), share_known, rng)
    study = told(n_items, distances, known, estimator, buckets=buckets, correctness=0.55)
    tracemalloc.start()
    _, seconds = timed(study.estimate)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"seconds": seconds, "peak MB": peak / 1e6}


def _million(n_items: int, rng: np.random.Generator) -> Answers:
    count = 1_000_000
    pairs, raters = rng.integers(pair_count(n_items), size=count), rng.integers(100, size=count)
    correctness = rng.uniform(0.6, 1, 100)
    return Answers(n_items, pairs, raters, rng.random(count), np.zeros(count), correctness)


def _study(rounds: int, batch: int) -> None:
    points = np.random.default_rng(0).random((93, 2)) / np.sqrt(2)
    study = Study(range(93), high="different", estimator="tri-exp")
    for _ in range(rounds):
        study.tell(
            [("w", a, b, np.linalg.norm(points[a] - points[b])) for a, b in study.ask(batch)]
        )
