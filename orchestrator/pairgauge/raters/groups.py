"""Finding groups of raters who agree among themselves and not with each other.

Clusters of raters count as groups only if each shows a view of its own on questions that played
no part in forming it, which clusters of noise do not.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints
from pairgauge.raters.by_rater import Cells, correlations, only, standardise
from pairgauge.raters.choice_views import Offers, Views
from pairgauge.raters.copies import copied

NO_GROUP = 0
MOST_GROUPS = 5
FEWEST_RATERS = 3
FEWEST_ANSWERS = 8
# Two views are one if, without the raters' noise, they correlate this well in either direction.
SAME_VIEW = 0.7
# The correlation between two members below which a cluster shares no view at all.
LEAST_COHERENCE = 0.05
# For choices, the same between a member's choices and the view of the other members.
LEAST_FOLLOWING = 0.1
CONFIDENCE = 0.99
FEWEST_COMPARISONS = 40
# A pair with this many times the usual raters, as a gold pair has, would drown all the others.
MOST_CROWDING = 10
_FOLDS, _BLOCKS, _RESAMPLES, _REFINEMENTS = 5, 40, 1000, 5


def find_groups(answers: Answers) -> Ints:
    """Each rater's group, from 1 in order of size; NO_GROUP for all if there are no groups."""
    answers = only(answers, ~copied(answers))
    groups = _by_size(_of_choices(answers) if answers.are_choices else _of_ratings(answers))
    return groups if groups.max(initial=NO_GROUP) >= 2 else np.full(answers.n_raters, NO_GROUP)


def _of_ratings(answers: Answers) -> Ints:
    cells = Cells.of(answers)[0].shared()
    if len(cells.pair):
        raters = np.bincount(cells.pair)
        cells = cells.where((raters <= MOST_CROWDING * np.median(raters))[cells.pair])
    cells = replace(cells, value=standardise(cells.rater, cells.value, cells.n_raters))
    informative = np.bincount(cells.rater, cells.value != 0, cells.n_raters) >= FEWEST_ANSWERS
    nobody = np.full(cells.n_raters, NO_GROUP)
    if informative.sum() < 2 * FEWEST_RATERS:
        return nobody
    cells = cells.where(informative[cells.rater])
    rng = np.random.default_rng(0)
    directions = _directions(cells, rng)
    counts = range(2, directions.shape[1] + 1)
    candidates = (_confirmed(cells, _clusters(cells, directions[:, :n]), rng) for n in counts)
    best = max(candidates, key=lambda groups: int(groups.max()))
    return _refined(cells, best, least_evidence=2) if best.max() >= 2 else nobody


def _of_choices(answers: Answers) -> Ints:
    """Raters seldom share a question, so they are compared by their views of all the items."""
    informative = np.bincount(answers.rater, minlength=answers.n_raters) >= FEWEST_ANSWERS
    answers = only(answers, informative[answers.rater])
    questions, rng = answers.questions(), np.random.default_rng(0)
    if informative.sum() < 2 * FEWEST_RATERS or questions.max() < FEWEST_COMPARISONS:
        return np.full(answers.n_raters, NO_GROUP)
    offers, block = Offers.of(answers), (rng.permutation(questions.max() + 1) % _BLOCKS)[questions]
    whole = offers.views(np.ones(len(answers), bool)).without_terms()
    candidates = list(_view_clusters(whole))
    if all(_are_alike(whole, clusters) for clusters in candidates):
        return np.full(answers.n_raters, NO_GROUP)
    # For each candidate: blocks by clusters by clusters' views, and the answers behind each row.
    sums = [np.zeros((_BLOCKS, each.max() + 1, each.max() + 2)) for each in candidates]
    for held in (block % _FOLDS == fold for fold in range(_FOLDS)):
        views, rater = offers.views(~held), answers.rater[held]
        chosen = offers.votes / answers.options @ views.terms[offers.place[held]]
        views = views.without_terms()
        for clusters, again, total in zip(candidates, _view_clusters(views), sums, strict=True):
            again = _renamed(again, clusters)
            followed = _following(views, again, total.shape[1], chosen, rater)
            np.add.at(total, (block[held], again[rater]), np.c_[followed, np.ones(len(rater))])
    confirmed = (
        _by_size(np.where(np.isin(clusters, _distinct_views(total, rng)), clusters, NO_GROUP))
        for clusters, total in zip(candidates, sums, strict=True)
    )
    return _nearest_view(whole, max(confirmed, key=lambda groups: int(groups.max())), 2)


