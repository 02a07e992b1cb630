"""The share of single choices that distances predict, and the most that any could reach."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.comparison.jackknife import Jackknife
from pairgauge.comparison.scores import MIN_REPEATED, Ceiling, couples, ranked
from pairgauge.questions.choice import ChoiceKind

_TIE = 1e-9


@dataclass(frozen=True)
class RawChoices:
    """An entry for each choice."""

    kind: ChoiceKind
    raters: Ints
    items: Ints
    """A row for each, in the order that tells the choice."""

    def where(self, kept: Bools) -> "RawChoices":
        return RawChoices(self.kind, self.raters[kept], self.items[kept])

    @cached_property
    def questions(self) -> Ints:
        """Numbered from 0 without gaps."""
        numbers = self.kind.numbers(int(self.items.max()) + 1, self.items)
        return np.unique(numbers, return_inverse=True)[1]

    @property
    def ends(self) -> tuple[Ints, Ints]:
        """The items that each option calls most alike, choice by choice, the given one first."""
        first, second = self.kind.ends(self.items)
        return first.ravel(), second.ravel()

    def scores(self, distances: Mapping[str, Floats], level: float) -> pd.DataFrame:
        """A row for each set of `distances` between the `ends`. A tie gets its share of a hit."""
        jackknife = Jackknife(list(self.items.T), self.questions, [self.raters])
        weights, scores = 1 / np.bincount(self.questions)[self.questions], {}
        for name, apart in distances.items():
            options = apart.reshape(len(self.items), -1)
            nearest = options <= options.min(axis=1, keepdims=True) + _TIE * apart.max()
            hits = nearest[:, 0] / nearest.sum(axis=1)
            scores[name] = jackknife.replicates(_share, np.column_stack([weights * hits, weights]))
        return ranked(scores, level, lowest=0)

    def ceiling(self, level: float) -> Ceiling | None:
        """The lesser of two bounds on the share that always picking the likeliest option gets.

        One is the share of the votes that the majorities have, which is high with few votes. The
        other follows from how often two raters agree, and is high if questions differ in that.
        """
        own, partner, share = couples(self.questions, self.raters)
        asked, chosen = self.questions[own], self.items[:, self.kind.anchors]
        if len(np.unique(asked)) < MIN_REPEATED:
            return None
        votes = pd.Series(chosen[own]).groupby([asked, chosen[own]]).transform("size")
        majority = votes.groupby(asked).transform("max").to_numpy() * share
        rows = share[:, None] * np.c_[chosen[own] == chosen[partner], majority, np.ones(len(own))]
        chance = 1 / len(self.kind.options)

        def bound(totals: Floats) -> Floats:
            agreeing, leading = totals[:, :2].T / totals[:, 2].clip(_TIE)
            implied = chance + np.sqrt((1 - chance) * (agreeing - chance).clip(0))
            return np.asarray(np.minimum(leading, implied))

        raters = [self.raters[own], self.raters[partner]]
        found = Jackknife(list(self.items[own].T), asked, raters).replicates(bound, rows)
        return Ceiling(*np.clip([found.value, *found.interval(level)], chance, 1).tolist())


def _share(totals: Floats) -> Floats:
    return np.asarray(totals[:, 0] / totals[:, 1].clip(_TIE))
