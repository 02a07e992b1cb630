"""Conv-Inp-Aggr: the pdf of the mean of a pair's answers, taken as independent."""

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints
from pairgauge.estimators.histogram.pdfs import answer_pdfs

# Tri-Exp treats an empty bucket as ruled out, so the transforms' rounding must not fill one.
_ROUNDING = 1e-13


def aggregate(answers: Answers, buckets: int) -> tuple[Ints, Floats]:
    """The pairs that have answers, in order, and one pdf for each."""
    pdfs = answer_pdfs(answers, buckets)
    by_pair = np.argsort(answers.pair, kind="stable")
    pairs, starts, counts = np.unique(answers.pair[by_pair], return_index=True, return_counts=True)
    aggregated = np.empty((len(pairs), buckets))
    for count in np.unique(counts):
        alike = counts == count
        aggregated[alike] = _mean_pdfs(pdfs[by_pair[starts[alike, None] + np.arange(count)]])
    aggregated[aggregated < _ROUNDING] = 0
    return pairs, aggregated / aggregated.sum(axis=1, keepdims=True)


def _mean_pdfs(pdfs: Floats) -> Floats:
    """From pairs by answers by buckets, to pairs by buckets."""
    _, count, buckets = pdfs.shape
    up_to = np.cumsum(_sum_pdfs(pdfs), axis=1)
    # Twice the sum at which the mean passes into the next bucket. A sum right there is shared.
    borders = (2 * np.arange(buckets - 1) + 1) * count
    below = (up_to[:, borders // 2] + up_to[:, (borders - 1) // 2]) / 2
    return np.diff(below, prepend=0, append=up_to[:, -1:])


def _sum_pdfs(pdfs: Floats) -> Floats:
    """Convolve two by two, so that thousands of answers on one pair take near-linear time."""
    from scipy import fft

    while pdfs.shape[1] > 1:
        if pdfs.shape[1] % 2:
            certain_zero = np.zeros_like(pdfs[:, :1])
            certain_zero[..., 0] = 1
            pdfs = np.concatenate([pdfs, certain_zero], axis=1)
        length = 2 * pdfs.shape[2] - 1
        padded = fft.next_fast_len(length, real=True)
        spectra = fft.rfft(pdfs, padded)
        pdfs = fft.irfft(spectra[:, ::2] * spectra[:, 1::2], padded)[..., :length]
    return pdfs[:, 0]
