"""Learning from other users: M = 10, N = 5, K = 3"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.raters.reporting import draw, show
from pairgauge.arrays import Floats
from pairgauge.raters.bandits import (
    HIGHEST_REWARD,
    LOWEST_REWARD,
    History,
    choice_shares,
    u_full,
    u_part,
    ucb1,
)

USERS, CHOSEN, STEPS, RUNS = 10, 3, 500, 4
SCALES = np.array([1.0, 0.7, 0.5, 0.25, 0.12])
"""The means of the exponential rewards, before they are clipped and distorted."""
DISTORTION_SD = 0.2
ORDERS = np.array([SCALES, SCALES[::-1]])
MINORITY = 4
Index = Callable[[int, Sequence[History], Floats, int], Floats]
"""From a user, everyone's experience, everyone's true distortion, and the time."""


def alone(user: int, seen: Sequence[History], powers: Floats, time: int) -> Floats:
    return ucb1(seen[user], time)


def central(user: int, seen: Sequence[History], powers: Floats, time: int) -> Floats:
    rewards = [e.reward ** (powers[user] / power) for e, power in zip(seen, powers, strict=True)]
    options = np.concatenate([e.option for e in seen])
    return ucb1(History(len(SCALES), options, np.concatenate(rewards)), time)


def full(user: int, seen: Sequence[History], powers: Floats, time: int) -> Floats:
    return u_full(seen[user], [*seen[:user], *seen[user + 1 :]], time)


def partial(orders: Floats | None) -> Index:
    def index(user: int, seen: Sequence[History], powers: Floats, time: int) -> Floats:
        shares = choice_shares(np.array([e.counts for e in seen]), user, orders)
        return u_part(seen[user], shares, time)

    return index


def simulate(index: Index, minority: int, seed: int) -> Floats:
    """A user's mean weak regret after each step. The last `minority` users like the reverse."""
    rng = np.random.default_rng(seed)
    powers = rng.normal(1, DISTORTION_SD, USERS).clip(0.3)
    scales = ORDERS[(np.arange(USERS) >= USERS - minority).astype(int)]
    drawn = (rng.exponential(size=(STEPS, *scales.shape)) * scales).clip(
        LOWEST_REWARD, HIGHEST_REWARD
    )
    rewards = drawn ** powers[:, None]
    quantiles = -np.log(np.linspace(0, 1, 2001)[1::2])[:, None, None]
    means = ((quantiles * scales).clip(LOWEST_REWARD, HIGHEST_REWARD) ** powers[:, None]).mean(
        axis=0
    )
    choices = np.zeros((STEPS, USERS, CHOSEN), dtype=np.int64)
    for step in range(STEPS):
        got = np.take_along_axis(rewards[:step], choices[:step], axis=2)
        seen = [
            History(len(SCALES), choices[:step, u].ravel(), got[:, u].ravel()) for u in range(USERS)
        ]
        for user in range(USERS):
            indices = index(user, seen, powers, step + 1)
            choices[step, user] = np.lexsort((rng.random(len(SCALES)), -indices))[:CHOSEN]
    expected = np.take_along_axis(means[None], choices, axis=2).sum(axis=2)
    return np.cumsum((np.sort(means)[:, -CHOSEN:].sum(axis=1) - expected).mean(axis=1))


def run(data: Path, images: Path) -> None:
    def curves(minority: int, indices: dict[str, Index]) -> dict[str, Floats]:
        return {
            name: np.mean([simulate(index, minority, seed) for seed in range(RUNS)], axis=0)
            for name, index in indices.items()
        }

    panels = {
        "Regret, one preference": curves(
            0,
            {"UCB1 alone": alone, "U_part": partial(None), "U_full": full, "UCB1 central": central},
        ),
        "Regret, two opposite preferences": curves(
            MINORITY,
            {
                "UCB1 alone": alone,
                "U_part, uniform": partial(None),
                "U_part, non-uniform": partial(ORDERS),
            },
        ),
    }
    show(
        [
            {"crowd": title, "index": name, f"after {STEPS} steps": curve[-1]}
            for title, found in panels.items()
            for name, curve in found.items()
        ],
        decimals=1,
    )
    draw(images / "raters-bandits.png", "steps", panels)
