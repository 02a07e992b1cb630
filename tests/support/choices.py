"""Simulated choices by raters who each see the items as points."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from pairgauge.answer_log import AnswerLog
from pairgauge.questions import KINDS
from pairgauge.questions.chances import simulated_choices

CHOICE_KINDS = ["triplet", "odd-one-out"]


def triples(n_items, count, rng):
    return rng.random((count, n_items)).argsort(axis=1)[:, :3]


def crowd(kind, raters, each, seed=0, shown=None):
    """`raters` has each one's points and noise, which if negative reverses their choices.

    `shown` may give each one's questions.
    """
    rng, rows = np.random.default_rng(seed), []
    for at, (points, noise) in enumerate(raters):
        asked = triples(len(points), each, rng) if shown is None else shown[at]
        seen = np.sign(noise) * squareform(pdist(points))
        chosen = simulated_choices(KINDS[kind](), seen, abs(noise), asked, rng)
        rows += [(f"w{at}", *row) for row in chosen.tolist()]
    return rows


def as_answers(kind, n_items, rows):
    log = AnswerLog(range(n_items), KINDS[kind]())
    log.add(rows)
    return log.answers()
