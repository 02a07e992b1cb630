"""Choosing the questions whose answers would lower the variance of all pairs most."""

import numpy as np

from pairgauge.arrays import Ints, pair_numbers
from pairgauge.estimation.latent.posterior import Posterior

BLOCK = 160


def choose(posterior: Posterior, count: int, pending: Ints, copies: int, over, rng) -> Ints:
    n = posterior.seen.n_items
    blocks = np.array_split(rng.permutation(n), -(-n // BLOCK))
    shares = np.diff(np.linspace(0, count, len(blocks) + 1).astype(int))
    return np.concatenate(
        [
            _choose_within(posterior, np.sort(b), s, pending, copies, rng)
            for b, s in zip(blocks, shares)
            if s
        ]
    )


def _choose_within(posterior, items, count, pending, copies, rng):
    n = len(items)
    a, b = np.triu_indices(n, 1)
    pairs = pair_numbers(posterior.seen.n_items, items[a], items[b])
    means, private, noise = posterior.sample(pairs)
    S = len(means)
    noise = (noise + 1e-6) / copies
    dev = np.zeros((n, n, S), np.float32)
    dev[a, b] = dev[b, a] = (means - means.mean(axis=0)).T / np.sqrt(S)
    cov = dev @ dev.transpose(0, 2, 1)
    # Keep part of each variance apart: sampling noise inflates covariances.
    shrink = 0.1
    diag = np.arange(n)
    var = cov[:, diag, diag].copy()
    cov *= 1 - shrink
    var[a, b] += private
    var[b, a] += private
    cov[:, diag, diag] = var

    def absorb(p):
        for i, j in ((a[p], b[p]), (b[p], a[p])):
            col = cov[i, j].copy()
            cov[i] -= np.outer(col, col / (col[j] + noise[p]))
            gain[i] = np.einsum("jk,jk->j", cov[i], cov[i])
            var[i] = cov[i].diagonal()

    gain = np.einsum("ijk,ijk->ij", cov, cov)
    for p in np.searchsorted(pairs, pending[np.isin(pending, pairs)]):
        absorb(p)
    chosen = []
    while len(chosen) < count:
        v = np.minimum(var[a, b], var[b, a])
        own = v * v
        bias = 0 / S * var.sum(axis=1)[:, None] * var
        g = np.maximum(gain - var**2 - bias, 0) / (var + 1e-12)
        score = (1 * (g[a, b] + g[b, a]) * v + own) / (v + noise * 1)
        score = score * np.exp(0.1 * rng.standard_normal(len(score)))
        used = np.zeros(n, bool)
        left = min(count - len(chosen), max(1, int(n * 0.25)))
        for p in np.argsort(-score):
            if used[a[p]] or used[b[p]]:
                continue
            used[a[p]] = used[b[p]] = True
            chosen.append(p)
            absorb(p)
            left -= 1
            if not left:
                break
    return pairs[chosen]
