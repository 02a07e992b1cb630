"""The model of a study with no answers."""

from dataclasses import dataclass

import numpy as np

from pairgauge.arrays import Floats, Ints, NamedArrays
from pairgauge.fit import Model


@dataclass(frozen=True)
class UniformModel(Model):
    """Every distance could be anything from 0 to 1."""

    name = "uniform"
    items: int
    mean: float

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "UniformModel":
        return cls(int(arrays["items"]), float(arrays["mean"]))

    def arrays(self) -> NamedArrays:
        return {"items": np.array(self.items), "mean": np.array(self.mean)}

    @property
    def n_items(self) -> int:
        return self.items

    def moments(self, pairs: Ints) -> tuple[Floats, Floats]:
        return np.full(len(pairs), self.mean), np.full(len(pairs), 1 / 12)

    def interval(self, level: float, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        return mean * (1 - level), mean * (1 - level) + level
