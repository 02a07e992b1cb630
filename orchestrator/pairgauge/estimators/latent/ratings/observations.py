"""Ratings as the model sees them: each one an interval of the scale."""

from dataclasses import dataclass

import numpy as np

from pairgauge.answers import Answers, bucket_centres
from pairgauge.arrays import Bools, Floats, Ints, Singles
from pairgauge.estimators.latent.basis import NO_FEATURES, Basis
from pairgauge.estimators.latent.observations import Observations, comparisons, originals
from pairgauge.estimators.latent.prior import KNOTS
from pairgauge.estimators.latent.simd import Indices
from pairgauge.raters.by_rater import only
from pairgauge.raters.copies import ACCIDENT

MOST_STEPS = 100
CONTINUOUS_STEPS = 256
FEWEST_TO_SHOW_STEPS = 8
# A scale may miss this share of the answers, not counting those at the commonest value.
MOST_OFF_GRID = 0.05

_MIDDLES = (KNOTS[1:] + KNOTS[:-1]) / 2
_END_WEIGHT = -np.log(4 * _MIDDLES * (1 - _MIDDLES))


@dataclass(frozen=True)
class Rated(Observations):
    """A study's ratings, and the scale that they show."""

    steps: int
    """The scale has steps + 1 levels."""
    edges: Floats
    """The bounds between levels that are in use. They are symmetric about the middle."""
    lower: Indices
    upper: Indices
    """The two edges that enclose each answer."""
    share: Floats
    """The share of the scale's levels that each answer covers."""
    exact: bool
    """Asking a pair again has always given the same answer. Only first answers are kept."""
    base_rise: Floats
    """How much the response curve rises between knots, before any bending."""
    stretch: Floats
    """The bend that widens both ends of the scale."""
    centring: Floats
    """The share of each rise that the average answer lies above."""

    def _contrasts(self, apart: Singles) -> tuple[Floats, Singles]:
        level = (self.per_rater(self.value) + self.value.mean()) / (self.per_rater() + 1)
        return self.value - level[self.rater], apart - apart.mean()


def observe(answers: Answers, basis: Basis = NO_FEATURES) -> Rated:
    original, originality = originals(answers)
    row, answers = np.flatnonzero(original), only(answers, original)
    pairs, earliest, slot = np.unique(answers.pair, return_index=True, return_inverse=True)
    value, half_width = answers.value, _half_widths(answers)
    consistent = not half_width.any() and np.array_equal(value, value[earliest][slot])
    exact = consistent and _agreement_is_no_accident(answers, earliest, slot)
    kept = earliest if exact else np.arange(len(row))
    channel = 2 * answers.rater + (np.bincount(slot) == 1)[slot] * (not exact)
    kept = kept[np.argsort(channel[kept], kind="stable")]
    value, half_width, slot = value[kept], half_width[kept], slot[kept]

    steps = _count_steps(value[half_width == 0])
    edges, lower, upper, share = _intervals(value, half_width, steps)
    base_rise, stretch, centring = _base_curve(value)
    compared = comparisons(answers.n_items, pairs, slot)
    return Rated(
        **compared,
        n_raters=answers.n_raters,
        basis=basis,
        row=row[kept],
        covariates=basis.covariates(compared["first"], compared["second"]),
        rater=answers.rater[kept].astype(np.uint32),
        value=value,
        originality=originality,
        steps=steps,
        edges=edges,
        lower=lower,
        upper=upper,
        share=share,
        exact=exact,
        base_rise=base_rise,
        stretch=stretch,
        centring=centring,
    )


def _intervals(
    value: Floats, half_width: Floats, steps: int
) -> tuple[Floats, Indices, Indices, Floats]:
    """`edges`, `lower`, `upper` and `share`. An answer between levels is a thin slice."""
    slices = -(-CONTINUOUS_STEPS // steps)
    below = np.rint((value - half_width) * steps).clip(0, steps) * slices
    above = np.rint((value + half_width) * steps).clip(0, steps) * slices + slices
    stray = (half_width == 0) & _is_off_grid(value, steps) & (slices > 1)
    # Half a level of padding lies beyond each end of the scale, and no slice may fall in it.
    padding, last = slices // 2 + 1, (steps + 1) * slices
    below[stray] = np.floor((value[stray] * steps + 0.5) * slices).clip(padding, last - padding - 1)
    above[stray] = below[stray] + 1
    bounds = np.array([below, above], np.int64)
    used = np.bincount(np.append(bounds, 0), minlength=last + 1) > 0
    used |= used[::-1]
    lower, upper = (np.cumsum(used) - 1).astype(np.uint32)[bounds]
    edges = ((np.flatnonzero(used) / slices - 0.5) / steps).clip(0, 1)
    return edges, lower, upper, (above - below) / last


def _base_curve(value: Floats) -> tuple[Floats, Floats, Floats]:
    """`base_rise`, `stretch` and `centring`, such that the answers have a spread near one."""
    levels, counts = np.unique(value, return_counts=True)
    passed = ((levels[:, None] - KNOTS[:-1]) / np.diff(KNOTS)).clip(0, 1)
    centring = (counts @ passed + 1 - _MIDDLES) / (len(value) + 1)
    base_rise = np.diff(KNOTS) * np.exp(0.5 * _END_WEIGHT)
    spread = np.sqrt((counts @ ((passed - centring) @ base_rise) ** 2 + 0.5) / (len(value) + 4))
    share = base_rise * centring * (1 - centring)
    return base_rise / spread, _END_WEIGHT - np.average(_END_WEIGHT, weights=share), centring


def _half_widths(answers: Answers) -> Floats:
    """A histogram counts as the range that has its mean and variance."""
    half_width = answers.half_width.copy()
    for row, pdf in answers.histograms.items():
        between = pdf @ (bucket_centres(len(pdf)) - answers.value[row]) ** 2
        half_width[row] = np.sqrt(3 * between + 0.25 / len(pdf) ** 2)
    return half_width


def _count_steps(values: Floats) -> int:
    """The coarsest evenly spaced scale that holds all the values, but for a few strays."""
    levels, counts = np.unique(values, return_counts=True)
    if len(values) >= FEWEST_TO_SHOW_STEPS:
        allowed = MOST_OFF_GRID * (len(values) - counts.max())
        if len(levels) <= MOST_STEPS + 1 + allowed:
            for steps in range(1, MOST_STEPS + 1):
                if counts @ _is_off_grid(levels, steps) <= allowed:
                    return steps
    return CONTINUOUS_STEPS


def _is_off_grid(values: Floats, steps: int) -> Bools:
    return np.asarray(np.abs(values * steps - np.rint(values * steps)) >= 1e-3)


def _agreement_is_no_accident(answers: Answers, earliest: Ints, slot: Ints) -> bool:
    _, level, counts = np.unique(answers.value[earliest], return_inverse=True, return_counts=True)
    # An answer could only have been one of the few levels around it, so a match is fairly likely.
    chance = np.maximum(counts[level] / len(earliest), len(counts) ** -0.5)
    # People agree with themselves, which says nothing of the others, if there are others.
    witness = answers.rater != answers.rater[earliest][slot]
    repeats = np.bincount(slot, witness) if answers.n_raters > 1 else np.bincount(slot) - 1
    return bool(repeats @ np.log(chance) < np.log(ACCIDENT))