def _view_clusters(views: Views) -> Iterator[Ints]:
    """Two clusters, then three and so on, in the leading dimensions of the raters' views."""
    lengths = np.sqrt(views.counts.clip(1))[:, None]
    # A rater with very many answers is still one rater.
    points = views.totals / np.maximum(lengths, lengths**2 / np.median(lengths[views.counts > 0]))
    directions = np.linalg.svd(points, full_matrices=False)[0][:, :MOST_GROUPS]
    for count in range(2, directions.shape[1] + 1):
        clusters = _by_direction(directions[:, :count]) * (views.counts > 0)
        yield _by_size(_nearest_view(views, clusters, 0))


def _are_alike(views: Views, clusters: Ints) -> bool:
    """Noise only sets the clusters' views apart, so if they look alike no test need follow."""
    totals = (clusters == np.arange(1, clusters.max() + 1)[:, None]) @ views.totals
    directions = totals / (np.linalg.norm(totals, axis=1, keepdims=True) + 1e-12)
    return bool(np.all(abs(directions @ directions.T) >= SAME_VIEW))


def _following(views: Views, groups: Ints, size: int, vectors: Floats, rater: Ints) -> Floats:
    """Vectors by groups: its length along the group's view, in which its own rater has no part."""
    members = groups[:, None] == np.arange(size)
    totals, own = members.T @ views.totals, views.totals
    along = vectors @ totals.T - members[rater] * np.vecdot(vectors, own[rater])[:, None]
    squares = (totals**2).sum(axis=1) - members * (2 * own @ totals.T - (own**2).sum(1)[:, None])
    return np.asarray(along / np.sqrt(squares.clip(1e-6))[rater])


def _nearest_view(views: Views, groups: Ints, least_evidence: float) -> Ints:
    """As `_refined`. The evidence is in standard errors."""
    everyone, vectors = (
        np.arange(len(groups)),
        views.totals / np.sqrt(views.counts.clip(1))[:, None],
    )
    for _ in range(_REFINEMENTS):
        evidence = _following(views, groups, groups.max() + 1, vectors, everyone)
        evidence[:, NO_GROUP] = least_evidence
        groups = np.argmax(evidence, axis=1)
    return groups


def _distinct_views(sums: Floats, rng: np.random.Generator) -> list[int]:
    """How two clusters follow each other's views, against their own, is free of their noise.

    The products are taken within folds, since each fold has clusters of its own.
    """
    weights = rng.dirichlet(np.ones(_BLOCKS), _RESAMPLES).reshape(_RESAMPLES, -1, _FOLDS)
    by_fold = np.einsum("rbf,bfgh->rfgh", weights, sums.reshape(-1, _FOLDS, *sums.shape[1:]))
    followed, own = by_fold[..., :-1], np.diagonal(by_fold, axis1=2, axis2=3)
    crossed = np.einsum("rfgh,rfhg->rgh", followed, followed)
    likeness = np.sqrt(abs(crossed) / np.einsum("rfg,rfh->rgh", own, own).clip(1e-9))
    enough = sums[..., -1].sum(axis=0) >= FEWEST_COMPARISONS
    following = own.sum(axis=1) / np.where(enough, by_fold[..., -1].sum(axis=1), np.nan)
    return _unlike(following - LEAST_FOLLOWING, likeness)


def _directions(cells: Cells, rng: np.random.Generator) -> Floats:
    """Raters by the leading eigenvectors of their covariance, without its diagonal."""
    size = cells.n_raters
    scaled = cells.value / np.sqrt(np.bincount(cells.rater)[cells.rater])
    table = csr_array((scaled, (cells.rater, cells.pair)), shape=(size, len(cells.pair) + 1))
    own = np.bincount(cells.rater, scaled**2, size)
    # Adding the identity keeps the eigenvectors, and spares the solver an operator of zeros.
    covariance = LinearOperator(
        (size, size), lambda v: table @ (v @ table) + (1 - own) * v, dtype=float
    )
    _, vectors = eigsh(covariance, MOST_GROUPS, which="LA", v0=rng.normal(size=size), tol=1e-4)
    return np.asarray(vectors[:, ::-1] * (own > 0)[:, None])


def _clusters(cells: Cells, points: Floats) -> Ints:
    return _by_size(_refined(cells, _by_direction(points), least_evidence=0))


def _by_direction(points: Floats) -> Ints:
    """As many clusters as dimensions, by direction, seeded from the raters that stand out most."""
    rest, seeds = points, []
    for _ in range(points.shape[1]):
        farthest = rest[np.argmax((rest**2).sum(axis=1))]
        seeds.append(farthest / (np.linalg.norm(farthest) + 1e-12))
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
        groups, before = np.where(convincing, best, NO_GROUP), groups
        if np.array_equal(groups, before):
            break
    return groups


