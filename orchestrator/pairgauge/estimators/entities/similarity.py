"""Text similarity of records, which orders the questions but never decides a merge."""

import re
from collections.abc import Sequence

import numpy as np

from pairgauge.arrays import Ints, Singles
from pairgauge.compiled import compiled

NO_TEXT = -1.0
_MAX_CHARACTERS = 2_000
_BLOCK_ROWS = 500


def text_similarities(texts: Sequence[str]) -> Singles:
    """Cosine similarities of TF-IDF vectors of character trigrams; `NO_TEXT` for a blank text."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = [re.sub(r"[\W_]+", " ", text[:_MAX_CHARACTERS]).strip() for text in texts]
    blank = np.array([not text for text in words])
    similarities = np.full((len(texts), len(texts)), NO_TEXT, np.float32)
    if blank.all():
        return similarities
    vectors = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(3, 3), strip_accents="unicode", sublinear_tf=True
    ).fit_transform(words)
    for start in range(0, len(texts), _BLOCK_ROWS):
        similarities[start : start + _BLOCK_ROWS] = (
            vectors[start : start + _BLOCK_ROWS] @ vectors.T
        ).toarray()
    similarities[blank] = similarities[:, blank] = NO_TEXT
    return similarities


@compiled()
def cluster_similarities(similarities: Singles, clusters: Ints) -> Singles:
    """For every two clusters, the similarity of their most similar records (single linkage)."""
    count = clusters.max() + 1
    closest = np.full((count, count), NO_TEXT, np.float32)
    for a in range(len(clusters)):
        row = closest[clusters[a]]
        for b in range(len(clusters)):
            row[clusters[b]] = max(row[clusters[b]], similarities[a, b])
    return closest
