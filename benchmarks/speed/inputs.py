"""Simulated studies of any size: items in clusters, rated on a short scale by biased raters."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

PAGE = 50
ANSWERS_PER_RATER = 100
SCALE = (1, 7)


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

    def write(self) -> None:
        rng, ids = np.random.default_rng(self.n_items), np.arange(self.n_items).astype(str)
        ids = np.char.add("item-", ids)
        pd.DataFrame({"id": ids, "label": np.char.upper(ids)}).to_csv(self.items, index=False)
        centres = rng.normal(size=(round(self.n_items**0.5), 5))
        points = rng.choice(centres, self.n_items) + rng.normal(0, 0.4, (self.n_items, 5))
        a = rng.integers(self.n_items, size=self.answers)
        b = (a + rng.integers(1, self.n_items, self.answers)) % self.n_items
        rater = np.arange(self.answers) // ANSWERS_PER_RATER
        seen = np.tanh(np.linalg.norm(points[a] - points[b], axis=1) / 3)
        seen = rng.normal(seen + rng.normal(0, 0.08, rater[-1] + 1)[rater], 0.15).clip(0, 1)
        rating = np.rint(np.interp(seen, (0, 1), SCALE)).astype(int)
        table = pd.DataFrame({"worker": rater, "a": ids[a], "b": ids[b], "rating": rating})
        table.to_csv(self.ratings, index=False)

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
