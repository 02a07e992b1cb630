"""The parameters, their place in one vector, and the priors that docs/methods/latent.md lists.

A chain moves a *position*, whose entries have standard priors. Its first block, the
hyperparameters, gives the *shared* values. Every other block is multiplied by a scale that is
among the shared values. Sizes are in units of the spread of all answers.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from pairgauge.arrays import Floats, Ints
from pairgauge.estimators.latent.basis import N_COVARIATES
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.simd import LANES, f32

DIMENSIONS = LANES
CLUSTERS = 32
RESIDUAL_DEGREES_OF_FREEDOM = 4
# The ratio of the variances of that Student's t and of the standard logistic.
RESIDUAL_AS_NOISE = 2 / (np.pi**2 / 3)
ITEMS_PER_CONCENTRATION, CONCENTRATION_LIMITS = 7, (12, 24)
# A choice says little, so coarse clusters help most. It is one of these times that for ratings.
CHOICE_CONCENTRATIONS = 0.5 * np.exp(ndtri((np.arange(12) + 0.5) / 12))
# With relevant features, a link between two items adds this to the log odds of one cluster.
COUPLING = 2.4
# With irrelevant ones the mean of trust is lower by this. The features' map can fit any small
# study, so its answers would be slow to lower it themselves.
DISTRUST = 6
# A rater who guesses more of their choices than this is a random one.
MOST_LAPSES = 0.4

# The response curve is linear between these knots, which crowd where ratings pile up.
_LOWER_KNOTS = np.array([0, 0.003, 0.015, 0.05, 0.11, 0.19, 0.29, 0.395])
KNOTS = np.concatenate([_LOWER_KNOTS, [0.5], 1 - _LOWER_KNOTS[::-1]])

# Indices of the shared values.
# Stored models hold them in this order, so a change needs a new version of the model file.
LINEAR, EXPONENTIAL, GAUSSIAN, LEVEL, NOISE, STRETCH, TRUST, LAPSE = range(8)
RESIDUAL, BEND, RATER_OFFSET, RATER_SLOPE, RATER_NOISE, QUIRK, TASTE, ITEM_OFFSET = range(8, 16)
COVARIATE = ITEM_OFFSET + 1
NOT_LOGARITHMS = [LEVEL, STRETCH, TRUST, LAPSE]
# Each of these is the first of a value for every dimension.
CENTRE, POINT, MAP, UNDESCRIBED, COMPONENT, N_SHARED = range(
    COVARIATE + N_COVARIATES, COVARIATE + N_COVARIATES + 6 * DIMENSIONS, DIMENSIONS
)

_RANK = np.arange(DIMENSIONS)
_CENTRES, _POINTS, _MAPS, _UNDESCRIBED, _COMPONENTS = (
    first + _RANK for first in (CENTRE, POINT, MAP, UNDESCRIBED, COMPONENT)
)
_SPACE = np.concatenate([_CENTRES, _POINTS, _MAPS, _UNDESCRIBED])
_COVARIATES = COVARIATE + np.arange(N_COVARIATES)

Shared = int | list[int] | Ints
Weights = float | list[float] | Floats


class Hyperprior(NamedTuple):
    """A normal variable that is added to some of the shared values, times a loading for each."""

    mean: float
    sd: float
    shared: Shared
    loading: Weights = 1.0


class Gate(NamedTuple):
    """Takes `effect` * softplus(`bias` + `weights` @ `inputs`) from the `shared` values."""

    inputs: Shared
    weights: Weights
    bias: float
    shared: Shared
    effect: float


HYPERPRIORS = {
    "amplitude": Hyperprior(
        -0.4,
        0.9,
        [LINEAR, EXPONENTIAL, GAUSSIAN, RESIDUAL, ITEM_OFFSET, *_COVARIATES],
        [1, 1, 1, 0.25, 0.5, 1, 1],
    ),
    "linear weight": Hyperprior(np.log(0.18), 0.7, LINEAR),
    "exponential weight": Hyperprior(np.log(3.0), 0.7, EXPONENTIAL),
    "gaussian weight": Hyperprior(np.log(0.6), 0.7, GAUSSIAN),
    "level": Hyperprior(0, 1, LEVEL),
    "noise": Hyperprior(-0.95, 0.7, [NOISE, RESIDUAL]),
    "stretch": Hyperprior(0, 0.3, STRETCH),
    "residual": Hyperprior(np.log(0.24), 0.8, RESIDUAL),
    "bend": Hyperprior(np.log(0.2), 0.5, BEND),
    "rater offset": Hyperprior(np.log(0.4), 0.8, RATER_OFFSET),
    "rater slope": Hyperprior(np.log(0.2), 0.6, RATER_SLOPE),
    "rater noise": Hyperprior(np.log(0.25), 0.6, RATER_NOISE),
    "taste": Hyperprior(np.log(0.4), 0.7, TASTE),
    "item offset": Hyperprior(np.log(0.07), 0.6, ITEM_OFFSET),
    "space": Hyperprior(0, 0.3, _SPACE),
    "centres": Hyperprior(np.log(0.45), 0.4, _CENTRES),
    "displacements": Hyperprior(np.log(0.23), 0.5, _POINTS),
    "decay": Hyperprior(0.24, 0.12, _SPACE, np.tile(1.5 - _RANK, 4)),
    **{f"dimension {k + 1}": Hyperprior(0, 0.3, _SPACE[k::DIMENSIONS]) for k in range(DIMENSIONS)},
}
# Noise and residual divide one total, since most answers tell only of their sum.
GATES = [Gate([RESIDUAL, NOISE], [2, -2], np.log(RESIDUAL_AS_NOISE), [NOISE, RESIDUAL], 0.5)]

# A choice has no scale, level or noise of its own: its unit is one logit of a typical rater's.
CHOICE_HYPERPRIORS = {
    name: hyperprior
    for name, hyperprior in HYPERPRIORS.items()
    if name not in ("level", "noise", "stretch", "bend", "rater noise")
} | {
    "amplitude": Hyperprior(np.log(4.0), 0.7, [LINEAR, EXPONENTIAL, GAUSSIAN]),
    "residual": Hyperprior(np.log(0.2), 0.6, RESIDUAL),
    "lapse": Hyperprior(-1.8, 1, LAPSE),
    "rater offset": Hyperprior(np.log(0.8), 0.5, RATER_OFFSET),
    "rater slope": Hyperprior(np.log(0.3), 0.5, RATER_SLOPE),
    "displacements": Hyperprior(np.log(0.19), 0.6, _POINTS),
    "decay": HYPERPRIORS["decay"]._replace(mean=0.28),
    "quirk": Hyperprior(0, 0.2, QUIRK),
    "item offset": Hyperprior(np.log(0.15), 0.6, ITEM_OFFSET),
}

FEATURE_HYPERPRIORS = {
    "trust": Hyperprior(0.5, 2.5, TRUST),
    "feature distance": Hyperprior(np.log(0.15), 0.8, COVARIATE),
    "feature likeness": Hyperprior(np.log(0.06), 0.8, COVARIATE + 1),
    "map": Hyperprior(np.log(0.3), 0.6, _MAPS),
    "undescribed": Hyperprior(np.log(0.55), 0.3, _UNDESCRIBED),
    "components": Hyperprior(np.log(0.6), 0.6, _COMPONENTS),
    **{f"component {k + 1}": Hyperprior(0, 0.4, COMPONENT + k) for k in range(DIMENSIONS)},
}
# Low trust switches the features off, and high trust shrinks what they leave unexplained.
FEATURE_GATES = [
    Gate(TRUST, -1, -1, [*_COVARIATES, *_MAPS, *_UNDESCRIBED, *_COMPONENTS], 1),
    Gate(TRUST, 1, 0, _POINTS, 0.6),
]


class Blocks(NamedTuple):
    """Views of a position, or of anything with an entry for each parameter."""

    hyper: NDArray[Any]
    bends: NDArray[Any]
    rater_offsets: NDArray[Any]
    """On the scale or, for choices, on the log odds of a lapse."""
    rater_log_slopes: NDArray[Any]
    rater_log_noises: NDArray[Any]
    rater_log_quirks: NDArray[Any]
    """For choices, the log of a factor on all the rater's tastes."""
    item_offsets: NDArray[Any]
    tastes: NDArray[Any]
    """Raters by dimensions."""
    centres: NDArray[Any]
    displacements: NDArray[Any]
    """Items by dimensions: each point less its cluster's centre and its features' part."""
    map: NDArray[Any]
    """The features' eigenfunctions by dimensions."""
    undescribed: NDArray[Any]
    """What stands for the features' part, for each item that lacks features."""
    residuals: NDArray[Any]
    """One for each repeated pair. These alone have Student's t priors, and must come last."""

    @property
    def of_raters(self) -> list[NDArray[Any]]:
        """The blocks that have a row for each rater."""
        return [block for block in (*self[2:6], self.tastes) if len(block)]


