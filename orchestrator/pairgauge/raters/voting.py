"""Simple and weighted majority votes, their accuracy, and the best set of voters."""

from collections.abc import Iterator

import numpy as np

from pairgauge.arrays import Floats, Ints
from pairgauge.settings import Voting

# Estimated accuracies are capped at this, so that no voter has an infinite weight.
MAX_ACCURACY = 0.99
# Weights are rounded to this many steps for each unit of log-odds when outcomes are enumerated.
_STEPS = 50


def vote_weights(accuracy: Floats, voting: Voting, n_classes: int = 2) -> Floats:
    """A weighted vote counts each voter's log-odds, and nothing for one at or below chance."""
    if voting == "simple":
        return np.ones(len(accuracy))
    right = accuracy.clip(1 / n_classes, MAX_ACCURACY)
    return np.asarray(np.log((n_classes - 1) * right / (1 - right)).clip(1e-9))


def leave_one_out_medians(values: Floats, weights: Floats) -> Floats:
    """For each voter, the weighted median of the other voters' values."""
    order = np.argsort(values)
    below, place = np.cumsum(weights[order]), np.argsort(order)
    half = (below[-1] - weights) * np.array([[0.5 - 1e-12], [0.5 + 1e-12]])
    before, after = np.searchsorted(below, half), np.searchsorted(below, half + weights)
    middle = np.where(before < place, before, after).clip(max=len(values) - 1)
    return np.asarray(values[order][middle].mean(axis=0))


def vote_accuracy(accuracy: Floats, weights: Floats) -> float:
    """π(S): the probability that independent voters' majority is right on a binary question."""
    *_, error = _errors(accuracy, weights)
    return 1 - error


def best_set(accuracy: Floats, voting: Voting = "simple", costs: Floats | None = None) -> Ints:
    """The voters, best first, whose vote has the least probability of error plus `costs`.

    The best set of each size holds the most accurate voters, so a linear search finds it. That is
    exact for equal costs; with unequal ones, an order by value for money is searched as well.
    """
    costs = np.zeros(len(accuracy)) if costs is None else costs
    weights = vote_weights(accuracy, voting)
    orders = [np.argsort(-accuracy, kind="stable")]
    if np.ptp(costs) > 0:
        evidence = (2 * accuracy - 1) * vote_weights(accuracy, "weighted")
        orders.append(np.argsort(-evidence / np.maximum(costs, 1e-12), kind="stable"))
    errors = [np.fromiter(_errors(accuracy[order], weights[order]), float) for order in orders]
    losses = np.cumsum(costs[np.array(orders)], axis=1) + errors
    if voting == "simple":
        losses[:, 1::2] = np.inf  # An even set is never better than the odd one within it.
    which, last = np.unravel_index(np.argmin(losses), losses.shape)
    return orders[which][: last + 1]


def _errors(accuracy: Floats, weights: Floats) -> Iterator[float]:
    """The vote's probability of error after each voter joins. A tie is broken at random."""
    steps = 1 if np.all(weights == 1) else _STEPS
    weight_in_favour = np.ones(1)
    for right, weight in zip(accuracy, np.rint(weights * steps).astype(int), strict=True):
        before, weight_in_favour = weight_in_favour, np.zeros(len(weight_in_favour) + weight)
        weight_in_favour[: len(before)] = (1 - right) * before
        weight_in_favour[weight:] += right * before
        half, can_tie = divmod(len(weight_in_favour), 2)
        yield float(weight_in_favour[:half].sum() + can_tie * weight_in_favour[half] / 2)
