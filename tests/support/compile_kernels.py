"""Fills the kernels' cache before the tests, so that each of their processes need not."""

from concurrent.futures import ProcessPoolExecutor
from itertools import combinations

import numpy as np

from pairgauge import Study


def latent():
    study = Study(range(6), high="different", features=np.eye(6)[:, :4])
    study.tell((0, a, b, (b - a) / 6) for a, b in combinations(range(6), 2))
    study.ask(2)


def others():
    for estimator in ("tri-exp", "tri-exp-er"):
        study = Study(range(6), high="different", estimator=estimator, texts=list("aabbcc"))
        study.tell([(0, 0, 1, 0), (0, 1, 2, 1)])
        study.ask(2)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        for job in [pool.submit(latent), pool.submit(others)]:
            job.result()
