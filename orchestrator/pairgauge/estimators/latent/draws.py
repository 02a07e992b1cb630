"""Posterior draws of either sort, and the distances that they imply for any pair."""

from typing import Any

import numpy as np

from pairgauge.arrays import Ints, NamedArrays, pair_items, slots
from pairgauge.estimators.latent.choices.draws import ChoiceDraws
from pairgauge.estimators.latent.implied import Implied
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.prior import DIMENSIONS, N_SHARED
from pairgauge.estimators.latent.ratings.draws import RatingDraws

Draws = RatingDraws | ChoiceDraws
# Far above any real value, and low enough that a squared distance's variance stays finite.
LARGEST = 1e6


def stored_draws(arrays: NamedArrays, prefix: str = "") -> Draws:
    """The draws whose fields are among `arrays`, each with `prefix` before its name.

    Raises ValueError if they do not fit together, since the kernels check no bounds.
    """
    sort = RatingDraws if f"{prefix}table" in arrays else ChoiceDraws
    draws = sort(*(arrays[prefix + name] for name in sort._fields))
    count, n_items = draws.offsets.shape
    shapes = {"points": (n_items, DIMENSIONS), "factors": (N_SHARED,)} | draws.shapes()
    for name, shape in shapes.items():
        array = getattr(draws, name)
        if array.shape != (count, *shape) or not np.all(np.abs(array) < LARGEST):
            raise ValueError(f"the draws' {name} are wrong")
    if draws.crowd.min() < 0:
        raise ValueError("the crowd's variance is negative")
    return draws


def part_of(draws: Draws, which: int | slice | None) -> Draws:
    """`draws[which]`: one of several, some of them, or with None a stack of just this one."""
    arrays: list[Any] = [array[which] for array in draws]
    return type(draws)(*arrays)


def implied_of(draws: Draws, seen: Observations, pairs: Ints, repeated: Ints) -> Implied:
    """For pairs of a study's items. `repeated` are those that the residuals belong to."""
    first, second = pair_items(seen.n_items, pairs)
    covariates = seen.basis.covariates(first, second)
    return draws.implied(first, second, slots(repeated, pairs), covariates)
