"""Choices as the model sees them: each one names the closest of two or three pairs."""

from dataclasses import dataclass

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Singles
from pairgauge.estimators.latent.basis import NO_FEATURES, Basis
from pairgauge.estimators.latent.observations import Observations, comparisons, originals


@dataclass(frozen=True)
class Chosen(Observations):
    """A study's choices."""

    def _contrasts(self, apart: Singles) -> tuple[Floats, Floats]:
        by_option = np.reshape([self.value, apart], (2, self.options, -1))
        value, apart_ = (by_option - by_option.mean(axis=1, keepdims=True)).reshape(2, -1)
        return value, apart_


def observe(answers: Answers, basis: Basis = NO_FEATURES) -> Chosen:
    original, originality = originals(answers)
    row = np.flatnonzero(original)
    row = row[np.argsort(answers.rater[row], kind="stable")]
    offered = answers.offered[row].T
    pairs, slot = np.unique(offered.ravel(), return_inverse=True)
    return Chosen(
        **comparisons(answers.n_items, pairs, slot),
        n_raters=answers.n_raters,
        basis=basis,
        row=row,
        originality=originality,
        rater=np.tile(answers.rater[row], len(offered)).astype(np.uint32),
        value=(np.arange(offered.size) >= offered.shape[1]).astype(float),
        covariates=np.zeros((0, offered.size), np.float32),
    )
