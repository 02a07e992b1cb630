"""Answers as the model sees them: each one an interval of the rating scale."""

from dataclasses import dataclass

import numpy as np

from pairgauge.answers import Answers, bucket_centres
from pairgauge.arrays import Floats, Ints, pair_items
from pairgauge.estimators.latent.kernels import Indices, Singles
from pairgauge.raters.by_rater import only
from pairgauge.raters.copies import ACCIDENT, copied

MOST_STEPS = 100
CONTINUOUS_STEPS = 1024
FEWEST_TO_SHOW_STEPS = 8

# The response curve is linear between these knots, which crowd where ratings pile up.
_LOWER_KNOTS = np.array([0, 0.003, 0.015, 0.05, 0.11, 0.19, 0.29, 0.395])
KNOTS = np.concatenate([_LOWER_KNOTS, [0.5], 1 - _LOWER_KNOTS[::-1]])
_MIDDLES = (KNOTS[1:] + KNOTS[:-1]) / 2
_END_WEIGHT = -np.log(4 * _MIDDLES * (1 - _MIDDLES))


@dataclass(frozen=True)
class Observations:
    n_items: int
    n_raters: int
    pairs: Ints
    """The asked pairs, in order of first answer, so that later answers only add to the end."""
    first: Indices
    second: Indices
    slot: Indices
    """Each answer's place in `pairs`."""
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

    def per_rater(self, values: Floats | Singles | None = None) -> Floats:
        """Each rater's sum of `values`, or their number of answers."""
        return np.bincount(self.rater, values, self.n_raters).astype(float)


def observe(answers: Answers) -> Observations:
    copies = copied(answers)
    given = np.bincount(answers.rater, minlength=answers.n_raters)
    originality = 1 - np.bincount(answers.rater, copies, answers.n_raters) / given.clip(1)
    # Leaving out copies never removes a pair, so pairs keep the order of their first answers.
    order = np.argsort(np.unique(answers.pair, return_index=True)[1])
    answers = only(answers, ~copies)
    half_width = _half_widths(answers)
    steps = _count_steps(answers.value[half_width == 0])
    pairs, earliest, slot = np.unique(answers.pair, return_index=True, return_inverse=True)
    consistent = not half_width.any() and np.array_equal(
        answers.value, answers.value[earliest][slot]
    )
    exact = consistent and _agreement_is_no_accident(answers, earliest, slot)
    kept = earliest[order] if exact else np.arange(len(answers))
    value, half_width = answers.value[kept], half_width[kept]

    below = np.rint((value - half_width) * steps).clip(0, steps)
    above = np.rint((value + half_width) * steps).clip(0, steps) + 1
    used = np.concatenate([below, above, [0]])
    edges = np.union1d(used, steps + 1 - used)

    # Scaled so that the answers have a spread near one, which the priors take as their unit.
    passed = ((value[:, None] - KNOTS[:-1]) / np.diff(KNOTS)).clip(0, 1)
    centring = (passed.sum(axis=0) + 1 - _MIDDLES) / (len(value) + 1)
    base_rise = np.diff(KNOTS) * np.exp(0.5 * _END_WEIGHT)
    spread = np.sqrt((np.sum(((passed - centring) @ base_rise) ** 2) + 0.5) / (len(value) + 4))
    share = base_rise * centring * (1 - centring)
    first, second = pair_items(answers.n_items, pairs[order])
    return Observations(
        n_items=answers.n_items,
        n_raters=answers.n_raters,
        pairs=pairs[order],
        first=first.astype(np.uint32),
        second=second.astype(np.uint32),
        slot=np.argsort(order)[slot[kept]].astype(np.uint32),
        rater=answers.rater[kept].astype(np.uint32),
        value=value,
        originality=originality,
        steps=steps,
        edges=((edges - 0.5) / steps).clip(0, 1),
        lower=np.searchsorted(edges, below).astype(np.uint32),
        upper=np.searchsorted(edges, above).astype(np.uint32),
        exact=exact,
        base_rise=base_rise / spread,
        stretch=_END_WEIGHT - np.average(_END_WEIGHT, weights=share),
        centring=centring,
    )


def _half_widths(answers: Answers) -> Floats:
    """A histogram counts as the range that has its mean and variance."""
    half_width = answers.half_width.copy()
    for row, pdf in answers.histograms.items():
        between = pdf @ (bucket_centres(len(pdf)) - answers.value[row]) ** 2
        half_width[row] = np.sqrt(3 * between + 0.25 / len(pdf) ** 2)
    return half_width


def _count_steps(values: Floats) -> int:
    """The coarsest evenly spaced scale that holds every value."""
    if len(values) >= FEWEST_TO_SHOW_STEPS:
        levels = np.unique(values)
        for steps in range(1, MOST_STEPS + 1):
            if np.abs(levels * steps - np.rint(levels * steps)).max() < 1e-3:
                return steps
    return CONTINUOUS_STEPS


def _agreement_is_no_accident(answers: Answers, earliest: Ints, slot: Ints) -> bool:
    _, level, counts = np.unique(answers.value[earliest], return_inverse=True, return_counts=True)
    # An answer could only have been one of the few levels around it, so a match is fairly likely.
    chance = np.maximum(counts[level] / len(earliest), len(counts) ** -0.5)
    # People agree with themselves, which says nothing of the others, if there are others.
    witness = answers.rater != answers.rater[earliest][slot]
    repeats = np.bincount(slot, witness) if answers.n_raters > 1 else np.bincount(slot) - 1
    return bool(repeats @ np.log(chance) < np.log(ACCIDENT))
