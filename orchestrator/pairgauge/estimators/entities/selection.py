"""Next-Best-Tri-Exp-ER: which records to compare next, and when to stop."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.special import expit

from pairgauge.arrays import Floats, Ints, Pair, largest, pair_items, pair_numbers
from pairgauge.estimators.entities.clustering import Resolution
from pairgauge.estimators.entities.merges import Merges
from pairgauge.estimators.entities.similarity import TextIndex

TOLERANCE = 0.01
"""The expected share of mistakes, among matching pairs and among merges, at which to stop."""

_MAX_ACCEPTED_RISK = TOLERANCE / 20
# A merge that has answers is disputed while a match is at least this likely.
_DISPUTED = 0.05
# The most merges that one batch skips because pending answers should imply them.
_MAX_SKIPPED = 50_000


class Corrections:
    """The candidate corrections to a clustering: merging two clusters, or splitting one at a cut.

    A candidate's risk is the probability that it is needed, times the share of the result that it
    would change. The smallest risks are accepted, up to `TOLERANCE` in total, and the rest are
    `unresolved`. Candidates are numbered as the `merges` are listed, and the cuts follow them.
    """

    def __init__(self, resolution: Resolution, index: TextIndex, merges: Merges) -> None:
        self._clusters, self._cuts = clusters, cuts = resolution.clusters, resolution.cuts
        self._index, self.merges, self._n_merges = index, merges, len(merges.pairs)
        model, sizes = resolution.model, resolution.sizes
        self._members = np.split(np.argsort(clusters, kind="stable"), np.cumsum(sizes)[:-1])
        self._first, self._second = pair_items(len(sizes), merges.pairs)

        self._linked = merges.places(resolution.linked)
        self._p_match = merges.p_match(resolution)
        p_split = expit(-model.log_odds(cuts.evidence))

        owners = clusters[cuts.records[cuts.start]]
        cut_pairs = cuts.size * (sizes[owners] - cuts.size)
        inner_pairs = sizes * (sizes - 1) / 2
        wrong_pairs = np.bincount(owners, p_split * cut_pairs, len(sizes))
        self.mismatch_within = np.minimum(wrong_pairs / np.maximum(inner_pairs, 1), 0.5)

        stakes = resolution.stake(np.append(sizes[self._first] * sizes[self._second], cut_pairs))
        self._risk = risk = stakes * np.append(self._p_match, p_split)
        self.unresolved = (risk >= _risk_threshold(risk, merges)) | (risk > _MAX_ACCEPTED_RISK)
        # Compare every cluster with its most similar one, to test the text's calibration.
        self.unresolved[np.setdiff1d(merges.nearest(len(sizes)), self._linked)] = True

    def questions(self, count: int, asked: Ints, pending: Ints, rng: np.random.Generator) -> Ints:
        """Exactly `count` pairs of records. `asked` and `pending` list a pair for each answer."""
        n_items = len(self._clusters)
        batch = _Batch(self._clusters, self._cuts.records, np.concatenate([asked, pending]))
        for a, b in zip(*pair_items(n_items, pending), strict=True):
            batch.add(a, b, self._likely_same(a, b))

        cuts = self._n_merges + np.flatnonzero(self.unresolved[self._n_merges :])
        cuts = cuts[largest(self._risk[cuts], len(cuts))]
        merges = self._ranked_merges(count + _MAX_SKIPPED)
        independent = chain(self._uncrossed(cuts, batch), self._unimplied(merges, batch))

        chosen = []
        for candidate in islice(chain(independent, self._fillers(count)), count):
            a, b = self._pair_to_ask(candidate, batch, rng)
            batch.add(a, b, self._likely_same(a, b))
            chosen.append((a, b))
        return np.resize(pair_numbers(n_items, *np.array(chosen).T), count)

    def _ranked_merges(self, count: int) -> Ints:
        # Likely matches go first, since each merge answers other questions; risk breaks ties.
        priority = self._p_match * (1 + self._risk[: self._n_merges] / 100)
        # Disputed ones precede those, or each side of a wrong "different" would gain records.
        priority[self._linked] += self._p_match[self._linked] > _DISPUTED
        unresolved = self.unresolved[: self._n_merges]
        priority[~unresolved] = -1
        return largest(priority, min(count, int(unresolved.sum())))

    def _uncrossed(self, cuts: Ints, batch: "_Batch") -> Iterator[int]:
        """The cuts that no pending question crosses."""
        for candidate in cuts.tolist():
            cut = candidate - self._n_merges
            if not batch.crosses(self._cuts.start[cut], self._cuts.size[cut]):
                yield candidate

    def _unimplied(self, merges: Ints, batch: "_Batch") -> Iterator[int]:
        """The merges that pending answers are not expected to decide by transitivity."""
        first, second = self._first[merges], self._second[merges]
        for candidate, a, b in zip(merges.tolist(), first.tolist(), second.tolist(), strict=True):
            if not batch.implies(a, b):
                yield candidate

    def _fillers(self, count: int) -> Iterator[int]:
        """To fill a batch: the unresolved candidates again, then the riskiest of all."""
        riskiest = largest(self._risk, count)
        yield from riskiest[self.unresolved[riskiest]].tolist()
        yield from riskiest.tolist()

    def _likely_same(self, a: int, b: int) -> bool:
        ends = self._clusters[[a, b]]
        if ends[0] == ends[1]:
            return True
        pair = pair_numbers(len(self._members), *ends)
        place = np.searchsorted(self.merges.pairs, pair)
        return bool(pair in self.merges.pairs[place : place + 1] and self._p_match[place] > 0.5)

    def _pair_to_ask(self, candidate: int, batch: "_Batch", rng: np.random.Generator) -> Pair:
        """The pair of records that tests a candidate, one that has not been asked if possible.

        For a merge it is the most similar pair, the easiest to judge. For a cut it is a random
        pair, which also tests the other cuts on the tree's path between the two.
        """
        if candidate < self._n_merges:
            left, right = (self._members[ends[candidate]] for ends in (self._first, self._second))
            score = self._index.block(left, right)
        else:
            left = self._cuts.subtree(candidate - self._n_merges)
            right = np.setdiff1d(self._members[self._clusters[left[0]]], left)
            score = rng.random((len(left), len(right)), np.float32)
        times = batch.times_asked(left, right)
        # Prefer records not yet asked about here: one that was may be in the wrong cluster.
        used = times.sum(axis=0) + times.sum(axis=1, keepdims=True) + times
        row, column = np.unravel_index((score - 3 * used).argmax(), used.shape)
        return int(left[row]), int(right[column])


class _Batch:
    """The pending questions, and what their expected answers imply."""

    def __init__(self, clusters: Ints, records: Ints, asked: Ints) -> None:
        self._partners: defaultdict[int, list[int]] = defaultdict(list)
        for a, b in np.column_stack(pair_items(len(clusters), asked)).tolist():
            self._count(a, b)
        self._clusters = clusters.tolist()
        self._position = np.argsort(records)
        self._inner: list[tuple[int, int]] = []
        self._groups = DisjointSet(range(max(self._clusters) + 1))
        self._apart: defaultdict[int, set[int]] = defaultdict(set)

    def add(self, a: int, b: int, likely_same: bool) -> None:
        self._count(a, b)
        first, second = self._clusters[a], self._clusters[b]
        if first == second:
            self._inner.append((self._position[a], self._position[b]))
        elif likely_same:
            self._groups.merge(first, second)
        else:
            self._apart[self._groups[first]].add(self._groups[second])
            self._apart[self._groups[second]].add(self._groups[first])

    def times_asked(self, left: Ints, right: Ints) -> Ints:
        times = np.zeros((len(left), len(right)), np.int64)
        columns = {record: column for column, record in enumerate(right.tolist())}
        for row, record in enumerate(left.tolist()):
            for other in filter(columns.__contains__, self._partners[record]):
                times[row, columns[other]] += 1
        return times

    def _count(self, a: int, b: int) -> None:
        self._partners[a].append(b)
        self._partners[b].append(a)

    def implies(self, first: int, second: int) -> bool:
        first, second = self._groups[first], self._groups[second]
        return first == second or second in self._apart[first]

    def crosses(self, start: int, size: int) -> bool:
        return any(
            (start <= a < start + size) != (start <= b < start + size) for a, b in self._inner
        )


def _risk_threshold(risk: Floats, merges: Merges) -> float:
    """The risk at which the cumulative sum, from the smallest up, reaches `TOLERANCE`."""
    if merges.unlisted_risk >= TOLERANCE:
        return merges.cutoff * (1 - 1e-3)  # The cutoff was computed in single precision.
    ascending = np.sort(risk)
    reached = np.searchsorted(merges.unlisted_risk + np.cumsum(ascending), TOLERANCE)
    return float(np.append(ascending, np.inf)[reached])
