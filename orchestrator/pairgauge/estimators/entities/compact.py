"""The distances after entity resolution, in memory that follows the records."""

from dataclasses import dataclass, fields

import numpy as np

from pairgauge.arrays import Floats, Ints, NamedArrays, pair_items, pair_numbers, slots
from pairgauge.fit import Model


@dataclass(frozen=True)
class EntityModel(Model):
    """The chance that two records are different entities, which depends on their clusters alone."""

    name = "entities"
    clusters: Ints
    within: Floats
    """For two records of each cluster."""
    listed: Ints
    """The numbers of some pairs of clusters, ascending."""
    between: Floats
    """For each of those, and last for every other pair of clusters."""

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "EntityModel":
        return cls(**{each.name: arrays[each.name] for each in fields(cls)})

    def arrays(self) -> NamedArrays:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def n_items(self) -> int:
        return len(self.clusters)

    def moments(self, pairs: Ints) -> tuple[Floats, Floats]:
        a, b = (self.clusters[ends] for ends in pair_items(self.n_items, pairs))
        place = slots(self.listed, pair_numbers(len(self.within), a, b))
        mean = np.where(a == b, self.within[a], self.between[place])
        return mean, mean * (1 - mean)

    def pairs_between(self, sizes: Ints) -> Ints:
        """For each entry of `between`, how many pairs have it, if the clusters have these sizes."""
        a, b = pair_items(len(sizes), self.listed)
        joined = sizes[a] * sizes[b]
        return np.append(joined, (sizes.sum() ** 2 - sizes @ sizes) // 2 - joined.sum())

    def interval(self, level: float, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """The truth is 0 or 1, so the interval extends to each that is likelier than the tail."""
        tail = (1 - level) / 2
        return np.where(mean < 1 - tail, 0, mean), np.where(mean > tail, 1, mean)

    def ranking(self, items: Ints) -> Floats:
        own, every = self.clusters[items], np.arange(len(self.within))
        rows = self.between[slots(self.listed, pair_numbers(len(every), own[:, None], every))]
        rows[np.arange(len(own)), own] = self.within[own]
        return rows[:, self.clusters]
