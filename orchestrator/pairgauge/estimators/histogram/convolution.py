"""Conv-Inp-Aggr: the pdf of the mean of a pair's answers, taken as independent."""

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints
from pairgauge.estimators.histogram.pdfs import answer_pdfs

# Tri-Exp treats an empty bucket as impossible, so the FFT's rounding error is set to zero.
_ROUNDING = 1e-13


def aggregate(answers: Answers, buckets: int) -> tuple[Ints, Floats]:
    """The pairs that have answers, in order, and one pdf for each."""
    pdfs = answer_pdfs(answers, buckets)
    by_pair = np.argsort(answers.pair, kind="stable")
    pairs, starts, counts = np.unique(answers.pair[by_pair], return_index=True, return_counts=True)
    aggregated = np.empty((len(pairs), buckets))
    for count in np.unique(counts):
        rows = counts == count
        aggregated[rows] = _mean_pdfs(pdfs[by_pair[starts[rows, None] + np.arange(count)]])
    aggregated[aggregated < _ROUNDING] = 0
    return pairs, aggregated / aggregated.sum(axis=1, keepdims=True)


def _mean_pdfs(pdfs: Floats) -> Floats:
    """The pdf of the mean: shape (pairs, answers, buckets) becomes (pairs, buckets)."""
    _, count, buckets = pdfs.shape
    cdf = np.cumsum(_sum_pdfs(pdfs), axis=1)
    # Twice the sum at which the mean passes into the next bucket. A tie is split equally.
    borders = (2 * np.arange(buckets - 1) + 1) * count
    below = (cdf[:, borders // 2] + cdf[:, (borders - 1) // 2]) / 2
    return np.diff(below, prepend=0, append=cdf[:, -1:])


def _sum_pdfs(pdfs: Floats) -> Floats:
    """Convolve two by two, so that thousands of answers on one pair take near-linear time."""
    from scipy import fft

    while pdfs.shape[1] > 1:
        if pdfs.shape[1] % 2:
            identity = np.zeros_like(pdfs[:, :1])
            identity[..., 0] = 1
            pdfs = np.concatenate([pdfs, identity], axis=1)
        length = 2 * pdfs.shape[2] - 1
        padded = fft.next_fast_len(length, real=True)
        spectra = fft.rfft(pdfs, padded)
        pdfs = fft.irfft(spectra[:, ::2] * spectra[:, 1::2], padded)[..., :length]
    return pdfs[:, 0]
