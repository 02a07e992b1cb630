"""Simulated raters who choose by noisy distances, and the chances that are their truth."""

import numpy as np
from scipy.special import ndtr, roots_hermitenorm

from pairgauge.arrays import Floats, Ints, pair_items
from pairgauge.questions.choice import ChoiceKind

_NODES = 12
_LEAST_NOISE = 1e-12


def simulated_choices(
    kind: ChoiceKind, square: Floats, noise: float, keys: Ints, rng: np.random.Generator
) -> Ints:
    """An answer to each question, from raters like those of `implied_distances`."""
    options = keys[:, np.array(kind.options)]
    seen = rng.normal(square[*(options[..., at] for at in kind.closest)], max(noise, _LEAST_NOISE))
    return np.asarray(options[np.arange(len(keys)), seen.argmin(axis=1)])


def implied_distances(kind: ChoiceKind, square: Floats, noise: float, pairs: Ints) -> Floats:
    """For each pair, the chance that beside a random third item it is not called the closest.

    Raters see each distance of `square` with fresh Gaussian `noise`. A pair that needs a gap in
    `square` gets NaN.
    """
    first, second = (at[:, None] for at in pair_items(len(square), pairs))
    third = np.arange(len(square) - 2)
    third = third + (third >= first)
    third += third >= second
    nodes, weights = roots_hermitenorm(_NODES)
    wins = np.zeros(len(pairs))
    for one, other in ((first, second), (second, first)):
        row = [third] * kind.size
        row[kind.closest[0]], row[kind.closest[1]] = one, other
        own, *rivals = (square[*(row[order[at]] for at in kind.closest)] for order in kind.options)
        leads = (np.array(rivals) - own) / max(noise, _LEAST_NOISE)
        for node, weight in zip(nodes, weights / weights.sum(), strict=True):
            wins += weight * ndtr(leads - node).prod(axis=0).mean(axis=1)
    return 1 - wins / 2
