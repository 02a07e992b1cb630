"""Simulated choices by raters who each see the items as points."""

import numpy as np

from pairgauge.answer_log import AnswerLog
from pairgauge.questions import KINDS

CHOICE_KINDS = ["triplet", "odd-one-out"]


def triples(n_items, count, rng):
    return rng.random((count, n_items)).argsort(axis=1)[:, :3]


def choose(kind, points, shown, rng, noise=0.3):
    """Rows as `tell` takes them, without the worker. Negative noise picks the least alike."""
    options = shown[:, np.array(KINDS[kind].options)]
    first, second = (points[options[..., at]] for at in KINDS[kind].closest)
    seen = np.linalg.norm(first - second, axis=-1) / noise + rng.normal(size=options.shape[:2])
    return options[np.arange(len(shown)), seen.argmin(axis=1)].tolist()


def crowd(kind, raters, each, seed=0, shown=None):
    """`raters` has each one's points and noise. `shown` may give each one's questions."""
    rng, rows = np.random.default_rng(seed), []
    for at, (points, noise) in enumerate(raters):
        asked = triples(len(points), each, rng) if shown is None else shown[at]
        rows += [(f"w{at}", *row) for row in choose(kind, points, asked, rng, noise)]
    return rows


def as_answers(kind, n_items, rows):
    log = AnswerLog(range(n_items), KINDS[kind]())
    log.add(rows)
    return log.answers()
