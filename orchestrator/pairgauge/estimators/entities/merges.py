"""The pairs of clusters that are considered for a merge, when there are too many to list all."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pairgauge.arrays import Floats, Ints, largest, pair_items, pair_numbers, slots
from pairgauge.estimators.entities.clustering import Resolution
from pairgauge.estimators.entities.similarity import NO_TEXT, Alike, TextIndex

MOST_LISTED = 250_000


@dataclass(frozen=True)
class Merges:
    """Pairs of clusters by their numbers, ascending. All that have answers are among them."""

    pairs: Ints
    similarity: Floats
    """Of their most similar records."""
    unlisted_risk: float = 0
    """In all, of the pairs that were found to be less risky than these."""
    cutoff: float = 0
    """No such pair has a larger risk."""

    @classmethod
    def of_records(cls, resolution: Resolution, *alike: Alike) -> "Merges":
        """Those that join these pairs of records. Quick, and blind to the others."""
        first, second, similarity = Alike.joined(*alike)
        a, b = resolution.clusters[first], resolution.clusters[second]
        pairs = pair_numbers(len(resolution.sizes), a, b)
        return cls(*_with_links(resolution, pairs[a != b], similarity[a != b].astype(float)))

    @classmethod
    def riskiest(cls, resolution: Resolution, index: TextIndex) -> "Merges":
        """From a pass over every pair: the `MOST_LISTED` riskiest, and each cluster's nearest."""
        sizes, linked = resolution.sizes, resolution.linked
        everyone, total, cutoff = np.arange(len(sizes)), 0.0, 0.0
        pairs, similarity, risk = np.empty(0, np.int64), np.empty(0), np.empty(0)
        needed = []
        for some, closest in index.by_cluster(resolution.clusters):
            nearest = closest.argmax(axis=1)
            to_nearest = pair_numbers(len(sizes), some, nearest), closest.max(axis=1)
            needed.append([each[some != nearest] for each in to_nearest])
            # Row by row, the pairs with a later cluster have consecutive numbers.
            is_later = everyone > some[:, None]
            similar, first = closest[is_later], pair_numbers(len(sizes), some[0], some[0] + 1)
            joined = np.outer(sizes[some], sizes)[is_later]
            risks = expit(resolution.model.text_log_odds(similar)) * resolution.stake(joined)
            answered = linked[(first <= linked) & (linked < first + len(risks))]
            needed.append([answered, similar[answered - first]])
            risks[answered - first] = 0
            total += risks.sum()
            new = np.flatnonzero(risks > cutoff)
            pairs, similarity = np.append(pairs, first + new), np.append(similarity, similar[new])
            if len(risk := np.append(risk, risks[new])) > MOST_LISTED:
                kept = largest(risk, MOST_LISTED)
                pairs, similarity, risk = pairs[kept], similarity[kept], risk[kept]
                cutoff = risk[-1]
        columns = map(np.concatenate, zip([pairs, similarity], *needed, strict=True))
        return cls(*_with_links(resolution, *columns), total - risk.sum(), cutoff)

    def p_match(self, resolution: Resolution) -> Floats:
        """The chance that each pair is one entity, by its text and its answers."""
        model = resolution.model
        odds = model.text_log_odds(self.similarity)
        odds[self.places(resolution.linked)] += (
            model.answer_weight * resolution.links.evidence.margin
        )
        return np.asarray(expit(odds))

    def nearest(self, n_clusters: int) -> Ints:
        """The place here of each cluster's most similar pair; among equals, the earliest."""
        ends = np.concatenate(pair_items(n_clusters, self.pairs))
        similarity, places = np.tile(self.similarity, 2), np.tile(np.arange(len(self.pairs)), 2)
        top, best = np.full(n_clusters, NO_TEXT), np.full(n_clusters, len(self.pairs))
        np.maximum.at(top, ends, similarity)
        is_top = similarity == top[ends]
        np.minimum.at(best, ends[is_top], places[is_top])
        return best[best < len(self.pairs)]

    def places(self, pairs: Ints) -> Ints:
        """Where these are here, or -1."""
        return slots(self.pairs, pairs)


def _with_links(resolution: Resolution, pairs: Ints, similarity: Floats) -> tuple[Ints, Floats]:
    """These pairs and those that have answers, each once with its top similarity."""
    pairs, place = np.unique(np.append(pairs, resolution.linked), return_inverse=True)
    top = np.full(len(pairs), NO_TEXT)
    np.maximum.at(top, place, np.append(similarity, resolution.links.evidence.similarity))
    return pairs, top
