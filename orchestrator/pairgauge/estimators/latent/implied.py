"""What the draws of ratings and of choices have in common."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairgauge.arrays import Singles
from pairgauge.estimators.latent.prior import COMPONENT, NOT_LOGARITHMS
from pairgauge.estimators.latent.workspace import Model


class Placement(NamedTuple):
    """The first fields of any draw. Several draws are stacked on a first axis."""

    points: Singles
    """Stretched by the raters' mean tastes, as are `map` and the components' `factors`."""
    map: Singles
    offsets: Singles
    factors: Singles
    """exp of the shared values that are logarithms, and 1 for the others."""
    residuals: NDArray[np.float16]


def placement(model: Model, mean_weights: Singles) -> Placement:
    stretch, factors, values = np.sqrt(mean_weights), model.scaling.factors.copy(), model.values
    factors[COMPONENT:] *= stretch
    factors[NOT_LOGARITHMS] = 1
    return Placement(
        points=model.layout.points * stretch,
        map=values.map * stretch,
        offsets=values.item_offsets + model.geometry.shift[0] / 2,
        factors=factors,
        residuals=values.residuals.astype(np.float16),
    )


class Implied(NamedTuple):
    """What some draws say of some pairs."""

    means: Singles
    """Draws by pairs of the distance: the raters' mean answer."""
    noise: Singles
    crowd: Singles
    residual: Singles
    """For each pair, averaged over the draws: the variance of one answer, that of these raters'
    mean about their crowd's, and that from a residual which is not drawn."""
    residual_by_draw: Singles
    """The last of them averaged over the pairs."""
