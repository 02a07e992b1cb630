"""What a panel of raters would choose, draw by draw: the compiled part of `ChoiceDraws`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairgauge.arrays import Singles
from pairgauge.estimators.latent import prior
from pairgauge.estimators.latent.gradient import link
from pairgauge.estimators.latent.prior import DIMENSIONS
from pairgauge.estimators.latent.simd import (
    HALF,
    LANES,
    ONE,
    ZERO,
    Indices,
    exp,
    f32,
    inlined,
    kernel,
    least,
    row,
    set_row,
    splat,
    total,
)

BATCH = 32
# Consistent raters' odds would overflow, so they are kept as roots, to be squared this many times.
SQUARINGS = 4
_ROOT, _MOST_ROOT = f32(0.5**SQUARINGS), f32(np.exp(20 * 0.5**SQUARINGS))
# The variance of a residual, over the square of its scale.
_RESIDUAL_VARIANCE = f32(2)


class Poll(NamedTuple):
    """As the fields of `ChoiceDraws`."""

    points: Singles
    offsets: Singles
    factors: Singles
    weights: Singles
    precisions: Singles
    lapses: Singles


@kernel
def chances(poll: Poll, first: Indices, second: Indices, flatter: Singles, out: Singles) -> None:
    """`out` is draws by comparisons. It holds their residuals, and gets the mean chances."""
    count, members = flatter.shape[1], poll.precisions.shape[1]
    options = len(first) // max(count, 1)
    rest, odds, summed = np.empty(len(first), f32), np.empty(len(first), f32), np.empty(count, f32)
    nearest = np.empty(count, f32)
    for d in range(len(out)):
        points, offsets, factors, mean, flat = (
            poll.points[d],
            poll.offsets[d],
            poll.factors[d],
            out[d],
            flatter[d],
        )
        for c in range(len(first)):
            rest[c], mean[c] = mean[c] + offsets[first[c]] + offsets[second[c]], ZERO
        for m in range(members):
            weights, precision, lapse = (
                row(poll.weights[d], m),
                poll.precisions[d, m],
                poll.lapses[d, m],
            )
            for c in range(len(first)):
                gap = row(points, first[c]) - row(points, second[c])
                odds[c] = total(weights * gap * gap)
            for c in range(len(first)):
                odds[c] = link(odds[c], factors) + rest[c]
            for q in range(count):
                summed[q], nearest[q] = ZERO, odds[q] * precision
            for option in range(1, options):
                own = odds[option * count :]
                for q in range(count):
                    nearest[q] = min(nearest[q], own[q] * precision)
            for option in range(options):
                own = odds[option * count :]
                for q in range(count):
                    own[q] = exp(flat[q] * (nearest[q] - precision * own[q]))
                    summed[q] += own[q]
            for option in range(options):
                own, into = odds[option * count :], mean[option * count :]
                for q in range(count):
                    into[q] += ((ONE - lapse) * own[q] / summed[q] + lapse / f32(options)) / f32(
                        members
                    )


@inlined
def _exponentiate(squared: Singles, rest: Singles, precisions: Singles, factors: Singles) -> None:
    """Turns squared distances into roots of the odds that each pair is called the closest."""
    for k in range(len(squared)):
        squared[k] = exp(-_ROOT * precisions[k] * (link(squared[k], factors) + rest[k]))


@inlined
def _power(root: Any) -> Any:
    power = least(root, splat(_MOST_ROOT))
    for _ in range(SQUARINGS):
        power = power * power
    return power


@inlined
def _closest(
    own: Any, odds: Singles, usable: Singles, one: Any, other: Any, rows: Any, options: Any
) -> Any:
    """For each member, the mean over third items of the pair's chance p, and of p (1 - p)."""
    summed = squares = count = splat(ZERO)
    unit, inverse = splat(ONE), splat(ONE) / own
    for r in range(rows):
        to_one = unit + _power(row(odds, one + r) * inverse)
        to_other = unit + _power(row(odds, other + r) * inverse)
        counts = row(usable, one + r) * row(usable, other + r)
        if options == 2:  # Either item is the anchor half of the time.
            chance = splat(HALF) * counts * (to_one + to_other) / (to_one * to_other)
        else:
            chance = counts / (to_one + to_other - unit)
        summed, squares, count = summed + chance, squares + chance * chance, count + counts
    return summed / count, (summed - squares) / count


