"""What `Study.ask` does beside the estimator: keeping track, and sparing a person repeats."""

from collections import Counter
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from pairgauge.arrays import Ints
from pairgauge.errors import InputError
from pairgauge.questions.base import QuestionKind

SURPLUS = 2
"""How many times the questions to have an estimator rank, since some will be struck out."""


@dataclass
class Asked:
    """The questions that a study has chosen, and the answers that it awaits, by number."""

    chosen: set[int] = field(default_factory=set)
    pending: Counter[int] = field(default_factory=Counter)
    answers: int = 0
    """How many answers have come to questions that it had chosen."""

    def add(self, questions: Ints, copies: int) -> None:
        """Await `copies` answers to each of these questions, which the study chose."""
        self.chosen.update(questions.tolist())
        self.pending.update(questions.tolist() * copies)

    def receive(self, questions: Ints) -> None:
        """Count one answer to each of these."""
        numbers = questions.tolist()
        self.answers += sum(map(self.chosen.__contains__, numbers))
        for question in filter(self.pending.__contains__, numbers):
            self.pending[question] -= 1
            if not self.pending[question]:
                del self.pending[question]

    def still_out(self) -> Ints:
        """A question once for each answer that it awaits, in order."""
        return np.sort(np.fromiter(self.pending.elements(), np.int64))

    def ever_chosen(self) -> Ints:
        """Each chosen question once, in order."""
        return np.sort(np.fromiter(self.chosen, np.int64))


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
