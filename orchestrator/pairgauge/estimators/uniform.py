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

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "UniformModel":
        return cls(int(arrays["items"]))

    def arrays(self) -> NamedArrays:
        return {"items": np.array(self.items)}

    @property
    def n_items(self) -> int:
        return self.items

    def moments(self, pairs: Ints) -> tuple[Floats, Floats]:
        return np.full(len(pairs), 0.5), np.full(len(pairs), 1 / 12)

    def interval(self, level: float, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        return mean - level / 2, mean + level / 2
