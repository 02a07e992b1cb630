"""Answers as the model sees them: each one an interval of the rating scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pairgauge.answers import Answers, bucket_centres
from pairgauge.arrays import Bools, Floats, Ints, Singles, pair_items
from pairgauge.estimators.latent.basis import NO_FEATURES, Basis
from pairgauge.estimators.latent.simd import Indices
from pairgauge.raters.by_rater import only
from pairgauge.raters.copies import ACCIDENT, copied

MOST_STEPS = 100
CONTINUOUS_STEPS = 256
FEWEST_TO_SHOW_STEPS = 8
# A scale may miss this share of the answers, not counting those at the commonest value.
MOST_OFF_GRID = 0.05
# Features are fully relevant at this correlation with the answers, beyond so many standard errors.
RELEVANT_CORRELATION, CHANCE_ERRORS = 0.1, 1.5

# The response curve is linear between these knots, which crowd where ratings pile up.
_LOWER_KNOTS = np.array([0, 0.003, 0.015, 0.05, 0.11, 0.19, 0.29, 0.395])
KNOTS = np.concatenate([_LOWER_KNOTS, [0.5], 1 - _LOWER_KNOTS[::-1]])
_MIDDLES = (KNOTS[1:] + KNOTS[:-1]) / 2
_END_WEIGHT = -np.log(4 * _MIDDLES * (1 - _MIDDLES))


@dataclass(frozen=True)
class Observations:
    """A study's answers, without copies, in the arrays that the model reads."""

    n_items: int
    n_raters: int
    basis: Basis
    row: Ints
    """Each answer's place among those that the study was told."""
    first: Indices
    second: Indices
    covariates: Singles
    """Covariates by answers: how far apart the pair's features are."""
    pairs: Ints
    """The asked pairs, in ascending order."""
    slot: Ints
    """Each answer's place in `pairs`."""
    repeated: Ints
    """The pairs with more than one answer, in ascending order."""
    alone: Bools
    """Whether each answer is the only one to its pair."""
    repeats: Indices
    """The answers that are not."""
    residual_of_repeat: Indices
    """Their places in `repeated`."""
    rater: Indices
    value: Floats
    originality: Floats
    """The share of each rater's answers that are not copies. Copies are left out."""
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

    def __len__(self) -> int:
        return len(self.slot)

    @cached_property
    def relevance(self) -> float:
        """From 0 to 1: how surely the answers rise with the distance between the features."""
        if not len(self.covariates):
            return 0.0
        means = self.per_rater(self.value) / (self.per_rater() + 1)
        level = means + self.value.mean() / (self.per_rater() + 1)
        value, apart = (
            self.value - level[self.rater],
            self.covariates[0] - self.covariates[0].mean(),
        )
        correlation = value @ apart / (np.sqrt((value @ value) * (apart @ apart)) + 1e-9)
        beyond_chance = correlation - CHANCE_ERRORS / np.sqrt(len(self.pairs))
        return float(np.clip(beyond_chance / RELEVANT_CORRELATION, 0, 1))

    def per_rater(self, values: Floats | Singles | Bools | None = None) -> Floats:
        """Each rater's sum of `values`, or their number of answers."""
        return np.bincount(self.rater, values, self.n_raters).astype(float)

    def per_item(self, which: Bools | slice = slice(None)) -> Ints:
        """How many of these answers involve each item."""
        ends = np.append(self.first[which], self.second[which])
        return np.bincount(ends, minlength=self.n_items)


def observe(answers: Answers, basis: Basis = NO_FEATURES) -> Observations:
    copies = copied(answers)
    given = np.bincount(answers.rater, minlength=answers.n_raters)
    originality = 1 - np.bincount(answers.rater, copies, answers.n_raters) / given.clip(1)
    row = np.flatnonzero(~copies)
    answers = only(answers, ~copies)
    pairs, earliest, slot = np.unique(answers.pair, return_index=True, return_inverse=True)
    value, half_width = answers.value, _half_widths(answers)
    consistent = not half_width.any() and np.array_equal(value, value[earliest][slot])
    exact = consistent and _agreement_is_no_accident(answers, earliest, slot)
    kept = np.sort(earliest) if exact else slice(None)
    value, half_width, slot = value[kept], half_width[kept], slot[kept]

    steps = _count_steps(value[half_width == 0])
    edges, lower, upper, share = _intervals(value, half_width, steps)
    base_rise, stretch, centring = _base_curve(value)
    first, second = (ends.astype(np.uint32)[slot] for ends in pair_items(answers.n_items, pairs))
    is_repeated = np.bincount(slot) > 1
    repeats = np.flatnonzero(is_repeated[slot])
    return Observations(
        n_items=answers.n_items,
        n_raters=answers.n_raters,
        basis=basis,
        row=row[kept],
        first=first,
        second=second,
        covariates=basis.covariates(first, second),
        pairs=pairs,
        slot=slot,
        repeated=pairs[is_repeated],
        alone=~is_repeated[slot],
        repeats=repeats.astype(np.uint32),
        residual_of_repeat=(np.cumsum(is_repeated) - 1)[slot[repeats]].astype(np.uint32),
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
