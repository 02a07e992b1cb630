"""Ordering all items by their nearness to some, without working out the distances."""

import numpy as np

from pairgauge.arrays import Ints, Singles
from pairgauge.estimators.latent.draws import Draws
from pairgauge.estimators.latent.gradient import link
from pairgauge.estimators.latent.prior import DIMENSIONS
from pairgauge.estimators.latent.simd import LANES, ZERO, f32, kernel, row, set_row, splat

MOST_DRAWS = 32
# Rows of `LANES` items. So many stay in the cache while every wanted item is compared with them.
BLOCK = 16


def separations(draws: Draws, items: Ints) -> Singles:
    """`items` by all items: the separation, without covariates, averaged over the draws."""
    step, n_items = -(-len(draws.points) // MOST_DRAWS), draws.points.shape[1]
    points, offsets, factors = (a[::step] for a in (draws.points, draws.offsets, draws.factors))
    padded = np.pad(points, ((0, 0), (0, -n_items % (BLOCK * LANES)), (0, 0)))
    across = padded.reshape(len(points), -1, BLOCK, LANES, DIMENSIONS).transpose(1, 0, 2, 4, 3)
    summed = np.zeros((len(across), len(items), BLOCK * LANES), f32)
    _add_links(points.take(items, axis=1), across.copy(), factors.copy(), summed)
    links, offset = np.hstack(list(summed))[:, :n_items] / f32(len(points)), offsets.mean(axis=0)
    return np.asarray(links + offset + offset[items, None])


@kernel
def _add_links(points: Singles, across: Singles, factors: Singles, summed: Singles) -> None:
    """`across` is blocks by draws by rows by dimensions by lanes, with an item in each lane."""
    squared = np.empty(BLOCK * LANES, f32)
    for block in range(len(across)):
        for d in range(len(points)):
            others, weights = across[block, d], factors[d]
            for at in range(points.shape[1]):
                point, into = points[d, at], summed[block, at]
                for r in range(BLOCK):
                    lanes = splat(ZERO)
                    for k in range(DIMENSIONS):
                        gap = row(others, r * DIMENSIONS + k) - splat(point[k])
                        lanes = lanes + gap * gap
                    set_row(squared, r, lanes)
                for other in range(BLOCK * LANES):
                    into[other] += link(squared[other], weights)
