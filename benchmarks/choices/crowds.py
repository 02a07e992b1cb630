"""Crowds that answer choices: recorded people, and simulated ones that the model does not fit."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from benchmarks.latent_shapes import SHAPES
from pairgauge import Study
from pairgauge.arrays import Floats, Ints, pair_count, pair_items
from pairgauge.questions import KINDS
from pairgauge.questions.choice import ChoiceKind
from pairgauge.results.estimate import Estimate

PROBES, ANSWERS_PER_PROBE = 600, 6000
FEWEST_PER_ITEM, GROWTH = 2, 0.2


class Crowd(ABC):
    """`truth` is the distance of each pair among `probes`."""

    probes: Ints
    truth: Floats
    population = "crowd"

    def __init__(self, name: str, kind: str, n_items: int) -> None:
        self.name, self.kind_name, self.n_items = name, kind, n_items
        self.kind: Any = KINDS[kind]()
        assert isinstance(self.kind, ChoiceKind)

    @abstractmethod
    def answer(self, shown: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """A rater and a row for `tell`, for each question."""

    def errors(self, estimate: Estimate) -> tuple[Floats, Floats]:
        """For each probe, the estimate less the truth, and the variance that it claims."""
        mean, variance, _ = estimate.fit.marginals(self.probes)
        return mean - self.truth, variance

    def replay(self, budgets: Sequence[float], seed: int, **options: Any) -> Iterator[Study]:
        """A study, each time that it has spent one of these numbers of answers an item.

        Its rounds are as large as a campaign's.
        """
        rng, spent, n_items = np.random.default_rng(seed), 0, self.n_items
        options = {"kind": self.kind_name, "population": self.population, "seed": seed} | options
        study = Study(range(n_items), progress=False, **options)
        for budget in budgets:
            while left := round(budget * n_items) - spent:
                count = max(FEWEST_PER_ITEM * n_items, int(GROWTH * spent))
                count = left if left < 1.5 * count else count
                raters, rows = self.answer(np.array(study.ask(count)), rng)
                study.tell(zip(raters.tolist(), *rows.T.tolist(), strict=True))
                spent += count
            yield study


class Recorded(Crowd):
    """A folder with choices.csv. An answer is drawn, with replacement, from its question's."""

    population = "raters"

    def __init__(self, folder: Path) -> None:
        ids = pd.Index(pd.read_csv(folder / "items.csv", dtype=str)["id"])
        super().__init__(
            folder.name, json.loads((folder / "meta.json").read_text())["kind"], len(ids)
        )
        table = pd.read_csv(folder / "choices.csv", dtype=str, keep_default_na=False)
        rows = np.column_stack([ids.get_indexer(table[name]) for name in self.kind.item_columns])
        order = np.argsort(numbers := self.kind.numbers(len(ids), rows))
        self.rows, self._numbers = rows[order], numbers[order]
        self.raters = pd.factorize(table["worker"])[0][order]
        offered, size = self.kind.offered(len(ids), self.rows), pair_count(len(ids))
        times = np.bincount(offered.ravel(), minlength=size).clip(1)
        self.probes, self.truth = (
            np.arange(size),
            1 - np.bincount(offered[:, 0], None, size) / times,
        )

    def answer(self, shown: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
        asked = self.kind.numbers(self.n_items, shown)
        drawn = rng.integers(*np.searchsorted(self._numbers, [asked, asked + 1]))
        return self.raters[drawn], self.rows[drawn]


class Simulated(Crowd):
    """Raters who see a shape's distances with Gaussian noise that grows with the distance.

    Each has their own level of noise, leans more or less towards a second view of the items,
    and now and then answers at random.
    """

    RATERS, NOISE, LEANING, LAPSE = 50, 0.6, 0.25, 0.04

    def __init__(self, shape: str, kind: str, n_items: int, seed: int) -> None:
        super().__init__(shape, kind, n_items)
        rng = np.random.default_rng([seed, n_items])
        self.distances, other = SHAPES[shape][0](n_items, rng), SHAPES["cube"][0](n_items, rng)
        self._other = (other - other.mean()) * self.distances.std() / other.std()
        self._traits = rng.standard_normal((2, self.RATERS))
        self.probes = rng.permutation(len(other))[:PROBES]
        first, second = (e.repeat(ANSWERS_PER_PROBE) for e in pair_items(n_items, self.probes))
        first, second = np.where(np.arange(len(first)) % 2, [first, second], [second, first])
        third = rng.integers(n_items - 2, size=len(first))
        third += third >= np.minimum(first, second)
        third += third >= np.maximum(first, second)
        rows = np.column_stack(
            [first, second, third] if self.kind.anchors else [third, first, second]
        )
        picked = self._pick(rows, rng.standard_normal((2, len(rows)), np.float32), rng)
        self.truth = (picked > 0).reshape(len(self.probes), -1).mean(axis=1)

    @property
    def square(self) -> Floats:
        """The distances that an average rater sees."""
        return np.asarray(squareform(self.distances))

    def answer(self, shown: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
        raters = rng.integers(self.RATERS, size=len(shown))
        orders = np.array(self.kind.options)[self._pick(shown, self._traits[:, raters], rng)]
        return raters, np.take_along_axis(shown, orders, axis=1)

    def _pick(self, shown: Ints, traits: Any, rng: np.random.Generator) -> Ints:
        pairs, (leaning, noisiness) = self.kind.offered(self.n_items, shown), traits[:, :, None]
        distance = self.distances[pairs]
        noise = self.NOISE * self.distances.std() * (0.5 + 0.5 * distance / self.distances.mean())
        noise *= np.exp(0.3 * noisiness) * rng.standard_normal(pairs.shape, np.float32)
        seen = distance + self.LEANING * leaning * self._other[pairs] + noise
        guess = rng.integers(pairs.shape[1], size=len(pairs))
        return np.where(rng.random(len(pairs)) < self.LAPSE, guess, seen.argmin(axis=1))
