"""Next-Best-Tri-Exp-ER: which records to compare next, and when to stop."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import squareform
from scipy.special import expit

from pairgauge.arrays import Ints, Singles, largest, pair_count, pair_items, pair_numbers
from pairgauge.estimators.entities.clustering import Resolution
from pairgauge.estimators.entities.similarity import closest_records

TOLERANCE = 0.01
"""The expected share of mistakes, among matching pairs and among merges, at which to stop."""

_LARGEST_ACCEPTED = TOLERANCE / 20
# Shares are taken of at least this many matches a record, or a clean list would never be done.
_FEWEST_DUPLICATES = 0.2
# A gap that has answers is disputed while a match is at least this likely.
_DISPUTED = 0.05
# How many gaps that transitivity will settle may be passed over in search of others.
_LOOK_PAST = 50_000
_GAPS_AT_ONCE = 100_000


class Doubts:
    """Everything that a clustering may have wrong: a gap between two clusters, or a seam in one.

    A doubt's risk is its chance of being a mistake, times the share of the result that it would
    spoil. Small risks are accepted up to `TOLERANCE` in all, and the rest are `wanted`.
    Gaps are numbered as pairs of clusters, and the seams follow them.
    """

    def __init__(self, resolution: Resolution, similarities: Singles) -> None:
        self._clusters, self._seams = clusters, seams = resolution.clusters, resolution.seams
        self._similarities = similarities
        trust, links = resolution.trust, resolution.links
        sizes = np.bincount(clusters)
        self._members = np.split(np.argsort(clusters, kind="stable"), np.cumsum(sizes)[:-1])
        self._n_gaps = pair_count(len(sizes))

        self._linked = pair_numbers(len(sizes), links.first, links.second)
        self.gap_chance, nearest = _gap_chances(resolution, similarities, self._linked)
        seam_chance = expit(-trust.log_odds(seams.evidence))

        owners = clusters[seams.records[seams.start]]
        seam_pairs = seams.size * (sizes[owners] - seams.size)
        inner_pairs = sizes * (sizes - 1) / 2
        doubted_pairs = np.bincount(owners, seam_chance * seam_pairs, len(sizes))
        self.inner_chance = np.minimum(doubted_pairs / np.maximum(inner_pairs, 1), 0.5)

        weights = sizes.astype(np.float32)
        gap_pairs = (weight * weights[at + 1 :] for at, weight in enumerate(weights))
        stake = np.concatenate([*gap_pairs, seam_pairs], dtype=np.float32)
        least = _FEWEST_DUPLICATES * len(clusters)
        stake /= max(float(inner_pairs.sum()), least)
        stake += 1 / max(len(owners), least)
        stake *= np.concatenate([self.gap_chance, seam_chance], dtype=np.float32)
        self._risk = np.divide(stake, 2, out=stake)
        self.wanted = (self._risk >= _least_refused(self._risk)) | (self._risk > _LARGEST_ACCEPTED)
        # Every cluster meets its nearest neighbour, which tests the trust that is put in the text.
        self.wanted[np.setdiff1d(nearest, self._linked)] = True

    def questions(self, count: int, asked: Ints, pending: Ints, rng: np.random.Generator) -> Ints:
        """Exactly `count` pairs of records. `asked` and `pending` list a pair for each answer."""
        n_items = len(self._clusters)
        batch = _Batch(self._clusters, self._seams.records, np.concatenate([asked, pending]))
        for a, b in zip(*pair_items(n_items, pending), strict=True):
            batch.note(a, b, self._likely_same(a, b))

        seams = self._n_gaps + np.flatnonzero(self.wanted[self._n_gaps :])
        seams = seams[largest(self._risk[seams], len(seams))]
        gaps = self._urgent_gaps(count + _LOOK_PAST)
        independent = chain(self._uncrossed(seams, batch), self._unimplied(gaps, batch))

        chosen = []
        for doubt in islice(chain(independent, self._fillers(count)), count):
            a, b = self._witnesses(doubt, batch, rng)
            batch.note(a, b, self._likely_same(a, b))
            chosen.append((a, b))
        return np.resize(pair_numbers(n_items, *np.array(chosen).T), count)

    def _urgent_gaps(self, count: int) -> Ints:
        # Likely matches go first, since each merge answers other questions; risk breaks ties.
        urgency = self.gap_chance * (1 + self._risk[: self._n_gaps] / 100)
        # Disputed ones go before all, or the two sides of a wrong "different" would grow apart.
        urgency[self._linked] += self.gap_chance[self._linked] > _DISPUTED
        wanted = self.wanted[: self._n_gaps]
        urgency[~wanted] = -1
        return largest(urgency, min(count, int(wanted.sum())))

    def _uncrossed(self, seams: Ints, batch: "_Batch") -> Iterator[int]:
        """The seams that no question in flight tests already."""
        for doubt in seams.tolist():
            seam = doubt - self._n_gaps
            if not batch.crosses(self._seams.start[seam], self._seams.size[seam]):
                yield doubt

    def _unimplied(self, gaps: Ints, batch: "_Batch") -> Iterator[int]:
        """The gaps that transitivity is not about to settle."""
        first, second = pair_items(len(self._members), gaps)
        for doubt, a, b in zip(gaps.tolist(), first.tolist(), second.tolist(), strict=True):
            if not batch.implies(a, b):
                yield doubt

    def _fillers(self, count: int) -> Iterator[int]:
        """To fill a batch: more opinions on the wanted doubts, then the riskiest of the rest."""
        riskiest = largest(self._risk, count)
        yield from riskiest[self.wanted[riskiest]].tolist()
        yield from riskiest.tolist()

    def _likely_same(self, a: int, b: int) -> bool:
        ends = self._clusters[[a, b]]
        if ends[0] == ends[1]:
            return True
        return bool(self.gap_chance[pair_numbers(len(self._members), *ends)] > 0.5)

    def _witnesses(self, doubt: int, batch: "_Batch", rng: np.random.Generator) -> tuple[int, int]:
        """The pair of records that tests a doubt, one that has not been asked if possible.

        A gap is put to its most alike pair, the easiest to judge. A seam is put to a random pair,
        which tests the other seams on the way between them too.
        """
        if doubt < self._n_gaps:
            a, b = pair_items(len(self._members), np.array([doubt]))
            left, right = self._members[a[0]], self._members[b[0]]
            appeal = self._similarities[np.ix_(left, right)]
        else:
            left = self._seams.side(doubt - self._n_gaps)
            right = np.setdiff1d(self._members[self._clusters[left[0]]], left)
            appeal = rng.random((len(left), len(right)), np.float32)
        times = batch.times_asked[np.ix_(left, right)].astype(np.int64)
        # A record that has spoken already may be the misplaced one, so others are preferred.
        used = times.sum(axis=0) + times.sum(axis=1, keepdims=True) + times
        row, column = np.unravel_index((appeal - 3 * used).argmax(), used.shape)
        return int(left[row]), int(right[column])


class _Batch:
    """The questions in flight, and what their answers are expected to settle."""

    def __init__(self, clusters: Ints, records: Ints, asked: Ints) -> None:
        n_items = len(clusters)
        self.times_asked = np.zeros((n_items, n_items), np.int32)
        first, second = pair_items(n_items, asked)
        np.add.at(self.times_asked, (np.append(first, second), np.append(second, first)), 1)
        self._clusters = clusters.tolist()
        self._position = np.argsort(records)
        self._inner: list[tuple[int, int]] = []
        self._groups = DisjointSet(range(max(self._clusters) + 1))
        self._apart: defaultdict[int, set[int]] = defaultdict(set)

    def note(self, a: int, b: int, likely_same: bool) -> None:
        self.times_asked[[a, b], [b, a]] += 1
        first, second = self._clusters[a], self._clusters[b]
        if first == second:
            self._inner.append((self._position[a], self._position[b]))
        elif likely_same:
            self._groups.merge(first, second)
        else:
            self._apart[self._groups[first]].add(self._groups[second])
            self._apart[self._groups[second]].add(self._groups[first])

    def implies(self, first: int, second: int) -> bool:
        first, second = self._groups[first], self._groups[second]
        return first == second or second in self._apart[first]

    def crosses(self, start: int, size: int) -> bool:
        return any(
            (start <= a < start + size) != (start <= b < start + size) for a, b in self._inner
        )


def _least_refused(risk: Singles) -> float:
    """The risk at which the sum, from the smallest up, passes the tolerance."""
    total = 0.0
    for piece in _pieces(np.sort(risk)):
        totals = total + np.cumsum(piece, dtype=np.float64)
        if (total := totals[-1]) >= TOLERANCE:
            return float(piece[np.searchsorted(totals, TOLERANCE)])
    return np.inf


def _gap_chances(
    resolution: Resolution, similarities: Singles, linked: Ints
) -> tuple[Singles, Ints]:
    """The chance that each gap hides a match, and the gap from each cluster to its nearest."""
    trust, closest = resolution.trust, closest_records(similarities, resolution.clusters)
    np.fill_diagonal(closest, -np.inf)
    each, nearest = np.arange(len(closest)), closest.argmax(axis=1)
    odds: Singles = squareform(closest, checks=False)
    for piece in _pieces(odds):
        piece[:] = trust.by_text(piece)
    odds[linked] += trust.answer_weight * resolution.links.evidence.lead
    return expit(odds, out=odds), pair_numbers(len(each), each, nearest)[each != nearest]


def _pieces(values: Singles) -> list[Singles]:
    """Views to work on in turn, because 10,000 records have fifty million gaps."""
    return np.array_split(values, 1 + len(values) // _GAPS_AT_ONCE)
