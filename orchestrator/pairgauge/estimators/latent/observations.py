"""Answers as the model sees them: each one compares one, two or three pairs of items."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints, Singles, pair_items
from pairgauge.estimators.latent.basis import Basis
from pairgauge.estimators.latent.simd import Indices
from pairgauge.raters.copies import copied

# Features are fully relevant at this correlation with the answers, beyond so many standard errors.
RELEVANT_CORRELATION, CHANCE_ERRORS = 0.1, 1.5


@dataclass(frozen=True)
class Observations:
    """A study's answers, without copies, in the arrays that the model reads.

    A rating is one *comparison* of two items. A choice is one for each pair that it could have
    called the closest: first come the chosen pairs of all answers, and then the other options.
    """

    n_items: int
    n_raters: int
    basis: Basis
    row: Ints
    """Each answer's place among those that the study was told. Here they come rater by rater."""
    originality: Floats
    """The share of each rater's answers that are not copies. Copies are left out."""
    first: Indices
    second: Indices
    rater: Indices
    value: Floats
    """For each comparison, its two items, its rater, and how far apart the answer puts them."""
    covariates: Singles
    """Covariates by comparisons: how far apart the pair's features are."""
    pairs: Ints
    """The compared pairs, in ascending order."""
    slot: Ints
    """Each comparison's place in `pairs`."""
    repeated: Ints
    """The pairs that are compared more than once, in ascending order."""
    alone: Bools
    """Whether each comparison is the only one of its pair."""
    repeats: Indices
    """The comparisons that are not."""
    residual_of_repeat: Indices
    """Their places in `repeated`."""

    def __len__(self) -> int:
        return len(self.row)

    @property
    def options(self) -> int:
        """How many comparisons an answer has."""
        return len(self.slot) // len(self.row)

    @cached_property
    def relevance(self) -> float:
        """From 0 to 1: how surely the answers rise with the distance between the features."""
        if self.basis.features is None:
            return 0.0
        value, apart = self._contrasts(self.basis.covariates(self.first, self.second)[0])
        correlation = value @ apart / (np.sqrt((value @ value) * (apart @ apart)) + 1e-9)
        beyond_chance = correlation - CHANCE_ERRORS / np.sqrt(min(len(self.pairs), len(self)))
        return float(np.clip(beyond_chance / RELEVANT_CORRELATION, 0, 1))

    def per_rater(self, values: Floats | Singles | Bools | None = None) -> Floats:
        """Each rater's sum of a value for each answer, or their number of answers."""
        return np.bincount(self.rater[: len(self)], values, self.n_raters).astype(float)

    def per_item(self, which: Bools | slice = slice(None)) -> Ints:
        """How many comparisons of these answers involve each item."""
        ends = np.reshape([self.first, self.second], (-1, len(self)))[:, which]
        return np.bincount(ends.ravel(), minlength=self.n_items)

    def _contrasts(self, apart: Singles) -> tuple[Floats, Floats | Singles]:
        """`value` and `apart`, less what says nothing of the pairs."""
        raise NotImplementedError


def originals(answers: Answers) -> tuple[Bools, Floats]:
    """Which answers are not copies, and their share of each rater's."""
    copies = copied(answers)
    given = np.bincount(answers.rater, minlength=answers.n_raters)
    return ~copies, 1 - np.bincount(answers.rater, copies, answers.n_raters) / given.clip(1)


def comparisons(n_items: int, pairs: Ints, slot: Ints) -> dict[str, Any]:
    """The fields of `Observations` that follow from which pair each comparison is of."""
    first, second = (ends.astype(np.uint32)[slot] for ends in pair_items(n_items, pairs))
    is_repeated = np.bincount(slot) > 1
    repeats = np.flatnonzero(is_repeated[slot])
    return {
        "n_items": n_items,
        "first": first,
        "second": second,
        "pairs": pairs,
        "slot": slot,
        "repeated": pairs[is_repeated],
        "alone": ~is_repeated[slot],
        "repeats": repeats.astype(np.uint32),
        "residual_of_repeat": (np.cumsum(is_repeated) - 1)[slot[repeats]].astype(np.uint32),
    }