class Links(NamedTuple):
    """From the hyperparameters to the shared values: a linear map, and then the gates."""

    mean: NDArray[f32]
    loadings: NDArray[f32]
    gate_weights: NDArray[f32]
    gate_biases: NDArray[f32]
    gate_effects: NDArray[f32]

    @classmethod
    def of(cls, hyperpriors: list[Hyperprior], gates: list[Gate]) -> "Links":
        means = _spread([(h.shared, np.multiply(h.mean, h.loading)) for h in hyperpriors])
        return cls(
            mean=means.sum(axis=0),
            loadings=_spread([(h.shared, np.multiply(h.sd, h.loading)) for h in hyperpriors]),
            gate_weights=_spread([(gate.inputs, gate.weights) for gate in gates]),
            gate_biases=np.array([gate.bias for gate in gates], f32),
            gate_effects=_spread([(gate.shared, gate.effect) for gate in gates]),
        )

    def shared(self, hyper: NDArray[Any]) -> NDArray[Any]:
        linear = self.mean + hyper @ self.loadings
        gates = np.logaddexp(0, self.gate_biases + self.gate_weights @ linear)
        return np.asarray(linear - gates @ self.gate_effects)


def _spread(rows: list[tuple[Shared, Weights]]) -> NDArray[f32]:
    """A row of all the shared values for each (indices, values)."""
    table = np.zeros((len(rows), N_SHARED), f32)
    for row, (indices, values) in zip(table, rows, strict=True):
        row[indices] = values
    return table


