"""The answers, totalled between each two clusters and across each cut within a cluster."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import depth_first_order, minimum_spanning_tree

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints, pair_items
from pairgauge.compiled import compiled
from pairgauge.estimators.entities.similarity import NO_TEXT, TextIndex

_ROOT_EDGE_COST = 1e12


def says_same(answers: Answers) -> Bools:
    return answers.value < 0.5


@dataclass(frozen=True)
class Evidence:
    """For each link or cut: the counts of answers across it, and their pairs' top similarity."""

    similarity: Floats
    same: Floats
    different: Floats

    @property
    def margin(self) -> Floats:
        return self.same - self.different


@dataclass(frozen=True)
class Links:
    """The pairs of records, or of clusters, that have answers between them."""

    first: Ints
    second: Ints
    evidence: Evidence

    @classmethod
    def of_records(cls, answers: Answers, index: TextIndex) -> "Links":
        first, second = pair_items(answers.n_items, answers.pair)
        same = says_same(answers).astype(float)
        each = cls(first, second, Evidence(index.of_pairs(first, second), same, 1 - same))
        return each.between(np.arange(answers.n_items))

    def between(self, clusters: Ints) -> "Links":
        """These links pooled by cluster, the lower one first. Those within a cluster drop out."""
        a, b = clusters[self.first], clusters[self.second]
        across = a != b
        keys = (np.minimum(a, b) * len(clusters) + np.maximum(a, b))[across]
        keys, link = np.unique(keys, return_inverse=True)
        similarity = np.full(len(keys), NO_TEXT)
        np.maximum.at(similarity, link, self.evidence.similarity[across])
        same = np.bincount(link, self.evidence.same[across], len(keys)).astype(float)
        different = np.bincount(link, self.evidence.different[across], len(keys)).astype(float)
        first, second = np.divmod(keys, len(clusters))
        return Links(first, second, Evidence(similarity, same, different))


@dataclass(frozen=True)
class Cuts:
    """The candidate splits of the clusters.

    Each cluster has a maximum spanning tree of its asked pairs, weighted by the log odds of a
    match. Removing one edge gives a cut, whose subtree is `records[start : start + size]`.
    """

    records: Ints
    start: Ints
    size: Ints
    evidence: Evidence
    disjoint: Evidence
    """As `evidence`, but each answer counts only at the weakest cut that it crosses."""

    @classmethod
    def within(cls, clusters: Ints, links: Links, log_odds: Floats) -> "Cuts":
        inside = clusters[links.first] == clusters[links.second]
        first, second, votes = links.first[inside], links.second[inside], links.evidence
        # A root joins the clusters into one tree, by edges too costly to be used otherwise.
        root = len(clusters)
        heads = np.unique(clusters, return_index=True)[1]
        cost = 1 + log_odds.max(initial=0) - log_odds[inside]
        ends = np.append(first, heads), np.append(second, np.full(len(heads), root))
        graph = csr_array(
            (np.append(cost, np.full(len(heads), _ROOT_EDGE_COST)), ends), (root + 1, root + 1)
        )
        traversal = depth_first_order(minimum_spanning_tree(graph), root, directed=False)
        order, parent = (part.astype(np.int64) for part in traversal)

        edge_cost = np.zeros(root)
        for child, other in (first, second), (second, first):
            is_edge = parent[child] == other
            edge_cost[child[is_edge]] = cost[is_edge]
        rows = np.column_stack([votes.similarity, votes.same, votes.different])[inside]
        size, crossing, disjoint = _tally(order, parent, edge_cost, first, second, rows)
        records = order[1:]
        start = np.flatnonzero(parent[records] != root)
        child = records[start]
        return cls(
            records,
            start,
            size[child],
            Evidence(*crossing[child].T),
            Evidence(*disjoint[child].T),
        )

    def subtree(self, cut: int) -> Ints:
        return self.records[self.start[cut] : self.start[cut] + self.size[cut]]


@compiled()
def _tally(
    order: Ints, parent: Ints, edge_cost: Floats, first: Ints, second: Ints, rows: Floats
) -> tuple[Ints, Floats, Floats]:
    """For the edge above each record: its subtree's size, its `evidence` and its `disjoint`."""
    size = np.ones(len(order), np.int64)
    for record in order[:0:-1]:
        size[parent[record]] += size[record]
    crossing = np.zeros((len(order), 3))
    crossing[:, 0] = NO_TEXT
    disjoint = crossing.copy()
    for link in range(len(first)):
        a, b, weakest = first[link], second[link], -1
        while a != b:
            if size[a] > size[b]:
                a, b = b, a
            _pool(crossing[a], rows[link])
            if weakest < 0 or edge_cost[a] > edge_cost[weakest]:
                weakest = a
            a = parent[a]
        _pool(disjoint[weakest], rows[link])
    return size, crossing, disjoint


@compiled()
def _pool(total: Floats, row: Floats) -> None:
    total[0] = max(total[0], row[0])
    total[1] += row[1]
    total[2] += row[2]
