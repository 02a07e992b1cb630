"""Fills the kernels' cache before the tests, so that each of their processes need not."""

import numpy as np

from pairgauge import Study

if __name__ == "__main__":
    pairs = [(a, b) for a in range(6) for b in range(a)]
    for estimator in ("latent", "tri-exp"):
        study = Study(range(6), high="different", estimator=estimator, features=np.eye(6)[:, :4])
        study.tell((0, a, b, (a - b) / 6) for a, b in pairs)
        study.ask(2)
