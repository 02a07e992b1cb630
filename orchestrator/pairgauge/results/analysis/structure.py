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
SAMPLED = 2_000
# Items outside a sample are compared with this many in it, and with this many of any one cluster.
_LANDMARKS, _FEWEST_OF_A_CLUSTER = 120, 8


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
        return _sample(self.rated, SAMPLED) if is_large(len(self.rated)) else self.rated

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
        every[self.rated] = 1
        if len(self.leaves) < len(self.rated) and self._labels.max() > 1:
            every[self.rated] += self._to_clusters.argmin(axis=1)
        every[self.leaves] = self._labels
        return every

    @cached_property
    def points(self) -> Floats:
        """Two coordinates for each mapped item, by metric scaling."""
        if self.among_mapped:
            return embed(self.among_mapped.matrix, 2)
        some = _sample(self.mapped, SAMPLED)
        among = self.among_leaves if np.array_equal(some, self.leaves) else self.lookup.among(some)
        profiles, _ = self.lookup.between(self.mapped[:, None], _sample(some, _LANDMARKS))
        return place(profiles, np.searchsorted(self.mapped, some), embed(among.matrix, 2))

    @cached_property
    def stress(self) -> float:
        """How far the map's gaps are from the distances, from 0 to 1."""
        if self.among_mapped:
            return stress(self.among_mapped.matrix, self.points)
        some = _sample(np.arange(len(self.mapped)), SAMPLED // 4, seed=1)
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
            apart = self._to_clusters[np.searchsorted(self.rated, group), cluster - 1]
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
    def _to_clusters(self) -> Floats:
        """Rated items by clusters: the mean distance to some of the cluster's leaves."""
        labels = np.unique(self._labels)
        each = max(_FEWEST_OF_A_CLUSTER, _LANDMARKS // len(labels))
        chosen = [_sample(self.leaves[self._labels == label], each) for label in labels]
        apart, _ = self.lookup.between(self.rated[:, None], np.concatenate(chosen))
        sizes = np.array(list(map(len, chosen)))
        return np.asarray(np.add.reduceat(apart, sizes.cumsum() - sizes, axis=1) / sizes)


def _sample(items: Ints, count: int, seed: int = 0) -> Ints:
    return np.sort(np.random.default_rng(seed).permutation(items)[:count])
