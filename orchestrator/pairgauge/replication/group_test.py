"""A permutation test of whether two groups of raters see the items differently.

Each rater is reduced once to their residuals from the fit to everybody. That fit does not know the
groups, so under the null hypothesis the raters' labels are exchangeable with no further fit.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import squareform

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints, pair_items
from pairgauge.errors import InputError
from pairgauge.raters.by_rater import by_option, centred, means, standardise
from pairgauge.results.estimate import Estimate

PERMUTATIONS = 9_999
MOST_RATERS = 3_000
# Raters seldom share a pair, so residuals are also compared along this many of the items' main
# dimensions: few for a broad difference, and more for a local one.
DIMENSIONS = (3, 6, 12, 24)
_LABELLINGS_AT_ONCE = 1_000
_TIE = 1e-9


@dataclass(frozen=True)
class GroupComparison:
    """Two separate tests. Each rejects at most 5% of the time at 0.05 if the groups are alike."""

    p_value: float
    """Of a difference in which pairs are near and far, apart from each rater's use of the scale."""
    offset: float | None
    """How much larger the second group's distances are on average. None for choices."""
    offset_p_value: float | None
    """Two-sided."""
    raters: tuple[int, int]
    smallest_p_value: float
    """The least that groups of these sizes can give."""


def compare_groups(
    estimate: Estimate, first: Collection[Any], second: Collection[Any]
) -> GroupComparison:
    """Test whether two groups of raters differ, by permuting the raters. It fits nothing.

    The groups must not have been chosen by their answers.

    Args:
        estimate: From a study that was told the answers of both groups.
        first: The workers of one group. Those with no answers in the estimate are ignored.
        second: Those of the other.
    """
    in_first, in_second = set(first), set(second)
    if both := in_first & in_second:
        raise InputError(f"{next(iter(both))!r} is in both groups. They must be different people.")
    workers = estimate.workers
    members = np.array([at for at, w in enumerate(workers) if w in in_first or w in in_second], int)
    labels = np.array([workers[at] in in_second for at in members], bool)
    sizes = int((~labels).sum()), int(labels.sum())
    if min(sizes) < 2 or len(members) > MOST_RATERS:
        raise InputError(
            f"The groups have {sizes[0]:,} and {sizes[1]:,} raters with answers. A comparison "
            f"needs two or more in each, and at most {MOST_RATERS:,} in all."
        )
    residuals = Residuals.of(estimate.answers, estimate.fit.mean, members)
    return residuals.compare(labels, np.random.default_rng(estimate.settings.seed))


@dataclass(frozen=True)
class Residuals:
    """All that the test needs of the raters, whatever their groups."""

    likeness: list[Floats]
    """At each resolution, the centred cosines between the raters' residuals. The diagonal is 0."""
    offsets: Floats | None
    """None for choices, whose mean distance is the same for everyone."""

    @classmethod
    def of(cls, answers: Answers, fitted: Floats, members: Ints) -> "Residuals":
        """`fitted` has every pair's distance, and `members` the numbers of the raters."""
        are_choices, expected = answers.are_choices, fitted[answers.pair]
        if are_choices:
            expected, answers = centred(fitted[answers.offered]).ravel(), by_option(answers)
        rater, size = answers.rater, answers.n_raters
        # What each rater's own line through the fitted distances leaves.
        given, line = standardise(rater, answers.value, size), standardise(rater, expected, size)
        slopes = means(rater, given * line, size)
        left = given - slopes[rater] * line
        asked, column = np.unique(answers.pair, return_inverse=True)
        by_pair = sparse.csr_array((left, (rater, column)), (size, len(asked)))[members]
        products = [(by_pair @ by_pair.T).toarray()]

        a, b = pair_items(answers.n_items, asked)
        axes = _main_dimensions(fitted)
        # Entry i, j is a rater's covariance with dimension i at one item and j at the other.
        crossed = np.stack(
            [by_pair @ (axis[a, None] * axes[b] + axis[b, None] * axes[a]) for axis in axes.T], 1
        )
        for count in sorted({min(count + 1, axes.shape[1]) for count in DIMENSIONS}):
            flat = crossed[:, :count, :count].reshape(len(members), -1)
            products.append(flat @ flat.T)
        offsets = means(rater, answers.value - expected, size)[members]
        # A rater's residuals hold the fit's own error as far as their answers follow the fit.
        shares = (slopes * np.bincount(rater, minlength=size))[members]
        return cls([_cosines(each, shares) for each in products], None if are_choices else offsets)

    def compare(
        self, labels: Bools, rng: np.random.Generator, permutations: int = PERMUTATIONS
    ) -> GroupComparison:
        """`labels` picks the second group."""
        contrast, scores, shifts, offsets = labels - labels.mean(), [], [], self.offsets
        for start in range(0, permutations + 1, _LABELLINGS_AT_ONCE):
            count = min(_LABELLINGS_AT_ONCE, permutations + 1 - start)
            signs = rng.permuted(np.tile(contrast, (count, 1)), axis=1)
            if not start:
                signs[0] = contrast
            scores.append([_within_less_between(alike, signs) for alike in self.likeness])
            if offsets is not None:
                shifts.append(np.abs(_welch(offsets, signs > 0)))
        by_resolution = np.concatenate(scores, axis=1)
        spread = by_resolution.std(axis=1, keepdims=True).clip(min=_TIE)
        best = ((by_resolution - by_resolution.mean(axis=1, keepdims=True)) / spread).max(axis=0)
        sizes = int((~labels).sum()), int(labels.sum())
        distinct = math.comb(len(labels), sizes[0]) // (2 if sizes[0] == sizes[1] else 1)
        return GroupComparison(
            p_value=_p_value(best),
            offset=None if offsets is None else float(offsets @ contrast / (contrast @ contrast)),
            offset_p_value=_p_value(np.concatenate(shifts)) if shifts else None,
            raters=sizes,
            smallest_p_value=1 / min(distinct, permutations + 1),
        )


