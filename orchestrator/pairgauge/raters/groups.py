"""Finding groups of raters who agree among themselves and not with each other.

Raters are clustered on two thirds of the pairs. The clusters count as groups only if the
remaining third confirms that each has a view of its own, so clusters of noise do not.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints
from pairgauge.raters.cells import Cells, correlations, standardise

NO_GROUP = 0
MOST_GROUPS = 4
FEWEST_RATERS = 3
FEWEST_ANSWERS = 8
# Two views are one if, without the raters' noise, they correlate this well in either direction.
SAME_VIEW = 0.75
# The correlation between two members below which a cluster shares no view at all.
LEAST_COHERENCE = 0.05
CONFIDENCE = 0.99
_BLOCKS, _RESAMPLES, _REFINEMENTS = 40, 400, 5


def find_groups(answers: Answers) -> Ints:
    """Each rater's group, from 1 in order of size; NO_GROUP for all if there are no groups."""
    cells = Cells.of(answers)[0].shared()
    cells = replace(cells, value=standardise(cells.rater, cells.value, cells.n_raters))
    informative = np.bincount(cells.rater, cells.value != 0, cells.n_raters) >= FEWEST_ANSWERS
    nobody = np.full(cells.n_raters, NO_GROUP)
    if informative.sum() < 2 * FEWEST_RATERS:
        return nobody
    cells = cells.where(informative[cells.rater])
    rng = np.random.default_rng(0)
    held_out = (rng.permutation(cells.pair.max() + 1) % 3 == 0)[cells.pair]
    training, confirming = cells.where(~held_out), cells.where(held_out)
    directions = _directions(training, rng)
    candidates = (
        _confirmed(confirming, _refined(training, _clusters(directions[:, :count]), 0), rng)
        for count in range(2, directions.shape[1] + 1)
    )
    best = max(candidates, key=lambda groups: int(groups.max()))
    if best.max() < 2:
        return nobody
    groups = _by_size(_refined(cells, best, least_evidence=2))
    return groups if groups.max() >= 2 else nobody


def split(answers: Answers) -> Iterator[tuple[Ints, Answers]]:
    """Each group's raters, and their answers with those raters numbered from zero."""
    groups = find_groups(answers)
    for group in range(1, groups.max(initial=NO_GROUP) + 1):
        members = np.flatnonzero(groups == group)
        rows = np.flatnonzero(groups[answers.rater] == group)
        given = answers.histograms
        yield (
            members,
            Answers(
                answers.n_items,
                answers.pair[rows],
                np.searchsorted(members, answers.rater[rows]),
                answers.value[rows],
                answers.half_width[rows],
                answers.correctness[members],
                {new: given[old] for new, old in enumerate(rows.tolist()) if old in given},
            ),
        )


def _directions(cells: Cells, rng: np.random.Generator) -> Floats:
    """Raters by the leading eigenvectors of their covariance, each rater's own variance left out."""
    size = cells.n_raters
    scaled = cells.value / np.sqrt(np.bincount(cells.rater)[cells.rater])
    table, own = (
        csr_array((scaled, (cells.rater, cells.pair))),
        np.bincount(cells.rater, scaled**2, size),
    )
    table.resize((size, table.shape[1]))
    # Adding the identity keeps the eigenvectors, and spares the solver an operator of zeros.
    covariance = LinearOperator(
        (size, size), lambda v: table @ (v @ table) + (1 - own) * v, dtype=float
    )
    # One more than the groups, for the raters who reverse the scale.
    _, vectors = eigsh(covariance, MOST_GROUPS + 1, which="LA", v0=rng.normal(size=size), tol=1e-4)
    return np.asarray(vectors[:, ::-1] * (own > 0)[:, None])


