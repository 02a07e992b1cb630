"""Testers: a few ordinary pairs that many raters get, to compare each rater with the rest."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints, Pair, pair_numbers
from pairgauge.raters.by_rater import means
from pairgauge.raters.correctness import agrees
from pairgauge.raters.labelers import Schedule
from pairgauge.raters.voting import leave_one_out_medians, vote_weights
from pairgauge.settings import Voting

# Every ordinary answer is compared with the estimate as well, so few testers are needed.
SCHEDULE = Schedule(testers_per_log=0.5, tests_per_log=2)
MAX_PAGE_SHARE = 0.2
MIN_VOTERS = 3


class Exploration:
    """Chooses the testers, and puts them on pages for as long as the schedule says to explore."""

    def __init__(self, tasks: int = 0, offered: Iterable[Sequence[int]] = ()) -> None:
        self.tasks = tasks
        self.offered = {(a, b): times for a, b, times in offered}

    def fill(self, page: Sequence[Pair], seen: Container[Pair] = (), places: int = 1) -> list[Pair]:
        """The page, with testers that its rater has not `seen` in place of its last pairs."""
        self.tasks += places
        offered, room = self.offered, int(len(page) * MAX_PAGE_SHARE)
        for pair in page[:room]:
            if len(offered) < SCHEDULE.testers(self.tasks):
                offered.setdefault(pair, 0)
        due = [p for p in offered if offered[p] < SCHEDULE.tests(self.tasks) and p not in seen]
        chosen = sorted(due, key=offered.__getitem__)[:room]
        offered |= {pair: offered[pair] + places for pair in chosen}
        rest = Counter(page) - Counter(chosen)
        return [*list(rest.elements())[: len(page) - len(chosen)], *chosen]

    def pairs(self, n_items: int) -> Ints:
        first, second = np.array(list(self.offered), dtype=np.int64).reshape(-1, 2).T
        return pair_numbers(n_items, first, second)


def tester_results(answers: Answers, testers: Ints, accuracy: Floats, voting: Voting) -> Ints:
    """For each rater, the testers on which they agreed with the others' vote, and those judged."""
    weights = vote_weights(accuracy, voting)
    results = np.zeros((2, answers.n_raters), dtype=np.int64)
    for tester in testers:
        asked = answers.pair == tester
        raters, rater = np.unique(answers.rater[asked], return_inverse=True)
        if len(raters) >= MIN_VOTERS:
            values = means(rater, answers.value[asked], len(raters))
            results[0, raters] += agrees(values, leave_one_out_medians(values, weights[raters]))
            results[1, raters] += 1
    return results
