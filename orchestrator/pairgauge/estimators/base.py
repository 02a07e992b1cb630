"""What an estimator offers to a study."""

from abc import ABC, abstractmethod

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import NamedArrays
from pairgauge.fit import Fit
from pairgauge.settings import Settings


class Estimator(ABC):
    """Construction refuses, with an InputError, settings or sizes that the method cannot serve."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        """`previous`, if any, is this method's fit to the first part of `answers`."""

    def restore(self, answers: Answers, state: NamedArrays, rng: np.random.Generator) -> Fit:
        """The fit that had `state`. `rng` starts where it started for that fit."""
        return self.fit(answers, None, rng)
