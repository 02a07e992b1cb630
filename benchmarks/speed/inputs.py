"""Simulated studies of any size: items in clusters, rated on a short scale by biased raters."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pairgauge.arrays import Floats

PAGE = 50
ANSWERS_PER_RATER = 100
SCALE = (1, 7)
FEATURES = 384
NEW_PER_ITEM = 3
FEATURE_SETS = {"good.parquet": 1, "fair.parquet": 4, "poor.parquet": 16}
"""The noise in each file."""


@dataclass(frozen=True)
class Inputs:
    folder: Path
    n_items: int
    answers: int

    @property
    def items(self) -> Path:
        return self.folder / "items.csv"

    @property
    def ratings(self) -> Path:
        return self.folder / "ratings.csv"

    @property
    def choices(self) -> Path:
        return self.folder / "choices.csv"

    @property
    def ids(self) -> NDArray[np.str_]:
        return np.char.add("item-", np.arange(self.n_items).astype(str))

    @property
    def patience(self) -> int:
        """Seconds after which a job counts as stuck."""
        return 60 + self.answers // 300

    def write(self) -> None:
        rng, ids = np.random.default_rng(self.n_items), self.ids
        pd.DataFrame({"id": ids, "label": np.char.upper(ids)}).to_csv(self.items, index=False)
        points = self._points(rng)
        a = rng.integers(self.n_items, size=self.answers)
        b = (a + rng.integers(1, self.n_items, self.answers)) % self.n_items
        rater = np.arange(self.answers) // ANSWERS_PER_RATER
        seen = np.tanh(np.linalg.norm(points[a] - points[b], axis=1) / 3)
        seen = rng.normal(seen + rng.normal(0, 0.08, rater[-1] + 1)[rater], 0.15).clip(0, 1)
        rating = np.rint(np.interp(seen, (0, 1), SCALE)).astype(int)
        table = pd.DataFrame({"worker": rater, "a": ids[a], "b": ids[b], "rating": rating})
        table.to_csv(self.ratings, index=False)

    def write_choices(self) -> None:
        """As many triplets as there are ratings, about the same items."""
        rng, size = np.random.default_rng(self.n_items), self.n_items
        points, anchor = self._points(rng), rng.integers(size, size=self.answers)
        first, second = rng.integers(1, [[size], [size - 1]], (2, self.answers))
        options = (anchor + np.array([first, second + (second >= first)])) % size
        seen = rng.normal(np.linalg.norm(points[options] - points[anchor], axis=2), 0.5)
        chosen, other = self.ids[np.take_along_axis(options, seen.argsort(axis=0), axis=0)]
        rater = np.arange(self.answers) // ANSWERS_PER_RATER
        table = {"worker": rater, "anchor": self.ids[anchor], "chosen": chosen, "other": other}
        pd.DataFrame(table).to_csv(self.choices, index=False)

    def write_features(self) -> None:
        """Three sets for the items, one for new items, and colours to embed."""
        rng, count = np.random.default_rng(self.n_items), NEW_PER_ITEM * self.n_items
        points = self._points(rng)
        mixing = rng.normal(size=(points.shape[1], FEATURES))
        new = np.char.add("new-", np.arange(count).astype(str))
        sets = {name: (self.ids, points, noise) for name, noise in FEATURE_SETS.items()}
        sets["new.parquet"] = new, rng.normal(rng.choice(points, count), 0.4), 1
        for name, (ids, at, noise) in sets.items():
            vectors = pd.DataFrame(rng.normal(at @ mixing, noise).astype(np.float32))
            vectors.add_prefix("dim_").assign(id=ids).to_parquet(self.folder / name)
        pd.DataFrame({"id": new}).to_csv(self.folder / "new.csv", index=False)
        colours = [f"#{code:06x}" for code in rng.choice(2**24, self.n_items, replace=False)]
        table = pd.DataFrame({"id": self.ids, "color": colours})
        table.to_csv(self.folder / "colours.csv", index=False)

    def _points(self, rng: np.random.Generator) -> Floats:
        centres = rng.normal(size=(round(self.n_items**0.5), 5))
        return np.asarray(rng.choice(centres, self.n_items) + rng.normal(0, 0.4, (self.n_items, 5)))

    def campaign(self, name: str, **settings: object) -> Path:
        tasks = self.answers // PAGE
        config = {
            "name": name,
            "items": self.items.name,
            "question": {
                "prompt": "How different?",
                "scale": {"min": SCALE[0], "max": SCALE[1], "high": "different"},
            },
            "platform": "sandbox",
            "pay": {"per_task": 0.10, "pairs_per_task": PAGE},
            "budget": {"answers": self.answers},
            "tasks_per_round": tasks // 5,  # The same number of fits at every size.
            **settings,
        }
        file = self.folder / f"{name}.yaml"
        file.write_text(json.dumps(config))
        return file
