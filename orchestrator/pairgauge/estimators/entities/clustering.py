"""Correlation clustering of the answers. Each fit starts afresh, so a merge can be undone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from pairgauge.arrays import Floats, Ints, pair_numbers
from pairgauge.estimators.entities.evidence import Cuts, Evidence, Links
from pairgauge.estimators.entities.match_model import MatchModel

_PASSES = 2
# Error rates assume at least this many matches per record, so a list with none still finishes.
_MIN_MATCHES_PER_RECORD = 0.2


@dataclass(frozen=True)
class Resolution:
    clusters: Ints
    links: Links
    cuts: Cuts
    model: MatchModel

    @classmethod
    def of(cls, clusters: Ints, asked: Links, model: MatchModel) -> "Resolution":
        """Total the evidence for `clusters` under `model`, and refit the model to it."""
        links = asked.between(clusters)
        cuts = Cuts.within(clusters, asked, model.log_odds(asked.evidence))
        model = MatchModel.fit([links.evidence, cuts.disjoint], int(clusters.max()) + 1)
        return cls(clusters, links, cuts, model)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.clusters)

    @cached_property
    def linked(self) -> Ints:
        """The numbers of the pairs of clusters in `links`."""
        return pair_numbers(len(self.sizes), self.links.first, self.links.second)

    def stake(self, pairs: Ints) -> Floats:
        """The share of the result that a correction changes, if it joins or parts so many pairs.

        It is the mean of its share of the matching pairs and its share of the merges.
        """
        fewest = _MIN_MATCHES_PER_RECORD * len(self.clusters)
        matching, merges = float(self.sizes @ (self.sizes - 1) / 2), len(self.cuts.start)
        return pairs / (2 * max(matching, fewest)) + 1 / (2 * max(merges, fewest))


def resolve(n_items: int, asked: Links) -> Resolution:
    """Take the transitive closure of every "same"; split and merge where answers conflict.

    Merging upwards from single records does worse: a large entity tends to end as two clusters,
    with every wrong "different" between them.
    """
    joined = asked.evidence.same > 0
    initial = transitive_closure(n_items, asked.first[joined], asked.second[joined])
    resolution = Resolution.of(initial, asked, MatchModel.prior(n_items))
    if resolution.cuts.disjoint.different.any():
        for _ in range(_PASSES):
            model = resolution.model
            clusters = _merge(_split(initial, asked, model), asked, model)
            resolution = Resolution.of(clusters, asked, model)
    return resolution


def transitive_closure(n_items: int, first: Ints, second: Ints) -> Ints:
    """The connected components of these pairs, numbered by their first member."""
    graph = csr_array((np.ones(len(first)), (first, second)), (n_items, n_items))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _strength(evidence: Evidence, model: MatchModel) -> Floats:
    """The log odds of a match, capped at zero unless somebody answered "same"."""
    odds = model.log_odds(evidence)
    return np.where(evidence.same > 0, odds, np.minimum(odds, 0))


def _merge(clusters: Ints, asked: Links, model: MatchModel) -> Ints:
    """Join each cluster along its strongest link, pool the answers, and repeat."""
    while True:
        links = asked.between(clusters)
        strengths = _strength(links.evidence, model)
        positive = np.argsort(-strengths, kind="stable")[: (strengths > 0).sum()]
        if not len(positive):
            return clusters
        ends = np.column_stack([links.first, links.second])[positive]
        strongest = ends[np.unique(ends, return_index=True)[1] // 2]
        clusters = transitive_closure(clusters.max() + 1, *strongest.T)[clusters]


def _split(clusters: Ints, asked: Links, model: MatchModel) -> Ints:
    """Split each cluster at its weakest cut, until every cut has positive strength."""
    log_odds = model.log_odds(asked.evidence)
    while True:
        cuts = Cuts.within(clusters, asked, log_odds)
        strengths = _strength(cuts.evidence, model)
        weak = np.argsort(strengths, kind="stable")[: (strengths <= 0).sum()]
        if not len(weak):
            return clusters
        owners = clusters[cuts.records[cuts.start[weak]]]
        weakest = weak[np.unique(owners, return_index=True)[1]]
        clusters = clusters.copy()
        for number, cut in enumerate(weakest, clusters.max() + 1):
            clusters[cuts.subtree(cut)] = number
