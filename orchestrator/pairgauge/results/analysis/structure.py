"""The tree, the clusters and the map of the items about which something is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import leaves_list

from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.items import MIN_ITEMS
from pairgauge.results.analysis import clusters
from pairgauge.results.analysis.coordinates import embed, stress


@dataclass(frozen=True, eq=False)
class Structure:
    """Items go by their position among all of the study's."""

    matrix: Floats
    rated: Ints
    """The items that are in some answer. Only they are in the tree."""
    mapped: Ints
    """Those, and the items that are placed by their features."""
    error: float
    """The root mean square of the sds among the rated items."""

    @classmethod
    def of(cls, matrix: Floats, sd: Floats, rated: Bools, predicted: Bools) -> "Structure | None":
        """None if there are too few rated items for a map."""
        if (count := int(rated.sum())) < MIN_ITEMS:
            return None
        error = np.linalg.norm(among(sd, np.flatnonzero(rated))) / (count * (count - 1)) ** 0.5
        return cls(matrix, np.flatnonzero(rated), np.flatnonzero(rated | predicted), float(error))

    @cached_property
    def tree(self) -> Floats:
        """A SciPy linkage matrix, whose leaves are places in `rated`."""
        return clusters.tree(among(self.matrix, self.rated))

    @cached_property
    def order(self) -> Ints:
        """The rated items, in the order of the tree's leaves."""
        return self.rated[leaves_list(self.tree)]

    @cached_property
    def clusters(self) -> Ints:
        """For every item, its cluster's number from 1, or 0 if it is in no answer."""
        distances = among(self.matrix, self.rated)
        labels = clusters.cut(self.tree, clusters.natural_count(distances, self.tree))
        every = np.zeros(len(self.matrix), np.int64)
        every[self.rated] = labels if clusters.stand_out(distances, labels, self.error) else 1
        return every

    @cached_property
    def points(self) -> Floats:
        """Two coordinates for each mapped item, by metric scaling."""
        return embed(among(self.matrix, self.mapped), 2)

    @cached_property
    def stress(self) -> float:
        """How far the map's gaps are from the distances, from 0 to 1."""
        return stress(among(self.matrix, self.mapped), self.points)

    def members(self, cluster: int) -> Ints:
        """The most typical first."""
        group = np.flatnonzero(self.clusters == cluster)
        return group[np.argsort(among(self.matrix, group).sum(axis=1), kind="stable")]

    def links(self) -> tuple[Floats, Ints]:
        """Each merge's four corners as (distance, row), and its cluster, or 0 if it joins two."""
        rows = np.argsort(leaves_list(self.tree)).astype(float).tolist()
        heights, groups, corners = [0.0] * len(rows), self.clusters[self.rated].tolist(), []
        for first, second, height, _ in self.tree.tolist():
            a, b = int(first), int(second)
            corners.append(
                [(heights[a], rows[a]), (height, rows[a]), (height, rows[b]), (heights[b], rows[b])]
            )
            rows.append((rows[a] + rows[b]) / 2)
            heights.append(height)
            groups.append(groups[a] if groups[a] == groups[b] else 0)
        return np.array(corners), np.array(groups[len(self.rated) :])


def among(square: Floats, items: Ints) -> Floats:
    """The rows and columns of some ascending positions. All of them need no copy."""
    return square if len(items) == len(square) else square[np.ix_(items, items)]
