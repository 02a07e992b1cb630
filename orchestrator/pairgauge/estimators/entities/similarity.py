"""Text similarity of records, which orders the questions but never decides a merge."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pairgauge.arrays import Bools, Floats, Ints, Singles
from pairgauge.compiled import compiled

NO_TEXT = -1.0
NEIGHBOURS, MOST_SIMILAR = 24, 100_000
_MAX_CHARACTERS = 2_000
_CELLS_AT_ONCE = 1_000_000
_PAIRS_AT_ONCE = 5_000

Compressed = tuple[Ints, Ints, Singles]
"""A sparse matrix's `indptr`, `indices` and `data`."""


class Alike(NamedTuple):
    """Some pairs of records."""

    first: Ints
    second: Ints
    similarity: Singles

    @classmethod
    def joined(cls, *parts: "Alike") -> "Alike":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, which: Ints | Bools) -> "Alike":
        return Alike._make(column[which] for column in self)


class TextIndex:
    """Cosine similarities of TF-IDF vectors of character trigrams; `NO_TEXT` for a blank text.

    They are computed when needed, because 10,000 records have fifty million pairs.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        words = [re.sub(r"[\W_]+", " ", text[:_MAX_CHARACTERS]).strip() for text in texts]
        self._blank = np.array([not text for text in words])
        self._vectors = csr_array((len(texts), 1), dtype=np.float32)
        if not self._blank.all():
            trigrams = TfidfVectorizer(
                analyzer="char_wb", ngram_range=(3, 3), strip_accents="unicode", sublinear_tf=True
            )
            self._vectors = csr_array(trigrams.fit_transform(words), dtype=np.float32)
        self._by_record, self._by_trigram = (
            (each.indptr.astype(np.int64), each.indices.astype(np.int64), each.data)
            for each in (self._vectors, self._vectors.tocsc())
        )

    def of_pairs(self, first: Ints, second: Ints) -> Floats:
        found = np.empty(len(first))
        for start in range(0, len(first), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            products = self._vectors[first[some]] * self._vectors[second[some]]
            found[some] = np.asarray(products @ np.ones(products.shape[1]))
        return np.where(self._blank[first] | self._blank[second], NO_TEXT, found)

    def block(self, left: Ints, right: Ints) -> Singles:
        """`left` by `right`."""
        if len(left) > len(right):
            return self.block(right, left).T
        return self._closest(left, np.arange(len(left)), np.arange(len(self._blank)))[:, right]

    def by_cluster(self, clusters: Ints) -> Iterator[tuple[Ints, Singles]]:
        """Some clusters at a time, by all clusters: the similarity of their most similar records.

        A cluster's entry for itself is minus infinity.
        """
        count = int(clusters.max()) + 1
        for some in np.array_split(np.arange(count), -(-count * count // _CELLS_AT_ONCE)):
            records = np.flatnonzero((clusters >= some[0]) & (clusters <= some[-1]))
            closest = self._closest(records, clusters[records] - some[0], clusters)
            closest[np.arange(len(some)), some] = -np.inf
            yield some, closest

    @property
    def neighbours(self) -> Alike:
        """Each record with each of the `NEIGHBOURS` most similar to it."""
        return self._alike[0]

    @property
    def most_similar(self) -> Alike:
        """The `MOST_SIMILAR` of all pairs."""
        return self._alike[1]

    @cached_property
    def _alike(self) -> tuple[Alike, Alike]:
        """Both from one pass over the pairs."""
        everyone, cutoff = np.arange(len(self._blank)), 0.0
        count, near = min(NEIGHBOURS, len(everyone) - 1), []
        top = Alike(everyone[:0], everyone[:0], np.empty(0, np.float32))
        for some, rows in self.by_cluster(everyone):
            others = np.argpartition(rows, -count, axis=1)[:, -count:]
            similarity = np.take_along_axis(rows, others, axis=1)
            found = Alike(some.repeat(count), others.ravel(), similarity.ravel())
            near.append(found.take(found.similarity > 0))
            row, other = np.nonzero((rows > cutoff) & (everyone > some[:, None]))
            top = Alike.joined(top, Alike(some[row], other, rows[row, other]))
            if len(top.first) > MOST_SIMILAR:
                top = top.take(np.argpartition(top.similarity, -MOST_SIMILAR)[-MOST_SIMILAR:])
                cutoff = top.similarity.min()
        return Alike.joined(*near), top

    def _closest(self, records: Ints, rows: Ints, columns: Ints) -> Singles:
        return _closest(self._by_record, self._by_trigram, self._blank, records, rows, columns)


@compiled()
def _closest(
    by_record: Compressed,
    by_trigram: Compressed,
    blank: Bools,
    records: Ints,
    rows: Ints,
    columns: Ints,
) -> Singles:
    """The top similarity in each cell, where `records` have `rows`, and all records `columns`."""
    (starts, trigrams, weights), (firsts, holders, values) = by_record, by_trigram
    closest = np.full((rows.max() + 1, columns.max() + 1), NO_TEXT, np.float32)
    for place, record in enumerate(records):
        if blank[record]:
            continue
        sums, row = np.zeros(len(blank), np.float32), closest[rows[place]]
        for entry in range(starts[record], starts[record + 1]):
            for at in range(firsts[trigrams[entry]], firsts[trigrams[entry] + 1]):
                sums[holders[at]] += weights[entry] * values[at]
        for other in range(len(blank)):
            if not blank[other]:
                row[columns[other]] = max(row[columns[other]], sums[other])
    return closest
