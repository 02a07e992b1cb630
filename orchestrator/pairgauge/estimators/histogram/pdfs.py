"""Pdfs on equal buckets of [0, 1]: one row for each pdf, one column for each bucket."""

import numpy as np

from pairgauge.answers import Answers, bucket_centres
from pairgauge.arrays import Floats

# A value on the border of two buckets belongs to the upper one, whichever way it was rounded.
_BORDER = 1e-9


def point_masses(values: Floats, buckets: int) -> Floats:
    """For each value, a pdf with all its mass in the bucket that holds the value."""
    bucket = np.minimum((values * buckets + _BORDER).astype(np.int64), buckets - 1)
    return np.eye(buckets)[bucket]


def answer_pdfs(answers: Answers, buckets: int) -> Floats:
    """Each answer's pdf. The chance that the rater erred is spread over the other buckets."""
    borders = np.linspace(0, 1, buckets + 1)
    pdfs = point_masses(answers.value, buckets)

    ranges = answers.half_width > _BORDER
    middle, half_width = answers.value[ranges, None], answers.half_width[ranges, None]
    pdfs[ranges] = np.diff(np.clip((borders - middle) / half_width, -1, 1)) / 2

    for row, slices in answers.histograms.items():
        cdf = np.concatenate([[0], np.cumsum(slices)])
        pdfs[row] = np.diff(np.interp(borders, np.linspace(0, 1, len(cdf)), cdf))

    correct = answers.correctness[answers.rater, None]
    return np.asarray(correct * pdfs + (1 - correct) / (buckets - 1) * (1 - pdfs))


def means(pdfs: Floats) -> Floats:
    return pdfs @ bucket_centres(pdfs.shape[1])


def variances(pdfs: Floats) -> Floats:
    """As in the paper, a bucket's mass lies at its centre."""
    return np.maximum(pdfs @ bucket_centres(pdfs.shape[1]) ** 2 - means(pdfs) ** 2, 0)


def quantiles(pdfs: Floats, share: float) -> Floats:
    """The value with `share` of each pdf below it, spreading each bucket over its width."""
    before = np.cumsum(pdfs, axis=1) - pdfs
    width_below = np.clip(share - before, 0, pdfs) / np.where(pdfs > 0, pdfs, 1)
    return np.asarray(np.where(pdfs > 0, width_below, before < share).mean(axis=1))
