"""Simulated items and crowds of any size, in shapes that the default estimator does not assume."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import ndtr

from benchmarks.recording import Recording
from pairgauge.arrays import Floats, Ints

Shape = Callable[[int, np.random.Generator], Floats]


def catalogue(n: int, rng: np.random.Generator) -> Floats:
    """Ten departments of families of ten. Nearly all pairs are far apart."""
    family = np.arange(n) // 10
    points = rng.normal(0, 0.6, (10, 12))[family % 10] + rng.normal(0, 0.5, (n, 12))[family]
    return np.asarray(1 - np.exp(-((pdist(points + rng.normal(0, 0.25, (n, 12))) / 2.2) ** 2)))


def cube(n: int, rng: np.random.Generator) -> Floats:
    apart = pdist(rng.random((n, 3)))
    return np.asarray(apart / apart.max())


def tree(n: int, rng: np.random.Generator) -> Floats:
    """The leaves of a binary tree of depth six, with a residual for each pair."""
    leaf = rng.integers(64, size=n)
    first, second = np.triu_indices(n, 1)
    height = np.frexp(leaf[first] ^ leaf[second])[1]
    return np.asarray(rng.normal(0.1 + 0.13 * height, 0.04).clip(0, 1))


def tags(n: int, rng: np.random.Generator) -> Floats:
    """The Jaccard distance between sets of 14 tags."""
    return np.asarray(0.1 + 0.85 * pdist(rng.random((n, 14)) < 0.3, "jaccard"))


def ring(n: int, rng: np.random.Generator) -> Floats:
    turn = pdist(rng.uniform(0, 2, (n, 1)))
    return np.asarray(rng.normal(0.1 + 0.8 * np.minimum(turn, 2 - turn), 0.03).clip(0, 1))


def topics(n: int, rng: np.random.Generator) -> Floats:
    """The cosine distance between sparse mixtures of 30 topics."""
    return np.asarray(pdist(rng.dirichlet(np.full(30, 0.15), n), "cosine"))


def blocks(n: int, rng: np.random.Generator) -> Floats:
    """Eight groups with an arbitrary distance between each two, and large residuals."""
    group, table = rng.integers(8, size=n), rng.uniform(0.4, 0.9, (8, 8))
    first, second = (group[ends] for ends in np.triu_indices(n, 1))
    between = table[np.minimum(first, second), np.maximum(first, second)]
    return np.asarray(rng.normal(np.where(first == second, 0.25, between), 0.07).clip(0, 1))


# Each shape with its answers' noise, its raters' spread of offsets and the steps of its scale.
SHAPES: dict[str, tuple[Shape, float, float, int]] = {
    "catalogue": (catalogue, 0.1, 0, 4),
    "cube": (cube, 0.1, 0, 100),
    "tree": (tree, 0.2, 0.08, 6),
    "tags": (tags, 0.15, 0.05, 8),
    "ring": (ring, 0.15, 0.08, 6),
    "topics": (topics, 0.15, 0.05, 4),
    "blocks": (blocks, 0.2, 0.05, 10),
}


@dataclass(frozen=True)
class Simulated(Recording):
    """`truth` is the crowd's mean answer, which rounding and the ends of the scale move."""

    perceived: Floats | None = None
    noise: float = 0
    offsets: Floats | None = None
    steps: int = 1

    def answer(self, pairs: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
        assert self.perceived is not None
        assert self.offsets is not None
        raters = rng.integers(len(self.offsets), size=len(pairs))
        values = rng.normal(self.perceived[pairs] + self.offsets[raters], self.noise).clip(0, 1)
        return raters, np.rint(values * self.steps) / self.steps


def simulate(name: str, n_items: int, seed: int, raters: int = 50) -> Simulated:
    shape, noise, spread, steps = SHAPES[name]
    rng = np.random.default_rng([seed, n_items])
    perceived, grid = shape(n_items, rng), np.linspace(0, 1, 501)
    thresholds = (np.arange(steps) + 0.5) / steps
    expected = ndtr((grid[:, None] - thresholds) / np.hypot(noise, spread)).mean(axis=1)
    truth, offsets = np.interp(perceived, grid, expected), rng.normal(0, spread, raters)
    return Simulated(name, n_items, truth, None, False, perceived, noise, offsets, steps)