def _confirmed(cells: Cells, clusters: Ints, rng: np.random.Generator) -> Ints:
    """The clusters that are groups. Most already fail on the pairs that formed them."""
    size = int(clusters.max()) + 1
    if len(_distinct(cells, clusters[cells.rater], size, rng)) < 2:
        return np.full(cells.n_raters, NO_GROUP)
    fold = (rng.permutation(cells.pair.max() + 1) % _FOLDS)[cells.pair]
    blind = np.full(len(fold), NO_GROUP)
    for held_out in range(_FOLDS):
        rest = cells.where(fold != held_out)
        again = _clusters(rest, _directions(rest, rng)[:, : size - 1])
        blind = np.where(fold == held_out, _renamed(again, clusters)[cells.rater], blind)
    return _by_size(
        np.where(np.isin(clusters, _distinct(cells, blind, size, rng)), clusters, NO_GROUP)
    )


def _renamed(again: Ints, clusters: Ints) -> Ints:
    """With the numbers of the `clusters` that they overlap most, or none if they are left over."""
    overlap = np.zeros((again.max() + 1, clusters.max() + 1))
    np.add.at(overlap, (again, clusters), 1)
    old, new = linear_sum_assignment(overlap[1:, 1:], maximize=True)
    names = np.full(len(overlap), NO_GROUP)
    names[old + 1] = new + 1
    return np.asarray(names[again])


def _distinct(cells: Cells, cluster: Ints, size: int, rng: np.random.Generator) -> list[int]:
    """`cluster` has that of each cell."""
    covariance = _resampled_covariances(cells, cluster, size, rng)
    coherence = np.diagonal(covariance, axis1=1, axis2=2)
    scale = np.sqrt(np.maximum(coherence, 1e-9))
    likeness = abs(covariance) / scale[:, :, None] / scale[:, None, :]
    return _unlike(coherence - LEAST_COHERENCE, likeness)


def _unlike(spare_coherence: Floats, likeness: Floats) -> list[int]:
    """From resamples, the clusters that are coherent and unlike every earlier such one."""
    coherent = np.quantile(spare_coherence, 1 - CONFIDENCE, axis=0) > 0
    likeness = np.quantile(likeness, CONFIDENCE, axis=0)
    kept: list[int] = []
    for candidate in range(1, len(coherent)):
        if coherent[candidate] and np.all(likeness[candidate, kept] < SAME_VIEW):
            kept.append(candidate)
    return kept


def _resampled_covariances(
    cells: Cells, cluster: Ints, size: int, rng: np.random.Generator
) -> Floats:
    """Resamples by clusters by clusters: the mean product of two raters' answers to one pair."""
    weights = rng.dirichlet(np.ones(_BLOCKS), _RESAMPLES)
    padded = (cells.pair.max() // _BLOCKS + 1) * _BLOCKS

    def sums(values: Floats) -> Floats:
        by_pair = np.bincount(cells.pair * size + cluster, values, padded * size)
        return np.asarray(by_pair, dtype=float).reshape(-1, _BLOCKS, size)

    def products(values: Floats) -> Floats:
        by_pair, own = sums(values), sums(values**2).sum(axis=0)
        blocks = np.einsum("pbg,pbh->bgh", by_pair, by_pair) - own[:, :, None] * np.eye(size)
        return np.tensordot(weights, blocks, axes=1)

    counts = products(np.ones(len(cells.value)))
    # Clusters that have hardly a pair in common cannot be shown to differ, or to agree.
    enough = counts.mean(axis=0) * _BLOCKS >= FEWEST_COMPARISONS
    return products(cells.value) / np.where(enough, counts, np.nan)


def _by_size(groups: Ints) -> Ints:
    """Numbered from the largest, without those that are too small."""
    sizes = np.bincount(groups)[1:]
    rank = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    return np.concatenate([[NO_GROUP], np.where(sizes >= FEWEST_RATERS, rank, NO_GROUP)])[groups]


def split(answers: Answers) -> Iterator[tuple[Ints, Answers]]:
    """Each group's raters, and their answers with those raters numbered from zero."""
    groups = find_groups(answers)
    for group in range(1, groups.max(initial=NO_GROUP) + 1):
        members, theirs = (
            np.flatnonzero(groups == group),
            only(answers, groups[answers.rater] == group),
        )
        rater = np.searchsorted(members, theirs.rater)
        yield members, replace(theirs, rater=rater, correctness=answers.correctness[members])
