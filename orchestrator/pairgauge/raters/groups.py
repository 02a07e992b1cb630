"""The answers of each group of raters that has a view of its own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pairgauge.aggregation.by_rater import only
from pairgauge.answers import Answers
from pairgauge.arrays import Ints
from pairgauge.estimation.groups import NO_GROUP, find_groups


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
