"""Questions for when no pair is known to be worth more than another."""

import numpy as np

from pairgauge.arrays import Ints, pair_numbers, times_among


def spread_evenly(n_items: int, count: int, asked: Ints, rng: np.random.Generator) -> Ints:
    """The least asked pairs, in an order that gives every item the same share as it goes.

    `asked` lists a pair once for each answer that it has or expects.
    """
    asked = np.sort(asked)
    rounds = []
    fresh = 0
    # The rounds of a round-robin tournament, in random order; an odd item out gets a bye.
    seats = rng.permutation(n_items + n_items % 2)
    circle, reach = len(seats) - 1, np.arange(len(seats) // 2)
    for turn in rng.permutation(circle):
        left, right = seats[(turn + reach) % circle], seats[(turn - reach) % circle]
        right[0] = seats[-1]
        playing = np.maximum(left, right) < n_items
        rounds.append(pair_numbers(n_items, left[playing], right[playing]))
        fresh += int(np.count_nonzero(times_among(asked, rounds[-1]) == 0))
        if fresh >= count:
            break
    pairs = np.concatenate(rounds)
    return np.resize(pairs[np.argsort(times_among(asked, pairs), kind="stable")], count)