@kernel
def distances(
    poll: Poll,
    thirds: NDArray[np.uint16],
    options: int,
    items: Indices,
    ends: Indices,
    unknown: Singles,
    out: tuple[Singles, Singles, Singles],
) -> None:
    """Averages over the third items, with a member of the panel in each lane.

    `ends` are each pair's two places in `items`. `out` is as `Implied` has them: the means, which
    hold residuals at first; sums of the variance among members, and of that from an `unknown`
    residual, by pair; and the sum of the latter by draw.
    """
    means, variances, by_draw = out
    rows = thirds.shape[1]
    size = rows * LANES
    odds, usable = np.empty(len(items) * size, f32), np.empty(len(items) * size, f32)
    columns, weights = np.empty((rows, DIMENSIONS, LANES), f32), np.empty((DIMENSIONS, LANES), f32)
    third_offsets, rest = np.empty(size, f32), np.empty(max(rows, BATCH) * LANES, f32)
    precisions, own, said = np.empty_like(rest), np.empty(BATCH * LANES, f32), np.empty(LANES, f32)
    for d in range(len(means)):
        points, offsets, factors, third = (
            poll.points[d],
            poll.offsets[d],
            poll.factors[d],
            thirds[d].ravel(),
        )
        for k in range(len(precisions)):
            precisions[k] = poll.precisions[d, k % LANES]
        for k in range(DIMENSIONS):
            for m in range(LANES):
                weights[k, m] = poll.weights[d, m, k]
        for t in range(size):
            third_offsets[t] = offsets[third[t]]
            for k in range(DIMENSIONS):
                columns[t // LANES, k, t % LANES] = points[third[t], k]

        for place, item in enumerate(items):
            its_odds, its_usable = odds[place * size : (place + 1) * size], usable[place * size :]
            for r in range(rows):
                squared = splat(ZERO)
                for k in range(DIMENSIONS):
                    gap = row(columns, r * DIMENSIONS + k) - splat(points[item, k])
                    squared = squared + row(weights, k) * gap * gap
                set_row(its_odds, r, squared)
            for t in range(size):
                rest[t], its_usable[t] = offsets[item] + third_offsets[t], f32(third[t] != item)
            _exponentiate(its_odds, rest, precisions, factors)

        lapses = row(poll.lapses, d)
        kept, guessed = splat(ONE) - lapses, lapses * splat(ONE / f32(options))
        residual_variance = _RESIDUAL_VARIANCE * factors[prior.RESIDUAL] ** 2
        for start in range(0, len(unknown), BATCH):
            batch = min(BATCH, len(unknown) - start)
            for b in range(batch):
                one, other, squared = (
                    items[ends[0, start + b]],
                    items[ends[1, start + b]],
                    splat(ZERO),
                )
                for k in range(DIMENSIONS):
                    squared = squared + row(weights, k) * splat(
                        (points[one, k] - points[other, k]) ** 2
                    )
                set_row(own, b, squared)
                set_row(rest, b, splat(means[d, start + b] + offsets[one] + offsets[other]))
            _exponentiate(own[: batch * LANES], rest, precisions, factors)
            for b in range(batch):
                p = start + b
                closest, steepness = _closest(
                    row(own, b), odds, usable, ends[0, p] * rows, ends[1, p] * rows, rows, options
                )
                chance = kept * closest + guessed
                means[d, p] = ONE - total(chance) / f32(LANES)
                set_row(said, 0, chance)
                for m in range(0, LANES, 2):
                    variances[p, 0] += (said[m] - said[m + 1]) ** 2 / f32(LANES)
                slope = total(kept * steepness * row(precisions, 0)) / f32(LANES)
                blur = unknown[p] * residual_variance * slope * slope
                variances[p, 1] += blur
                by_draw[d] += blur