def _clusters(points: Floats) -> Ints:
    """As many clusters as dimensions, by direction, seeded from the raters that stand out most."""
    rest, seeds = points, []
    for _ in range(points.shape[1]):
        farthest = rest[np.argmax((rest**2).sum(axis=1))]
        seeds.append(farthest / np.linalg.norm(farthest))
        rest = rest - np.outer(rest @ seeds[-1], seeds[-1])
    centres = np.array(seeds)
    for _ in range(_REFINEMENTS):
        nearest = np.argmax(points @ centres.T, axis=1)
        centres = np.eye(len(centres))[nearest].T @ points
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-12
    return np.asarray(nearest + 1)


def _refined(cells: Cells, groups: Ints, least_evidence: float) -> Ints:
    """Move each rater to the group whose other members they follow best, or to none."""
    for _ in range(_REFINEMENTS):
        fits, evidence = [np.full(cells.n_raters, -1.0)], [np.zeros(cells.n_raters)]
        for group in range(1, groups.max() + 1):
            view = cells.others_mean(groups[cells.rater] == group)
            correlation, count = correlations(cells.rater, cells.value, view, cells.n_raters)
            # A high correlation on a handful of pairs is worth little.
            fits.append(np.nan_to_num(correlation) * count / (count + FEWEST_ANSWERS / 2))
            evidence.append(np.nan_to_num(correlation) * np.sqrt(count))
        best = np.argmax(fits, axis=0)
        convincing = np.array(evidence)[best, np.arange(cells.n_raters)] > least_evidence
        groups = np.where(convincing, best, NO_GROUP)
    return groups


def _confirmed(cells: Cells, groups: Ints, rng: np.random.Generator) -> Ints:
    """Keep the clusters that are coherent, and unlike every larger one that is kept."""
    groups = _by_size(groups)
    covariance = _resampled_covariances(cells, groups, rng)
    coherence = np.diagonal(covariance, axis1=1, axis2=2)
    scale = np.sqrt(np.maximum(coherence, 1e-9))
    likeness = np.quantile(
        abs(covariance) / scale[:, :, None] / scale[:, None, :], CONFIDENCE, axis=0
    )
    coherent = np.quantile(coherence, 1 - CONFIDENCE, axis=0) > LEAST_COHERENCE
    kept: list[int] = []
    for group in range(1, len(coherent)):
        if coherent[group] and np.all(likeness[group, kept] < SAME_VIEW):
            kept.append(group)
    return _by_size(np.where(np.isin(groups, kept), groups, NO_GROUP))


def _resampled_covariances(cells: Cells, groups: Ints, rng: np.random.Generator) -> Floats:
    """Resamples by groups by groups: the mean product of two different raters' answers to a pair."""
    n_groups, n_pairs = groups.max() + 1, cells.pair.max() + 1
    weights = rng.dirichlet(np.ones(_BLOCKS), _RESAMPLES)

    def by_pair_and_group(values: Floats) -> Floats:
        padded = -(-n_pairs // _BLOCKS) * _BLOCKS
        sums = np.bincount(cells.pair * n_groups + groups[cells.rater], values, padded * n_groups)
        return np.asarray(sums, dtype=float).reshape(-1, _BLOCKS, n_groups)

    def products(values: Floats) -> Floats:
        sums, squares = by_pair_and_group(values), by_pair_and_group(values**2).sum(axis=0)
        blocks = np.einsum("pbg,pbh->bgh", sums, sums) - squares[:, :, None] * np.eye(n_groups)
        return np.tensordot(weights, blocks, axes=1)

    counts = products(np.ones(len(cells.value)))
    # Groups that have hardly a pair in common cannot be shown to differ, or to agree.
    enough = counts.mean(axis=0) * _BLOCKS >= _BLOCKS / 2
    return products(cells.value) / np.where(enough, counts, np.nan)


def _by_size(groups: Ints) -> Ints:
    """Numbered from the largest, without those that are too small."""
    sizes = np.bincount(groups)[1:]
    rank = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    return np.concatenate([[NO_GROUP], np.where(sizes >= FEWEST_RATERS, rank, NO_GROUP)])[groups]
