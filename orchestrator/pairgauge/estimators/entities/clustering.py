"""The clusters that agree best with the answers. No merge is final: new answers can undo it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from pairgauge.arrays import Floats, Ints
from pairgauge.estimators.entities.evidence import Evidence, Links, Seams
from pairgauge.estimators.entities.trust import Trust

_PASSES = 2


@dataclass(frozen=True)
class Resolution:
    clusters: Ints
    links: Links
    seams: Seams
    trust: Trust

    @classmethod
    def of(cls, clusters: Ints, asked: Links, trust: Trust) -> "Resolution":
        """Weigh up `clusters` with the trust so far, and learn the trust that they bear out."""
        links = asked.between(clusters)
        seams = Seams.within(clusters, asked, trust.log_odds(asked.evidence))
        trust = Trust.learn([links.evidence, seams.disjoint], int(clusters.max()) + 1)
        return cls(clusters, links, seams, trust)


def resolve(n_items: int, asked: Links) -> Resolution:
    """Join every pair that anyone called the same; then part what the contradictions demand.

    Starting from too few clusters matters. Built up from single records, a large entity tends to
    grow as two interleaved halves, with every wrong "different" lying between them.
    """
    joined = asked.evidence.same > 0
    credulous = closure(n_items, asked.first[joined], asked.second[joined])
    resolution = Resolution.of(credulous, asked, Trust.at_first(n_items))
    if resolution.seams.disjoint.different.any():
        for _ in range(_PASSES):
            trust = resolution.trust
            clusters = _merge(_split(credulous, asked, trust), asked, trust)
            resolution = Resolution.of(clusters, asked, trust)
    return resolution


def closure(n_items: int, first: Ints, second: Ints) -> Ints:
    """The clusters that joining these pairs makes, numbered by their first member."""
    graph = csr_array((np.ones(len(first)), (first, second)), (n_items, n_items))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _strength(evidence: Evidence, trust: Trust) -> Floats:
    """Above zero where two sides belong together, which the text alone never decides."""
    odds = trust.log_odds(evidence)
    return np.where(evidence.same > 0, odds, np.minimum(odds, 0))


def _merge(clusters: Ints, asked: Links, trust: Trust) -> Ints:
    """Join each cluster along its strongest link, pool the answers, and repeat."""
    while True:
        links = asked.between(clusters)
        strengths = _strength(links.evidence, trust)
        holding = np.argsort(-strengths, kind="stable")[: (strengths > 0).sum()]
        if not len(holding):
            return clusters
        ends = np.column_stack([links.first, links.second])[holding]
        strongest = ends[np.unique(ends, return_index=True)[1] // 2]
        clusters = closure(clusters.max() + 1, *strongest.T)[clusters]


def _split(clusters: Ints, asked: Links, trust: Trust) -> Ints:
    """Part each cluster at its weakest seam, until every seam holds."""
    log_odds = trust.log_odds(asked.evidence)
    while True:
        seams = Seams.within(clusters, asked, log_odds)
        strengths = _strength(seams.evidence, trust)
        failing = np.argsort(strengths, kind="stable")[: (strengths <= 0).sum()]
        if not len(failing):
            return clusters
        owners = clusters[seams.records[seams.start[failing]]]
        weakest = failing[np.unique(owners, return_index=True)[1]]
        clusters = clusters.copy()
        for number, seam in enumerate(weakest, clusters.max() + 1):
            clusters[seams.side(seam)] = number
