"""BL-Inp-Aggr, the baseline that averages a pair's pdfs bucket by bucket."""

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints
from pairgauge.estimators.histogram.pdfs import answer_pdfs


def aggregate(answers: Answers, buckets: int) -> tuple[Ints, Floats]:
    """The pairs that have answers, in order, and one pdf for each."""
    pairs, row, counts = np.unique(answers.pair, return_inverse=True, return_counts=True)
    totals = np.zeros((len(pairs), buckets))
    np.add.at(totals, row, answer_pdfs(answers, buckets))
    return pairs, totals / counts[:, None]
