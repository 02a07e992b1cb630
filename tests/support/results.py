"""Small results to write, read back and look at."""

import html
import re
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist

from pairgauge.estimating import estimate_ratings
from pairgauge.inputs.ratings import Ratings
from pairgauge.items import Item
from pairgauge.scale import Scale
from pairgauge.study import Study

SCALE = Scale(-5, 5)


def grouped_points(n_items, groups=3):
    """Item number i lies in the tight group i % groups."""
    angles = 2 * np.pi * (np.arange(n_items) % groups) / groups
    centres = np.column_stack([np.cos(angles), np.sin(angles)])
    return centres + np.random.default_rng(0).normal(0, 0.08, centres.shape)


def results_for(items, workers=("ann", "bob"), extra_rows=(), estimator="tri-exp"):
    """Every worker rates every pair of grouped points, without error."""
    items = [item if isinstance(item, Item) else Item(item) for item in items]
    ids = [item.id for item in items]
    distances = pdist(grouped_points(len(ids)))
    ratings = (10 * distances / distances.max() - 5).round(2).tolist()
    rows = [
        (worker, a, b, rating)
        for worker in workers
        for (a, b), rating in zip(combinations(ids, 2), ratings, strict=True)
    ]
    return results_from([*rows, *extra_rows], items, estimator)


def report_text(folder):
    """What the report says without its script, on one line."""
    body = (Path(folder) / "report.html").read_text("utf-8").partition("<main>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body.partition("</main>")[0])).split())


def results_from(rows, items, estimator):
    ids = [item.id for item in items]
    study = Study(ids, (SCALE.min, SCALE.max), high="different", estimator=estimator)
    return estimate_ratings("trial", study, Ratings(rows, ids, []), items)
