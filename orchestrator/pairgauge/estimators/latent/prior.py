"""The layout of the parameter vector, and what is believed about it before any answer.

Sizes are in units of the spread of all answers. A chain moves *positions*, which all have a
standard normal prior; scaling them gives the model's values.
"""

import numpy as np
from scipy.special import digamma, polygamma

from pairgauge.arrays import Floats, Ints
from pairgauge.estimators.latent.kernels import DIMENSIONS, LINK_TERMS, LOG_PRECISION, Singles, f32
from pairgauge.estimators.latent.observations import KNOTS, Observations

CLUSTERS = 32
# Degrees of freedom of the Student's t priors.
RESIDUAL_FREEDOM = 4
RATER_FREEDOM = 10

# Groups of parameters that share a learnt scale. The kernel expects FIXED first, RESIDUAL last.
FIXED, BEND, RATER_OFFSET, RATER_SLOPE, RATER_PRECISION, ITEM_OFFSET = range(6)
CENTRE = ITEM_OFFSET + 1 + np.arange(DIMENSIONS)
POINT = CENTRE + DIMENSIONS
RESIDUAL = int(POINT[-1]) + 1
N_GROUPS = RESIDUAL + 1

# A group's typical scale, and the standard deviation of its logarithm.
_SCALES = {
    BEND: (0.2, 0.5),
    RATER_OFFSET: (0.3, 0.8),
    RATER_SLOPE: (0.2, 0.6),
    RATER_PRECISION: (0.25, 0.6),
    ITEM_OFFSET: (0.07, 0.6),
    RESIDUAL: (0.15, 0.4),
}
# Typical scales of the first dimension, and the fall in log scale from each to the next.
_FIRST_CENTRE_SCALE, _FIRST_POINT_SCALE, _FADING = 0.7, 0.25, 0.2
# The mean and standard deviation of each parameter that all answers share.
_SHARED = (
    (np.log(0.22), 0.7),  # log weight of the distance
    (np.log(3.0), 0.7),  # log weight of the exponential similarity
    (np.log(0.4), 0.7),  # log weight of the Gaussian similarity
    (0.0, 1.0),  # level
    (1.0, 0.7),  # log precision
    (0.0, 0.3),  # stretch
)
_ITEMS_PER_CONCENTRATION = 7
_TYPICAL_SPREAD, _SPREAD_LIMITS = 0.26, (0.22, 0.4)


def _log_scale_prior() -> tuple[Singles, Singles]:
    """Groups' log scales are mean + loadings @ hyperparameters, which are standard normal."""
    rank = np.arange(DIMENSIONS)
    mean = np.zeros(N_GROUPS, f32)
    mean[list(_SCALES)] = [np.log(typical) for typical, _ in _SCALES.values()]
    mean[CENTRE] = np.log(_FIRST_CENTRE_SCALE) - _FADING * rank
    mean[POINT] = np.log(_FIRST_POINT_SCALE) - _FADING * rank
    space = np.concatenate([CENTRE, POINT])
    # Each hyperparameter: the groups that it moves, and by how much.
    hyperparameters: list[tuple[int | Ints, float | Floats]] = [
        *((group, sd) for group, (_, sd) in _SCALES.items()),
        (space, 0.3),
        (CENTRE, 0.4),
        (POINT, 0.5),
        (space, 0.12 * np.tile(rank - 1.5, 2)),  # how fast later dimensions fade
        *((space[k::DIMENSIONS], 0.3) for k in range(DIMENSIONS)),
    ]
    loadings = np.zeros((N_GROUPS, len(hyperparameters)), f32)
    for column, (groups, sd) in enumerate(hyperparameters):
        loadings[groups, column] = sd
    return mean, loadings


LOG_SCALES, LOADINGS = _log_scale_prior()
N_HYPER = LOADINGS.shape[1]


class Prior:
    def __init__(self, seen: Observations) -> None:
        blocks = [
            np.full(N_HYPER, FIXED),
            np.full(len(_SHARED), FIXED),
            np.full(len(KNOTS) - 1, BEND),
            np.tile([RATER_OFFSET, RATER_SLOPE, RATER_PRECISION], seen.n_raters),
            np.full(seen.n_items, ITEM_OFFSET),
            np.tile(CENTRE, CLUSTERS),
            np.tile(POINT, seen.n_items),
            np.full(len(seen.pairs), RESIDUAL),
        ]
        self.group = np.concatenate(blocks).astype(np.uint32)
        self.size = len(self.group)
        self.cluster_concentration = float(np.clip(seen.n_items / _ITEMS_PER_CONCENTRATION, 8, 20))
        self.bounds = np.cumsum([0, *map(len, blocks)])
        spans = list(map(slice, self.bounds, self.bounds[1:]))
        self.hyper, self.shared, self.bends, self.raters = spans[:4]
        self.offsets, self.centres, self.points, self.residuals = spans[4:]
        self.mean, self.local_scale = np.zeros(self.size, f32), np.ones(self.size, f32)
        self.mean[self.shared], self.local_scale[self.shared] = np.transpose(_SHARED)
        # People are about equally noisy everywhere, so widely spread answers suggest structure.
        spread = np.clip(seen.value.std(), *_SPREAD_LIMITS) / _TYPICAL_SPREAD
        self.mean[self.shared][[*range(LINK_TERMS), LOG_PRECISION]] += np.log(spread)

        half_members = np.bincount(self.group, minlength=N_GROUPS).clip(1) / 2
        self._log_bias = digamma(half_members) + np.log(2)
        self._weighted = LOADINGS.T * 4 / polygamma(1, half_members)
        self._covariance = np.linalg.inv(np.eye(N_HYPER) + self._weighted @ LOADINGS)
        self._root = np.linalg.cholesky(self._covariance)

    def redraw_scales(self, position: Singles, rng: np.random.Generator) -> None:
        """Draw the groups' scales while every value stays put, taking log chi-squared as normal.

        A trajectory moves a scale well when the answers say little about its group; this step
        moves it well when they say much.
        """
        old = group_scales(position)
        squares = np.bincount(self.group, position**2, N_GROUPS) + 1e-12
        observed = np.log(old) + (np.log(squares) - self._log_bias) / 2 - LOG_SCALES
        centre = self._covariance @ (self._weighted @ observed)
        position[self.hyper] = centre + self._root @ rng.standard_normal(N_HYPER)
        position *= (old / group_scales(position)).take(self.group)

    def redraw_tails(
        self, position: Singles, local_scale: Singles, rng: np.random.Generator
    ) -> None:
        """A Student's t is a normal with a scale of its own. Draw those while values stay put."""
        for block, freedom in ((self.residuals, RESIDUAL_FREEDOM), (self.raters, RATER_FREEDOM)):
            value = position[block] * local_scale[block]
            chi_squared = 2 * rng.standard_gamma((freedom + 1) / 2, len(value), f32)
            local_scale[block] = np.sqrt((freedom + value**2) / chi_squared)
            position[block] = value / local_scale[block]


def group_scales(position: Singles) -> Singles:
    return np.exp(LOG_SCALES + LOADINGS @ position[:N_HYPER], dtype=f32)
