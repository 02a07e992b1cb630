"""The tree, the clusters and the map of the items about which something is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import leaves_list

from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.items import MIN_ITEMS
from pairgauge.results.analysis import clusters
from pairgauge.results.analysis.coordinates import embed, place, stress
from pairgauge.results.analysis.lookup import Lookup, Squares, is_large
from pairgauge.results.analysis.neighbours import Nearest, nearest

NEIGHBOURS = 5
SAMPLED_LEAVES = 2_000
# Items outside the sample are compared with this many random leaves, and more of each cluster.
_LANDMARKS, _LANDMARKS_PER_CLUSTER = 200, 8


@dataclass(frozen=True, eq=False)
class Structure:
    """Items go by their position among all of the study's."""

    lookup: Lookup
    rated: Ints
    """The items that are in some answer. Only they are in a cluster."""
    mapped: Ints
    """Those, and the items that are placed by their features."""

    @classmethod
    def of(cls, lookup: Lookup, rated: Bools, predicted: Bools) -> "Structure | None":
        """None if there are too few rated items for a map."""
        if rated.sum() < MIN_ITEMS:
            return None
        return cls(lookup, np.flatnonzero(rated), np.flatnonzero(rated | predicted))

    @cached_property
    def leaves(self) -> Ints:
        """The items in the tree: the rated ones, or a fixed random sample if they are many."""
        if not is_large(len(self.rated)):
            return self.rated
        return np.sort(np.random.default_rng(0).permutation(self.rated)[:SAMPLED_LEAVES])

    @cached_property
    def among_leaves(self) -> Squares:
        return self.lookup.among(self.leaves)

    @cached_property
    def among_mapped(self) -> Squares | None:
        """None if the mapped items are too many."""
        if len(self.mapped) == len(self.leaves):
            return self.among_leaves
        return None if is_large(len(self.mapped)) else self.lookup.among(self.mapped)

    @property
    def error(self) -> float:
        """The root mean square of the sds among the leaves."""
        count = len(self.leaves)
        return float(np.linalg.norm(self.among_leaves.sd) / (count * (count - 1)) ** 0.5)

    @property
    def spread(self) -> float:
        """The standard deviation of the distances among the leaves."""
        matrix, pairs = self.among_leaves.matrix, len(self.leaves) * (len(self.leaves) - 1)
        return float((np.vdot(matrix, matrix) / pairs - (matrix.sum() / pairs) ** 2).clip(0) ** 0.5)

    @cached_property
    def tree(self) -> Floats:
        """A SciPy linkage matrix over the places in `leaves`."""
        return clusters.tree(self.among_leaves.matrix)

    @cached_property
    def order(self) -> Ints:
        """The leaves, in the order of the tree."""
        return self.leaves[leaves_list(self.tree)]

    @cached_property
    def clusters(self) -> Ints:
        """For every item, its cluster's number from 1, or 0 if it is in no answer.

        An item that is not in the tree joins the cluster to which its mean distance is least.
        """
        every = np.zeros(self.lookup.n_items, np.int64)
        if len(self.leaves) < len(self.rated):
            every[self.rated] = self._to_clusters(self.rated).argmin(axis=1) + 1
        every[self.leaves] = self._labels
        return every

    @cached_property
    def points(self) -> Floats:
        """Two coordinates for each mapped item, by metric scaling."""
        if self.among_mapped:
            return embed(self.among_mapped.matrix, 2)
        of_leaves = embed(self.among_leaves.matrix, 2)
        points = place(self._to_landmarks, of_leaves[self._landmarks])
        points[np.searchsorted(self.mapped, self.leaves)] = of_leaves
        return points

    @cached_property
    def stress(self) -> float:
        """How far the map's gaps are from the distances, from 0 to 1."""
        if self.among_mapped:
            return stress(self.among_mapped.matrix, self.points)
        some = np.sort(
            np.random.default_rng(1).permutation(len(self.mapped))[: SAMPLED_LEAVES // 2]
        )
        return stress(self.lookup.among(self.mapped[some]).matrix, self.points[some])

    @cached_property
    def neighbours(self) -> Nearest:
        """Of each mapped item, among the others."""
        k = min(NEIGHBOURS, len(self.mapped) - 1)
        if self.among_mapped is None:
            return nearest(self.lookup, self.mapped, self.mapped, k)
        places = np.arange(len(self.mapped))
        near = nearest(self.among_mapped, places, places, k)
        return near._replace(found=self.mapped[near.found])

    def members(self, cluster: int) -> Ints:
        """The most typical first."""
        group = np.flatnonzero(self.clusters == cluster)
        if len(self.leaves) < len(self.rated):
            apart = self._to_clusters(group)[:, cluster - 1]
        else:
            apart = self.among_leaves.among(np.searchsorted(self.leaves, group)).matrix.sum(axis=1)
        return group[np.argsort(apart, kind="stable")]

    def links(self) -> tuple[Floats, Ints]:
        """Each merge's four corners as (distance, row), and its cluster, or 0 if it joins two."""
        rows = np.argsort(leaves_list(self.tree)).astype(float).tolist()
        heights, groups, corners = [0.0] * len(rows), self._labels.tolist(), []
        for first, second, height, _ in self.tree.tolist():
            a, b = int(first), int(second)
            corners.append(
                [(heights[a], rows[a]), (height, rows[a]), (height, rows[b]), (heights[b], rows[b])]
            )
            rows.append((rows[a] + rows[b]) / 2)
            heights.append(height)
            groups.append(groups[a] if groups[a] == groups[b] else 0)
        return np.array(corners), np.array(groups[len(self.leaves) :])

    @cached_property
    def _labels(self) -> Ints:
        """Each leaf's cluster."""
        matrix = self.among_leaves.matrix
        labels = clusters.cut(self.tree, clusters.natural_count(matrix, self.tree))
        return labels if clusters.stand_out(matrix, labels, self.error) else np.ones_like(labels)

    @cached_property
    def _landmarks(self) -> Ints:
        """Places in `leaves`."""
        shuffled = np.random.default_rng(0).permutation(len(self.leaves))
        labels = self._labels[shuffled]
        of_each = [
            shuffled[labels == label][:_LANDMARKS_PER_CLUSTER] for label in np.unique(labels)
        ]
        return np.union1d(shuffled[:_LANDMARKS], np.concatenate(of_each))

    @cached_property
    def _to_landmarks(self) -> Floats:
        """Mapped items by landmarks."""
        return self.lookup.between(self.mapped[:, None], self.leaves[self._landmarks])[0]

    def _to_clusters(self, items: Ints) -> Floats:
        """Items by clusters: the mean distance to the cluster's landmarks."""
        belongs = self._labels[self._landmarks, None] == np.unique(self._labels)
        rows = self._to_landmarks[np.searchsorted(self.mapped, items)]
        return np.asarray(rows @ belongs / belongs.sum(axis=0))
