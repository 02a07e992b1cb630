"""What the numbers of a matrix say about its form."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pairgauge.arrays import Floats, Ints
from pairgauge.errors import InputError
from pairgauge.inputs.layout import Half
from pairgauge.inputs.table import Table

_MOST = 0.75
_FEWEST_TO_TELL = 6


def right_aligned(table: Table, values: Floats, lengths: Sequence[int]) -> Floats:
    """An upper triangle whose rows start at the left edge, with each moved to its place."""
    width, filled = values.shape[1], [length for length in lengths if length]
    is_ragged = len(filled) > 1 and filled[0] >= width - 1 and filled[-1] < min(len(filled), 3)
    if not is_ragged or np.isnan(values[1 : len(filled), 0]).mean() > 0.5:
        return values
    for row, (above, length) in enumerate(pairwise(lengths), 1):
        if length != max(above - 1, 0):
            if sorted(lengths, reverse=True) != list(lengths):
                return values
            raise table.error(
                row,
                f"the rows of the triangle shrink by one value each, but this has {length} after "
                f"{above}. Write NA for a missing value.",
            )
    return np.array([np.roll(row, width - n) for row, n in zip(values, lengths, strict=True)])


def filled_half(square: Floats) -> Half | None:
    """The half that holds a triangle, or None if both hold something other than zeros."""
    filled = np.nan_to_num(square) != 0
    upper, lower = np.triu(filled, 1).any(), np.tril(filled, -1).any()
    return None if upper == lower else "upper" if upper else "lower"


def diagonal_verdict(square: Floats) -> bool | None:
    """Whether the diagonal compares each item with itself, or None if it only might."""
    diagonal = square.diagonal()
    others = np.where(np.eye(len(square), dtype=bool), np.nan, square)
    if half := filled_half(square):
        others = np.where(np.tri(len(square), dtype=bool) == (half == "lower"), others, others.T)
    highest, lowest = np.fmax.reduce(others, axis=1), np.fmin.reduce(others, axis=1)
    extreme = max(np.mean(~(diagonal < highest)), np.mean(~(diagonal > lowest)))
    if len(set(diagonal[~np.isnan(diagonal)])) <= 1:
        return True if extreme == 1 else None
    return None if extreme >= _MOST and len(square) > 2 else False


def is_like_a_matrix(square: Floats) -> bool:
    """A table of as many raters as pairs is square too, but has no diagonal and no symmetry."""
    both = np.triu(~np.isnan(square + square.T), 1)
    is_symmetric = both.any() and np.allclose(square[both], square.T[both])
    return bool(is_symmetric or diagonal_verdict(square) is not False)


def without_filler(
    table: Table, values: Floats, rows: Ints, columns: Ints, half: Half | None
) -> tuple[Floats, list[str]]:
    """Programs fill a triangle's unused half with a constant. `rows` and `columns` are ranks."""
    # Where the rows come in another order than the columns, either may be the triangle's.
    orders = [(rows, columns)]
    if set(rows) == set(columns) and (rows != columns).any():
        orders.append((np.arange(len(rows)), np.argsort(rows)[columns]))
    for down, across in orders:
        upper, lower = down[:, None] < across, down[:, None] > across
        for name, other, mask, rest in (
            ("upper", "lower", upper, lower),
            ("lower", "upper", lower, upper),
        ):
            if half == other:
                return np.where(mask, np.nan, values), []
            if half is None and (filler := _filler(table, values[mask], values[rest], name, other)):
                note = f"The {name} half of the matrix is all {filler}, and was read as empty."
                return np.where(mask, np.nan, values), [note]
    return values, []


def _filler(table: Table, half: Floats, rest: Floats, name: str, other: str) -> str | None:
    filled, rest = half[~np.isnan(half)], rest[~np.isnan(rest)]
    if not (len(filled) and len(rest)):
        return None
    value = float(np.median(filled))
    share, share_of_rest = np.mean(filled == value), np.mean(rest == value)
    if share == 1 > share_of_rest and (value == 0 or len(filled) >= _FEWEST_TO_TELL):
        return "zeros" if value == 0 else f"{value:g}s"
    if share >= _MOST and share - share_of_rest > 0.5 and len(filled) >= _FEWEST_TO_TELL:
        raise InputError(
            f"{table}: the {name} half of the matrix is nearly all {value:g}s. If they only fill "
            f"it, add --half {other}. If they are ratings, add --half both."
        )
    return None
