"""The layout of the parameter vector, and what is believed about it before any answer."""

import numpy as np
from scipy.special import digamma, polygamma

from pairgauge.arrays import Floats
from pairgauge.estimation.latent.kernels import DIMENSIONS, Singles
from pairgauge.estimation.latent.observations import KNOTS, Observations

CLUSTERS = 32
# Groups of parameters that share a learnt scale.
FIXED, WIGGLE, RATER_OFFSET, RATER_SLOPE, RATER_PRECISION, ITEM_OFFSET = range(6)
CENTRE = ITEM_OFFSET + 1 + np.arange(DIMENSIONS)
POINT = CENTRE + DIMENSIONS
RESIDUAL = int(POINT[-1]) + 1
N_GROUPS = RESIDUAL + 1


def _scale_prior() -> tuple[Floats, Floats]:
    """Log scales are mean + loadings @ standard normal hyperparameters."""
    mean = np.zeros(N_GROUPS)
    columns = []

    def vary(groups, by):
        columns.append(np.zeros(N_GROUPS))
        columns[-1][groups] = by

    for group, typical, doubt in (
        (WIGGLE, 0.25, 0.7),
        (RATER_OFFSET, 0.35, 0.8),
        (RATER_SLOPE, 0.2, 0.6),
        (RATER_PRECISION, 0.25, 0.6),
        (ITEM_OFFSET, 0.1, 0.7),
        (RESIDUAL, 0.15, 0.6),
    ):
        mean[group] = np.log(typical)
        vary(group, doubt)
    rank = np.arange(DIMENSIONS)
    mean[CENTRE] = np.log(0.5) - 0.2 * rank
    mean[POINT] = np.log(0.35) - 0.2 * rank
    both = np.concatenate([CENTRE, POINT])
    vary(both, 0.3)
    vary(CENTRE, 0.4)
    vary(POINT, 0.5)
    vary(both, 0.1 * np.tile(rank - 1.5, 2))
    for k in rank:
        vary([CENTRE[k], POINT[k]], 0.3)
    return mean, np.array(columns).T


class Prior:
    def __init__(self, seen: Observations) -> None:
        self.scale_mean, self.scale_loadings = (a.astype(np.float32) for a in _scale_prior())
        self.n_hyper = self.scale_loadings.shape[1]
        # The link's three log weights, the level, the log precision and the stretch.
        shared_mean = [np.log(0.5), np.log(2), np.log(1), 0, 1, 0]
        shared_sd = [1, 1, 1, 1, 0.7, 0.3]
        blocks = [
            np.full(self.n_hyper, FIXED),
            np.full(len(shared_mean), FIXED),
            np.full(len(KNOTS) - 1, WIGGLE),
            np.tile([RATER_OFFSET, RATER_SLOPE, RATER_PRECISION], seen.n_raters),
            np.full(seen.n_items, ITEM_OFFSET),
            np.tile(CENTRE, CLUSTERS),
            np.tile(POINT, seen.n_items),
            np.full(len(seen.pairs), RESIDUAL),
        ]
        self.group = np.concatenate(blocks).astype(np.uint32)
        self.size = len(self.group)
        self.bounds = np.cumsum([0, *map(len, blocks)])
        (
            self.hyper,
            self.shared,
            self.wiggles,
            self.raters,
            self.offsets,
            self.centres,
            self.points,
            self.residuals,
        ) = map(slice, self.bounds, self.bounds[1:])
        self.mean = np.zeros(self.size, np.float32)
        self.mean[self.shared] = shared_mean
        self.local_scale = np.ones(self.size, np.float32)
        self.local_scale[self.shared] = shared_sd

        members = np.bincount(self.group, minlength=N_GROUPS)
        half = np.maximum(members, 1) / 2
        self._log_bias = digamma(half) + np.log(2)
        self._weighted = self.scale_loadings.T * np.where(members, 4 / polygamma(1, half), 0)
        self._covariance = np.linalg.inv(
            np.eye(self.n_hyper) + self._weighted @ self.scale_loadings
        )
        self._root = np.linalg.cholesky(self._covariance)

    def group_scales(self, position: Singles) -> Singles:
        return np.exp(self.scale_mean + self.scale_loadings @ position[self.hyper])

    def redraw_scales(self, position: Singles, rng: np.random.Generator) -> None:
        """Draw the scales afresh while every value stays put, taking log chi-squared as normal."""
        old = self.group_scales(position)
        squares = np.bincount(self.group, position**2, N_GROUPS) + 1e-12
        observed = np.log(old) + (np.log(squares) - self._log_bias) / 2 - self.scale_mean
        hyper = self._covariance @ (self._weighted @ observed)
        position[self.hyper] = hyper + self._root @ rng.standard_normal(self.n_hyper)
        position *= (old / self.group_scales(position)).take(self.group)
