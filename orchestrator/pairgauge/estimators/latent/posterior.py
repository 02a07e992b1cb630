"""What the draws say about every pair."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairgauge.arrays import Floats, Ints, Singles, pair_count
from pairgauge.compiled import in_threads
from pairgauge.estimators.latent.convergence import probes
from pairgauge.estimators.latent.draws import implied_of
from pairgauge.estimators.latent.implied import Implied
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.prior import COMPONENT
from pairgauge.estimators.latent.sampling import FEWEST_TO_KEEP_DRAWS, Run

# Draws that later fits may keep are summarised only once, if there are at most this many pairs.
MOST_TABULATED = 5_000_000
TINY = 1e-9
# The tail of a vectorised loop rounds differently. With none, a pair's figures are the same
# whichever pairs they are computed with, so a restored fit goes on as the original does.
WHOLE_VECTORS = 64


class Moments(NamedTuple):
    """For each of some pairs, the mean of its distance and the variances about it."""

    mean: Floats
    shared: Floats
    """From the points and all else that pairs have in common."""
    private: Floats
    """From the pair's own residual, which only its own answers tell of."""
    unidentified: Floats
    """What may be the pair's own though it looks like noise. See `convergence.diagnose`."""
    crowd: Floats
    """From which raters happened to come."""
    noise: Floats
    """Of one answer."""

    @property
    def variance(self) -> Floats:
        return self.shared + self.private + self.unidentified + self.crowd


class EveryPair(NamedTuple):
    """Moments of all pairs, in condensed order."""

    mean: Floats
    variance: Floats
    crowd: Singles
    """The part of `variance` that is due to which raters came."""


class Posterior:
    """The mean and variance of any pair's distance."""

    chunk = 8192
    """How many pairs go through the draws at once."""

    def __init__(self, seen: Observations, run: Run) -> None:
        self.seen, self.run = seen, run

    @cached_property
    def every_pair(self) -> EveryPair:
        """Computed on first use: it is the one thing that takes time quadratic in the items."""
        size = pair_count(self.seen.n_items)
        if self.run.n_answers >= FEWEST_TO_KEEP_DRAWS and size <= MOST_TABULATED:
            self.run.tables[:] = [self._summary(np.arange(size))]
        every = EveryPair(np.empty(size), np.empty(size), np.empty(size, np.float32))

        def fill(start: int) -> None:
            part = slice(start, min(start + self.chunk, size))
            moments = self.moments(np.arange(part.start, part.stop))
            every.mean[part], every.variance[part] = moments.mean, moments.variance
            every.crowd[part] = moments.crowd

        in_threads(fill, range(0, size, self.chunk))
        return every

    def moments(self, pairs: Ints) -> Moments:
        mean, among, residual, crowd, noise = self._summary(pairs).astype(float)
        diagnostics = self.run.diagnostics
        shared, unidentified = diagnostics.inflation * among, diagnostics.unidentified * noise
        return Moments(mean.clip(0, 1), shared, residual, unidentified, crowd, noise)

    def deviations(self, pairs: Ints) -> Singles:
        """Draws by pairs, about each pair's mean."""
        means = self._implied(pairs).means
        means -= means.mean(axis=0)
        return means

    @property
    def weights(self) -> Floats:
        """Of the variances among the draws, of the residual, of the crowd and of one answer."""
        return np.array([self.run.diagnostics.inflation, 1, 1, self.run.diagnostics.unidentified])

    def feature_share(self) -> float:
        """The share of the distances' variance that the features' part of the model explains."""
        seen, draws, basis = self.seen, self.run.draws, self.seen.basis
        pairs, none = probes(seen.n_items, np.random.default_rng(0)), np.empty(0, np.int64)
        weights = draws.factors[:, None, COMPONENT:]
        described = draws._replace(
            points=basis.components * weights + basis.functions @ draws.map,
            offsets=np.zeros_like(draws.offsets) + draws.offsets.mean(axis=1, keepdims=True),
        )
        said, part = self._implied(pairs), implied_of(described, seen, pairs, none).means
        whole, part = (means - means.mean(axis=1, keepdims=True) for means in (said.means, part))
        explained = np.mean(whole * part, axis=1).clip(0) ** 2 / (part.var(axis=1) + TINY)
        shares = explained / (whole.var(axis=1) + said.residual_by_draw + TINY)
        # With few answers the typical draw shows only the prior, so this is a cautious figure.
        return float(np.quantile(shares, 0.1))

    def _summary(self, pairs: Ints) -> Singles:
        """The draws' mean and variance, and the residual, crowd and noise variances, by pairs."""
        if self.run.tables:
            return self.run.tables[0].take(pairs, axis=1)
        size, pairs = len(pairs), np.pad(pairs, (0, -len(pairs) % WHOLE_VECTORS))
        summary = np.empty((5, len(pairs)), np.float32)

        def fill(start: int) -> None:
            part = slice(start, start + self.chunk)
            said = self._implied(pairs[part])
            deviation = np.subtract(said.means, mean := said.means.mean(axis=0), out=said.means)
            among = np.einsum("dp,dp->p", deviation, deviation) / len(deviation)
            summary[:, part] = mean, among, said.residual, said.crowd, said.noise

        in_threads(fill, range(0, len(pairs), self.chunk))
        return summary[:, :size]

    def _implied(self, pairs: Ints) -> Implied:
        return implied_of(self.run.draws, self.seen, pairs, self.run.repeated)
