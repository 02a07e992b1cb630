"""Stores a study of simulated raters, and its results in the form of a large study's.

From the root of a release's checkout: python tests/stored/store_study.py ARCHIVE
"""

import contextlib
import shutil
import sys
import tempfile
from itertools import combinations
from pathlib import Path
from unittest import mock

import numpy as np

from pairgauge import Study, read_results
from pairgauge.estimators.latent import compact
from pairgauge.estimators.latent.draws import part_of
from pairgauge.results.analysis import lookup


def store_study():
    rng = np.random.default_rng(0)
    points = rng.random((8, 2))
    study = Study(list("abcdefgh"), (1, 7), "different", features=points)
    for number, (a, b) in enumerate(list(combinations(range(8), 2))[:24]):
        rating = round(1 + 4 * np.linalg.norm(points[a] - points[b]), 1)
        study.tell([(f"simulated-{number % 3}", study.item_ids[a], study.item_ids[b], rating)])
    study.save("study.zip")  # Before the fit, which is large and which no later release reads.
    whole = compact.LatentModel.of

    def of_few_draws(posterior):
        model = whole(posterior)
        return compact.LatentModel(part_of(model.draws, slice(4)), *list(vars(model).values())[1:])

    with (
        mock.patch.object(lookup, "MOST_SQUARED", 4),
        mock.patch.object(compact.LatentModel, "of", of_few_draws),
    ):
        study.estimate().save("results")
    results = read_results("results")
    predicted = results.predict(points[:3] + 0.1, points[3:6])
    np.savez("expected.npz", matrix=results.matrix, points=points, predicted=predicted)


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        store_study()
        shutil.make_archive(str(archive), "xztar", owner="root", group="root")
