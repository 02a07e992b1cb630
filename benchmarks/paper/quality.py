"""Figure 4: the quality of aggregation, and of the estimates of unknown pairs."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.paper.common import Tables, choose_known
from pairgauge import Study
from pairgauge.arrays import Floats
from pairgauge.estimators.histogram.pdfs import point_masses
from tests.support.histograms import square_distances, told

BUCKETS = 4
ESTIMATORS = ["maxent-ips", "ls-maxent-cg", "tri-exp", "bl-random"]
TRIALS = 100


def rock_ratings(data: Path) -> Floats:
    """Items by items by raters: people's distances between 30 pictures of rocks."""
    table = pd.read_csv(data / "human/rocks30/ratings.csv")
    ends, items = pd.factorize(pd.concat([table.a, table.b]))
    raters, workers = pd.factorize(table.worker)
    a, b = ends.reshape(2, -1)
    ratings = np.zeros((len(items), len(items), len(workers)))
    ratings[a, b, raters] = ratings[b, a, raters] = (9 - table.rating) / 8
    return ratings


def aggregation(data: Path) -> Tables:
    """Aggregate two sides of a triangle, and estimate the third from them."""
    ratings, rng, rows = rock_ratings(data), np.random.default_rng(0), []
    for _, answers in product(range(5 * TRIALS), (2, 5, 10)):
        a, b, c = rng.choice(len(ratings), 3, replace=False)
        given = [
            ("w", a, end, rating)
            for end in (b, c)
            for rating in rng.choice(ratings[a, end], answers, replace=False)
        ]
        truths = {
            "third side, to its answers' histogram": (2, _histogram(ratings[b, c])),
            "third side, to its mean's bucket": (2, _histogram(ratings[b, c].mean())),
            "asked side, to its mean's bucket": (0, _histogram(ratings[a, b].mean())),
        }
        for method in ("convolution", "average"):
            study = Study([a, b, c], high="different", estimator="tri-exp", aggregation=method)
            study.tell(given)
            pdfs = study.estimate().fit.pdfs
            for truth, (pair, pdf) in truths.items():
                rows.append((truth, answers, method, np.linalg.norm(pdfs[pair] - pdf)))
    table = pd.DataFrame(rows, columns=["error of", "answers", "method", "error"])
    yield (
        "Aggregation: mean l2 error",
        table.pivot_table("error", ["error of", "answers"], "method"),
    )


def estimation(data: Path) -> Tables:
    """Five items, four known pairs."""
    ratings, rng, rows = rock_ratings(data), np.random.default_rng(0), []
    for trial in range(TRIALS):
        known = choose_known(10, 0.4, rng)
        points = square_distances(5, rng)
        rocks = [ratings[a, b] for a, b in combinations(rng.permutation(len(ratings))[:5], 2)]
        sources = {"points": points, "rocks": np.mean(rocks, axis=1)}
        for (source, distances), p in product(sources.items(), (0.6, 0.8, 1.0)):
            settings = {"correctness": p, "seed": trial, "tolerate_conflicts": True}
            fits = [told(5, distances, known, e, **settings).estimate().fit for e in ESTIMATORS]
            if fits[0].notes:
                continue  # The answers conflict, so MaxEnt-IPS has no solution to compare.
            truth = fits[0].pdfs if source == "points" else np.array([*map(_histogram, rocks)])
            errors = [np.linalg.norm(fit.pdfs - truth, axis=1)[~known].mean() for fit in fits]
            rows.append((source, p, *errors))
    groups = pd.DataFrame(rows, columns=["data", "p", *ESTIMATORS]).groupby(["data", "p"])
    yield (
        "Estimation: mean l2 error (points: from MaxEnt-IPS; rocks: from the answers' histogram)",
        groups.mean().assign(trials=groups.size(), largest_standard_error=groups.sem().max(axis=1)),
    )
    yield "Unknown pairs of 100 points, 60% known", _claimed_and_real_error(rng)


def _claimed_and_real_error(rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for _, p in product(range(3), (0.8, 1.0)):
        distances = square_distances(100, rng)
        known = choose_known(len(distances), 0.6, rng)
        for estimator in ("tri-exp", "bl-random"):
            fit = told(100, distances, known, estimator, correctness=p).estimate().fit
            guesses = fit.mean[~known], distances[known].mean()
            errors = [np.sqrt(np.mean((guess - distances[~known]) ** 2)) for guess in guesses]
            rows.append((p, estimator, np.sqrt(fit.variance[~known].mean()), *errors))
    columns = ["p", "estimator", "claimed sd", "RMSE", "RMSE of guessing the mean"]
    return pd.DataFrame(rows, columns=columns).groupby(["p", "estimator"]).mean()


def _histogram(distances: Floats) -> Floats:
    return point_masses(np.atleast_1d(distances), BUCKETS).mean(axis=0)
