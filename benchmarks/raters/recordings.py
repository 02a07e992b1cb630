"""Recorded ratings, as distances from 0 to 1."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pairgauge.answers import Answers
from pairgauge.arrays import pair_numbers


@dataclass(frozen=True)
class Recording:
    name: str
    answers: Answers

    @classmethod
    def all_in(cls, folder: Path) -> list["Recording"]:
        """The sets that say who gave each rating."""
        return [cls._read(file.parent) for file in sorted(folder.glob("*/ratings.csv"))]

    @classmethod
    def _read(cls, folder: Path) -> "Recording":
        meta = json.loads((folder / "meta.json").read_text())
        items = pd.Index(pd.read_csv(folder / "items.csv")["id"])
        table = pd.read_csv(folder / "ratings.csv")
        a, b = (items.get_indexer(pd.Index(table[end])).astype(np.int64) for end in "ab")
        share = (table["rating"].to_numpy() - meta["scale_min"]) / (
            meta["scale_max"] - meta["scale_min"]
        )
        value = (1 - share if meta["high_means"].startswith("sim") else share).clip(0, 1)
        rater, workers = pd.factorize(table["worker"])
        pair = pair_numbers(len(items), a, b)
        return cls(
            folder.name,
            Answers(
                len(items), pair, rater.astype(np.int64), value, 0 * value, np.ones(len(workers))
            ),
        )