def _main_dimensions(fitted: Floats) -> Floats:
    """A constant, and the leading axes of classical scaling, as columns of unit length."""
    inner = squareform(np.square(fitted, dtype=float), checks=False)
    inner -= inner.mean(axis=0)
    inner -= inner.mean(axis=1, keepdims=True)
    n_items, count = len(inner), min(max(DIMENSIONS), len(inner) - 1)
    constant = np.full((n_items, 1), n_items**-0.5)
    if n_items <= 10 * count:
        axes = np.linalg.eigh(inner)[1][:, :count]
    else:  # Negative eigenvalues belong to the real dimensions, since -1/2 is left out.
        axes = eigsh(inner, count, which="SA", v0=np.cos(np.arange(n_items)))[1]
    return np.hstack([constant, axes])


def _cosines(products: Floats, shares: Floats) -> Floats:
    """Every rater counts the same, so that a noisier or busier group does not stand out."""
    lengths = np.sqrt(products.diagonal())
    lengths = np.where(lengths > 1e-6, lengths, np.inf)
    cosines = products / np.outer(lengths, lengths)
    np.fill_diagonal(cosines, 0)
    # What a rater has in common with everybody is the fit's own error, and no sign of a group.
    # Noise dilutes it, so it is fitted by least squares in proportion to each rater's share.
    share = shares / lengths
    share /= np.linalg.norm(share) + _TIE
    normal = np.diag(1 + _TIE - 2 * share**2) + np.outer(share, share)
    common = np.outer(share, np.linalg.solve(normal, cosines @ share))
    cosines -= common + common.T
    np.fill_diagonal(cosines, 0)
    return np.asarray(cosines)


def _within_less_between(likeness: Floats, signs: Floats) -> Floats:
    """For each row of centred labels. It is studentised, for groups of unequal spread."""
    total = ((signs @ likeness) * signs).sum(axis=1)
    variance = ((signs**2 @ likeness**2) * signs**2).sum(axis=1)
    return np.asarray(total / np.sqrt(variance.clip(min=_TIE**2)))


def _welch(values: Floats, labels: Bools) -> Floats:
    """Welch's t for each row of labels, which allows for groups of unequal spread."""
    shift, error = np.zeros(len(labels)), np.zeros(len(labels))
    for sign, side in ((1, labels), (-1, ~labels)):
        size = side[0].sum()
        mean = side @ values / size
        shift += sign * mean
        error += (side @ values**2 / size - mean**2) / (size - 1)
    return np.asarray(shift / np.sqrt(error.clip(min=_TIE**2)))


def _p_value(statistics: Floats) -> float:
    """The first is the observed one, which counts among the permutations."""
    return float(np.mean(statistics >= statistics[0] - _TIE))
