"""Square matrices of distances or similarities."""

import numpy as np

from pairgauge.arrays import Bools, Floats
from pairgauge.features.origin import Origin
from pairgauge.features.tables import LARGEST
from pairgauge.items import MIN_ITEMS

# As a share of the range of the values: enough for a cosine computed in half precision.
_ROUNDING = 2e-3


def direction(square: Floats) -> int:
    """1 for distances, -1 for similarities, and 0 for an array that is neither.

    The diagonal tells: it is all the smallest value, or empty, or all the largest value.
    """
    finite = square[np.isfinite(square)]
    if len(square) != square.shape[1] or len(square) < MIN_ITEMS or not finite.size:
        return 0
    diagonal = square.diagonal()[~np.isnan(square.diagonal())]
    slack = _ROUNDING * np.ptp(finite)
    if (diagonal <= finite.min() + slack).all():
        return 1
    return -1 if (diagonal >= finite.max() - slack).all() else 0


def as_distances(square: Floats, sign: int, origin: Origin) -> tuple[Floats, Bools]:
    """A symmetric matrix with a diagonal of 0, and which of its items have any value."""
    if not sign:
        raise origin.error(
            "the diagonal does not show whether these are distances or similarities. Make all of "
            "it the smallest value for distances, or the largest for similarities."
        )
    mirrored = np.where(np.isnan(square), square.T, square)
    itself = np.eye(len(square), dtype=bool)
    known = np.asarray((~np.isnan(mirrored) & ~itself).any(axis=1))
    needed = np.outer(known, known) & ~itself
    if (wrong := needed & ~(abs(mirrored) <= LARGEST)).any():
        row, column = divmod(int(wrong.argmax()), len(square))
        raise origin.error(
            f"value {column + 1} of the matrix's row is empty or not finite. Give every pair a "
            "number, or empty the whole row and column of an item that has none.",
            row,
        )
    distances = sign * (mirrored + mirrored.T) / 2
    diagonal = distances.diagonal()[np.isfinite(distances.diagonal())]
    zero = min(diagonal.min() if diagonal.size else 0, distances[needed].min(initial=np.inf))
    return np.where(needed, distances - zero, 0), known