class Prior:
    """The prior of a study. `raters` and `repeated` give the sizes of an earlier one."""

    def __init__(
        self, seen: Observations, raters: int | None = None, repeated: int | None = None
    ) -> None:
        raters = seen.n_raters if raters is None else raters
        rated = seen.options == 1
        hyperpriors, gates = (HYPERPRIORS, GATES) if rated else (CHOICE_HYPERPRIORS, [])
        if seen.basis.features is not None:
            hyperpriors, gates = hyperpriors | FEATURE_HYPERPRIORS, gates + FEATURE_GATES
        self.names = list(hyperpriors)
        self.links = Links.of(list(hyperpriors.values()), gates)
        self.links.mean[TRUST] -= DISTRUST * (1 - seen.relevance)
        # Each block after the hyperparameters: its shape, and the index of its (first) log scale.
        scaled = [
            (((len(KNOTS) - 1) * rated,), BEND),
            ((raters,), RATER_OFFSET),
            ((raters,), RATER_SLOPE),
            ((raters * rated,), RATER_NOISE),
            ((raters * (not rated),), QUIRK),
            ((seen.n_items,), ITEM_OFFSET),
            ((raters, DIMENSIONS), TASTE),
            ((CLUSTERS, DIMENSIONS), CENTRE),
            ((seen.n_items, DIMENSIONS), POINT),
            ((seen.basis.functions.shape[1], DIMENSIONS), MAP),
            ((len(seen.basis.undescribed), DIMENSIONS), UNDESCRIBED),
            ((len(seen.repeated) if repeated is None else repeated,), RESIDUAL),
        ]
        self._shapes = [(len(hyperpriors),), *(shape for shape, _ in scaled)]
        self._stops = np.cumsum([np.prod(shape) for shape in self._shapes])
        self.size = int(self._stops[-1])
        scales = np.array([scale for _, scale in scaled])
        self.spans = np.column_stack([self._stops[:-1], self._stops[1:], scales])
        """Each scaled block's start, stop and log scale. From CENTRE on, each column has one."""
        usual = np.clip(seen.n_items / ITEMS_PER_CONCENTRATION, *CONCENTRATION_LIMITS)
        self.concentrations = usual * (np.ones(1) if rated else CHOICE_CONCENTRATIONS)
        """Equally likely totals of the symmetric Dirichlet prior on the clusters' shares."""

    def split(self, vector: NDArray[Any]) -> Blocks:
        parts = np.split(vector, self._stops[:-1])
        return Blocks(*map(np.reshape, parts, self._shapes))

    def scale_indices(self) -> Ints:
        """For each parameter after the hyperparameters, which shared value is its log scale."""
        return np.concatenate(
            [
                scale + np.arange(stop - start) % (DIMENSIONS if scale >= CENTRE else 1)
                for start, stop, scale in self.spans
            ]
        )

    def pure_scales(self) -> Ints:
        """The hyperparameters that do nothing but scale blocks with normal priors."""
        others = np.ones(N_SHARED, bool)
        others[BEND:COVARIATE] = others[CENTRE:COMPONENT] = False
        return np.flatnonzero(~self.links.loadings[:, others].any(axis=1))
