"""UCB1, and Liu and Liu's U_full and U_part, which also learn from other users.

A user chooses the options of highest index. An option never tried has an infinite one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pairgauge.arrays import Floats, Ints

LOWEST_REWARD, HIGHEST_REWARD = 0.01, 0.99
"""The distortion takes logarithms of rewards, which must be neither zero nor infinite."""
EXPLORATION = 2.0
"""The L of UCB1, for rewards that may fall anywhere from 0 to 1."""
GROUP_WEIGHT = 0.7
"""The alpha of U_part, as a share of UCB1's bonus."""
OUTSIDER_DISCOUNT = 0.1


@dataclass(frozen=True)
class History:
    """One user's rewards, with the option that gave each."""

    n_options: int
    option: Ints
    reward: Floats

    @classmethod
    def of(cls, rewards: Sequence[Sequence[float]]) -> "History":
        """From each option's rewards."""
        option = np.repeat(np.arange(len(rewards)), [len(own) for own in rewards])
        return cls(len(rewards), option, np.array([r for own in rewards for r in own], dtype=float))

    @cached_property
    def counts(self) -> Floats:
        return self.totals(np.ones(len(self.option)))

    @cached_property
    def means(self) -> Floats:
        """NaN for an option never tried."""
        return _ratio(self.totals(self.reward), self.counts, np.nan)

    @cached_property
    def log_means(self) -> Floats:
        logs = np.log(self.reward.clip(LOWEST_REWARD, HIGHEST_REWARD))
        return _ratio(self.totals(logs), self.counts, np.nan)

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.option, values, self.n_options), dtype=np.float64)


def distortion(mine: Floats, theirs: Floats, by_option: bool = True) -> Floats:
    """For each option, the power δ that turns another's rewards into one's own, from log means.

    An option that only one of them has tried gets the δ of all that both have tried, or 1. Without
    `by_option`, every option does: a δ for each option just reproduces one's own log means.
    """
    both = ~np.isnan(mine + theirs)
    sums = [np.where(both, logs, -1e-12).sum(axis=-1, keepdims=True) for logs in (mine, theirs)]
    return np.where(both & by_option, mine / theirs, sums[0] / sums[1])


def pooled(own: History, others: Sequence[History], by_option: bool = True) -> History:
    """One's own rewards with the others' converted ones. U_full is UCB1 on these."""
    converted = [
        other.reward ** distortion(own.log_means, other.log_means, by_option)[other.option]
        for other in others
    ]
    option = np.concatenate([part.option for part in (own, *others)])
    return History(own.n_options, option, np.concatenate([own.reward, *converted]))


def ucb1(own: History, time: int, exploration: float = EXPLORATION) -> Floats:
    return u_part(own, np.ones(own.n_options), time, exploration)


def u_full(own: History, others: Sequence[History], time: int) -> Floats:
    return ucb1(pooled(own, others), time)


def u_part(own: History, shares: Floats, time: int, exploration: float = EXPLORATION) -> Floats:
    """UCB1, with a smaller exploration bonus for options with a small share β of the choices."""
    counts = own.counts
    bonus = np.sqrt(exploration * np.log(max(time, 1)) / np.maximum(counts, 1))
    return np.where(counts > 0, own.means + (1 - GROUP_WEIGHT * (1 - shares)) * bonus, np.inf)


def choice_shares(choices: Floats, user: int = 0, preferences: Floats | None = None) -> Floats:
    """β, from how often each user (a row) chose each option.

    Without `preferences` all users form one group. With them, the choices of those outside the
    group of `user` are discounted.
    """
    weights = np.ones(len(choices))
    if preferences is not None:
        groups = preference_groups(choices, preferences)
        weights[groups != groups[user]] = OUTSIDER_DISCOUNT
    totals = weights @ choices
    return _ratio(totals, totals.sum(), 0)


def preference_groups(choices: Floats, preferences: Floats) -> Ints:
    """For each user, the row of `preferences` whose order best matches that of their choices."""
    from scipy.stats import rankdata

    differences = rankdata(choices, axis=1)[:, None] - rankdata(preferences, axis=1)
    return np.asarray(np.argmin((differences**2).sum(axis=2), axis=1))


def _ratio(totals: Floats, counts: Floats, default: float) -> Floats:
    ratios = np.full(len(totals), float(default))
    return np.asarray(np.divide(totals, counts, out=ratios, where=counts > 0))
