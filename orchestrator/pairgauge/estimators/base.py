"""What an estimator offers to a study."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

import numpy as np
from pydantic import ValidationError, create_model

from pairgauge.answers import Answers
from pairgauge.arrays import NamedArrays
from pairgauge.errors import InputError, suggestion
from pairgauge.estimators.histogram.options import HistogramOptions
from pairgauge.estimators.options import EstimatorOptions
from pairgauge.fit import Fit
from pairgauge.settings import Settings


class Estimator(ABC):
    """Construction refuses, with an InputError, settings or sizes that it cannot serve."""

    Options: ClassVar[type[EstimatorOptions]] = EstimatorOptions
    kinds: ClassVar[tuple[str, ...]] = ("rating", "same")
    """The kinds of question that it serves."""

    def __init__(self, settings: Settings, options: Mapping[str, Any]) -> None:
        self.settings = settings
        accepted = self.accepted_options()
        try:
            self.options: Any = accepted.model_validate(options)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            name = str(error["loc"][0])
            if error["type"] == "extra_forbidden":
                hint = suggestion(name, accepted.model_fields)
                raise InputError(f"There is no option {name!r}.{hint}") from None
            raise InputError(f"{name} is {error['input']!r}. {error['msg']}.") from None

    @classmethod
    @cache
    def accepted_options(cls) -> type[EstimatorOptions]:
        """Its own, and the histogram options, which shape pdfs.csv whatever the estimator."""
        if issubclass(HistogramOptions, cls.Options):
            return HistogramOptions
        return create_model("Options", __base__=(cls.Options, HistogramOptions))

    @abstractmethod
    def fit(self, answers: Answers, previous: Fit | None, rng: np.random.Generator) -> Fit:
        """`previous`, if any, is this estimator's fit to the first part of `answers`."""

    def restore(self, answers: Answers, state: NamedArrays, rng: np.random.Generator) -> Fit:
        """The fit that had `state`. `rng` starts where it started for that fit."""
        return self.fit(answers, None, rng)
