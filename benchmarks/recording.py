"""Recorded judgements, replayed as a crowd, and simulated sets of the same form."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from pairgauge import Study
from pairgauge.arrays import Floats, Ints, pair_items, pair_numbers

# Sets that hold only mean ratings are answered with Beta noise of human size.
CONCENTRATION = 4
STAND_IN_RATERS = 50
BATCH_PER_ITEM = 5


@dataclass(frozen=True)
class Recording:
    """Distances are on [0, 1], in condensed order."""

    name: str
    n_items: int
    truth: Floats
    ratings: pd.DataFrame | None = None
    """Columns pair, rater and value, sorted by pair."""
    exact: bool = False

    def answer(self, pairs: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """A rater and an answer for each pair, drawn with replacement."""
        if self.ratings is not None:
            recorded = self.ratings["pair"].to_numpy()
            rows = rng.integers(
                np.searchsorted(recorded, pairs), np.searchsorted(recorded, pairs + 1)
            )
            return self.ratings["rater"].to_numpy()[rows], self.ratings["value"].to_numpy()[rows]
        raters, mean = rng.integers(STAND_IN_RATERS, size=len(pairs)), self.truth[pairs]
        if self.exact:
            return raters, mean
        mean = mean.clip(0.01, 0.99)
        return raters, rng.beta(CONCENTRATION * mean, CONCENTRATION * (1 - mean))

    def rmse(self, distances: Floats) -> float:
        return float(np.sqrt(np.mean((distances - self.truth) ** 2)))

    def tell(self, study: Study, pairs: Ints, raters: Ints, values: Floats) -> None:
        study.tell(zip(raters, *pair_items(self.n_items, pairs), values, strict=True))

    def ask_and_tell(
        self, study: Study, count: int, rng: np.random.Generator, copies: int = 1
    ) -> None:
        first, second = np.transpose(study.ask(count // copies, raters_per_pair=copies))
        pairs = np.repeat(pair_numbers(self.n_items, first, second), copies)
        self.tell(study, pairs, *self.answer(pairs, rng))

    def replay(
        self, budgets: Sequence[int], seed: int, copies: int = 1, growth: float = 0, **options: Any
    ) -> Iterator[Study]:
        """A study, each time that it has spent one of these numbers of answers an item.

        A batch is at least `growth` times the answers so far.
        """
        rng = np.random.default_rng(seed)
        # The truth is the recorded raters' own mean, and not that of a wider crowd.
        options = {"high": "different", "seed": seed, "population": "raters"} | options
        study, spent = Study(range(self.n_items), **options), 0
        for budget in budgets:
            while (left := budget * self.n_items - spent) >= copies:
                batch = max(BATCH_PER_ITEM * self.n_items, int(growth * spent))
                count = min(left, batch) // copies * copies
                self.ask_and_tell(study, count, rng, copies)
                spent += count
            yield study


def _describe(folder: Path) -> tuple[dict[str, Any], "pd.Index[str]", bool]:
    """A set's meta.json, its item ids, and whether a high rating means similar."""
    meta = json.loads((folder / "meta.json").read_text())
    ids = pd.Index(pd.read_csv(folder / "items.csv", dtype=str, keep_default_na=False)["id"])
    return meta, ids, meta["high_means"].startswith("sim")


def load_ratings(folder: Path) -> tuple[int, pd.DataFrame]:
    """The number of items, and ratings.csv (worker, a, b, rating) as `Recording.ratings`."""
    meta, ids, similar = _describe(folder)
    rows = pd.read_csv(folder / "ratings.csv", dtype=str, keep_default_na=False)
    low, high = meta["scale_min"], meta["scale_max"]
    share = ((rows["rating"].astype(float) - low) / (high - low)).clip(0, 1)
    first, second = (ids.get_indexer(pd.Index(rows[end])) for end in "ab")
    columns = {
        "pair": pair_numbers(len(ids), first, second),
        "rater": pd.factorize(rows["worker"])[0],
        "value": 1 - share if similar else share,
    }
    return len(ids), pd.DataFrame(columns).sort_values("pair", kind="stable")


def load(folder: Path) -> Recording:
    """Reads meta.json, items.csv, and ratings.csv or matrix.csv."""
    _, ids, similar = _describe(folder)
    if not (folder / "ratings.csv").exists():
        means = squareform(pd.read_csv(folder / "matrix.csv")[ids].to_numpy(float), checks=False)
        truth = 1 - means if similar else means / means.max()
        return Recording(folder.name, len(ids), truth, exact=not similar)

    _, ratings = load_ratings(folder)
    truth = ratings.groupby("pair")["value"].mean().to_numpy()
    if len(truth) < len(ids) * (len(ids) - 1) // 2:
        raise SystemExit(
            f"{folder}: some pairs have no rating, so there is no truth to score against."
        )
    return Recording(folder.name, len(ids), truth, ratings)


def simulated_sets() -> list[Recording]:
    """Shapes that the model does not assume, each with some unevenness of its own."""
    rng = np.random.default_rng(0)
    n_items = 48
    first, second = np.triu_indices(n_items, 1)
    paths = rng.integers(2, size=(n_items, 6))
    shared_branches = np.cumprod(paths[first] == paths[second], axis=1).sum(axis=1)
    angles = rng.uniform(0, 2, n_items)
    features = rng.random((n_items, 14)) < 0.25
    common = (features[first] & features[second]).sum(axis=1)
    either = (features[first] | features[second]).sum(axis=1)
    shapes = {
        "simulated_tree": 0.9 - 0.13 * shared_branches,
        "simulated_circle": 0.1 + 0.8 * (1 - abs(1 - abs(angles[first] - angles[second]))),
        "simulated_features": 0.9 - 0.9 * common / either.clip(1),
    }
    return [
        Recording(name, n_items, rng.normal(shape, 0.04).clip(0, 1))
        for name, shape in shapes.items()
    ]
