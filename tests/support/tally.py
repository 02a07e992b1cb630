"""The least that an estimator can be: each pair's mean answer, with questions at random."""

import numpy as np

from pairgauge.arrays import EVERY_PAIR
from pairgauge.estimators.base import Estimator
from pairgauge.fit import Fit
from pairgauge.questions import kind_type


class Tally(Estimator):
    kinds = ("rating", "triplet", "odd-one-out")

    def fit(self, answers, previous, rng):
        return TallyFit(answers, kind_type(self.settings.kind)())


class TallyFit(Fit):
    def __init__(self, answers, kind):
        self.answers, self.kind = answers, kind
        counts = np.bincount(answers.pair, minlength=answers.n_pairs) + 1
        self.mean = (np.bincount(answers.pair, answers.value, answers.n_pairs) + 0.5) / counts
        self.variance = 1 / 12 / counts

    def interval(self, level, pairs=EVERY_PAIR):
        mean, reach = self.mean[pairs], level * np.sqrt(3 * self.variance[pairs])
        return (mean - reach).clip(0, 1), (mean + reach).clip(0, 1)

    def predict(self, pairs, raters):
        return self.mean[pairs], np.full(len(pairs), 1 / 12)

    def choose(self, count, pending, copies, rng):
        return self.kind.least_asked(self.answers.n_items, count, pending, rng)

    def rater_table(self):
        return {"weight": np.ones(self.answers.n_raters)}
