"""What `Study.ask` does beside the estimator: checking counts, and sparing a person repeats."""

from numbers import Real
from typing import Any

import numpy as np

from pairgauge.arrays import Ints
from pairgauge.errors import InputError
from pairgauge.questions.base import QuestionKind

SURPLUS = 2
"""How many times the questions to have an estimator rank, since some will be struck out."""


def whole(name: str, number: Any) -> int:
    if not (isinstance(number, Real) and float(number).is_integer()):
        raise InputError(f"{name} is {number!r}; give a whole number.")
    return int(float(number))


def unrepeated(
    kind: QuestionKind,
    n_items: int,
    ranked: Ints,
    count: int,
    answered: Ints,
    pending: Ints,
    rng: np.random.Generator,
) -> Ints:
    """The first `count` of `ranked` that are new to the person, topped up with random ones.

    A `pending` question may be out with this very person, so it comes after all that are not.
    """
    distinct = ranked[np.sort(np.unique(ranked, return_index=True)[1])]
    new = distinct[~np.isin(distinct, np.append(answered, pending))][:count]
    if len(new) == count:
        return new
    asked = np.append(np.append(answered, new).repeat(2), np.unique(pending))
    return np.append(new, kind.least_asked(n_items, count - len(new), asked, rng))
