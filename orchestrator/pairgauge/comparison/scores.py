"""Rank correlations of distances with single answers, and the most that any could reach."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np
import pandas as pd

from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.comparison.jackknife import Jackknife, Replicates

MIN_REPEATED = 30
_ALMOST_ONE = 1 - 1e-9


@dataclass(frozen=True)
class RawAnswers:
    """An entry for each answer. A higher value means more different."""

    raters: Ints
    first: Ints
    second: Ints
    values: Floats

    def where(self, kept: Bools) -> "RawAnswers":
        return RawAnswers(self.raters[kept], self.first[kept], self.second[kept], self.values[kept])

    @cached_property
    def pairs(self) -> Ints:
        """Numbered from 0 without gaps."""
        low, high = np.sort([self.first, self.second], axis=0)
        return np.unique(low * (high.max() + 1) + high, return_inverse=True)[1]

    @property
    def questions(self) -> Ints:
        return self.pairs

    @property
    def ends(self) -> tuple[Ints, Ints]:
        return self.first, self.second

    @property
    def items(self) -> Ints:
        return np.column_stack(self.ends)

    def scores(self, distances: Mapping[str, Floats], level: float) -> pd.DataFrame:
        return score_table(self, distances, level)

    def ceiling(self, level: float) -> "Ceiling | None":
        return noise_ceiling(self, level)

    @cached_property
    def weights(self) -> Floats:
        """Each pair counts once, however often it was asked."""
        return np.asarray(1 / np.bincount(self.pairs)[self.pairs])

    def ranks(self, values: Floats) -> Floats:
        """Weighted mid-ranks, from -0.5 to 0.5."""
        return self._share_below(values, 1) - 0.5

    def products(self, x: Floats, y: Floats) -> Floats:
        """Each answer's part in the total product of two rankings.

        That includes how it shifts the other answers' ranks, which the jackknife must see.
        """
        shift = -self._share_below(x, y) - self._share_below(y, x)
        return np.asarray(self.weights * (x * y + shift - np.average(shift, weights=self.weights)))

    def _share_below(self, values: Floats, amounts: Floats | int) -> Floats:
        """The weighted mean of `amounts`, counting only lower values, and equal ones by half."""
        level = np.unique(values, return_inverse=True)[1]
        shares = np.bincount(level, self.weights * amounts) / self.weights.sum()
        return np.asarray(shares.cumsum() - shares / 2)[level]


@dataclass(frozen=True)
class Ceiling:
    """The score of the crowd's true mean answers, which no features can beat."""

    value: float
    low: float
    high: float


def score_table(answers: RawAnswers, distances: Mapping[str, Floats], level: float) -> pd.DataFrame:
    """A row for each set of `distances`, which have an entry for each answer. Best first."""
    jackknife = Jackknife([answers.first, answers.second], answers.pairs, [answers.raters])
    y = answers.ranks(answers.values)
    y_squared = answers.products(y, y)
    scores: dict[str, Replicates] = {}
    for name, apart in distances.items():
        x = answers.ranks(apart)
        moments = np.column_stack([answers.products(x, x), answers.products(x, y), y_squared])
        scores[name] = jackknife.replicates(_correlation, moments)
    return ranked(scores, level, lowest=-1)


def ranked(scores: Mapping[str, Replicates], level: float, lowest: float) -> pd.DataFrame:
    """Best first, with intervals and the gap to the best. Scores run from `lowest` to 1."""
    middle, reach = (1 + lowest) / 2, (1 - lowest) / 2
    ranking = sorted(scores, key=lambda name: -scores[name].value)
    # The data pick the best, so the intervals must hold for every two sets at once (Bonferroni).
    joint_level = 1 - (1 - level) / max(comb(len(scores), 2), 1)
    rows = []
    for name in ranking:
        score, behind = scores[name], scores[ranking[0]] - scores[name]
        ends = middle + reach * np.tanh(
            score.map(lambda x: _fisher((x - middle) / reach)).interval(level)
        )
        rows.append((score.value, *ends, behind.value, *behind.interval(joint_level)))
    columns = ["score", "low", "high", "behind", "behind_low", "behind_high"]
    return pd.DataFrame(rows, pd.Index(ranking, name="features"), columns)


def noise_ceiling(answers: RawAnswers, level: float) -> Ceiling | None:
    """From how far different raters of one pair disagree. None if too few pairs have two."""
    own, partner, share = couples(answers.pairs, answers.raters)
    if len(np.unique(answers.pairs[own])) < MIN_REPEATED:
        return None
    y = answers.ranks(answers.values)
    rows = np.zeros((len(y) + len(own), 5))
    rows[: len(y), :3] = answers.weights[:, None] * np.column_stack([np.ones_like(y), y, y * y])
    rows[len(y) :, 3:] = np.column_stack([share, share * (y[own] - y[partner]) ** 2 / 2])
    one, other = (np.append(np.arange(len(y)), chosen) for chosen in (own, partner))
    jackknife = Jackknife(
        [answers.first[one], answers.second[one]],
        answers.pairs[one],
        [answers.raters[one], answers.raters[other]],
    )
    reliability = jackknife.replicates(_reliability, rows)
    values = np.sqrt(np.clip([reliability.value, *reliability.interval(level)], 0, 1))
    return Ceiling(*values.tolist())


def couples(questions: Ints, raters: Ints) -> tuple[Ints, Ints, Floats]:
    """Each rater's first answer to a repeated question, the next rater's, and their weight."""
    firsts = pd.DataFrame({"pair": questions, "rater": raters}).drop_duplicates()
    repeated = firsts[firsts.duplicated("pair", keep=False)].sort_values("pair", kind="stable")
    own = repeated.index.to_numpy()
    _, starts, sizes = np.unique(repeated["pair"], return_index=True, return_counts=True)
    following = np.arange(1, len(own) + 1)
    following[starts + sizes - 1] = starts
    return own, own[following], np.repeat(1 / sizes, sizes)


def _correlation(totals: Floats) -> Floats:
    xx, xy, yy = totals.T
    # Without one item, the rest may all be alike, and then they predict nothing.
    return np.where(xx * yy > 1e-12, xy / np.sqrt(xx * yy), 0)


def _reliability(totals: Floats) -> Floats:
    weight, y, yy, coupled, disagreement = totals.T
    variance = yy / weight - (y / weight) ** 2
    return np.where((coupled > 1e-9) & (variance > 1e-12), 1 - disagreement / coupled / variance, 0)


def _fisher(correlations: Floats) -> Floats:
    return np.asarray(np.arctanh(correlations.clip(-_ALMOST_ONE, _ALMOST_ONE)))
