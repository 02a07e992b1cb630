"""The probability of a match, given text similarity and answers. It is fitted to the answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from pairgauge.arrays import Floats, Singles
from pairgauge.estimators.entities.evidence import Evidence
from pairgauge.estimators.entities.similarity import NO_TEXT

# Priors: similar texts tend to match, and one answer in ten is wrong.
_PRIOR_MEAN = np.array([0.0, 2.0, 1.0])
_PRIOR_SD = 2.0
_PRIOR_RIGHT, _PRIOR_WRONG = 9, 1
_MIN_ANSWER_WEIGHT = 0.4
_LOG_OFFSET = 0.02


@dataclass(frozen=True)
class MatchModel:
    """A beta calibration of text similarity, and one error rate for all raters."""

    coefficients: Floats
    """Of 1, log(similarity) and -log(1 - similarity), in the log odds of a match."""
    answer_weight: float
    """The log odds that an answer is right."""
    n_clusters: int

    @classmethod
    def prior(cls, n_clusters: int) -> "MatchModel":
        return cls(_PRIOR_MEAN, math.log(_PRIOR_RIGHT / _PRIOR_WRONG), n_clusters)

    @classmethod
    def fit(cls, parts: Sequence[Evidence], n_clusters: int) -> "MatchModel":
        """The MAP estimate, with true matches as latent variables. No answer may appear twice."""
        similarity = np.concatenate([part.similarity for part in parts])
        same = np.concatenate([part.same for part in parts])
        different = np.concatenate([part.different for part in parts])
        features = np.array([np.ones(len(same)), *_log_features(similarity)]) * (
            similarity != NO_TEXT
        )

        def negative_log_posterior(values: Floats) -> tuple[float, Floats]:
            model = cls(values[:3], values[3], n_clusters)
            prior, weight = model.text_log_odds(similarity), model.answer_weight
            posterior = prior + weight * (same - different)
            answers = same.sum() + different.sum() + _PRIOR_RIGHT + _PRIOR_WRONG
            z = (model.coefficients - _PRIOR_MEAN) / _PRIOR_SD
            log_likelihood = (
                (log_expit(-prior) - log_expit(-posterior)).sum()
                + answers * log_expit(weight)
                - weight * (same.sum() + _PRIOR_WRONG)
            )
            match = expit(posterior)
            wrong = match @ different + (1 - match) @ same + _PRIOR_WRONG
            by_coefficient = features @ (expit(prior) - match) + z / _PRIOR_SD
            gradient = np.append(by_coefficient, wrong - answers * expit(-weight))
            return float(z @ z / 2 - log_likelihood), gradient

        initial = cls.prior(n_clusters)
        start = np.append(initial.coefficients, initial.answer_weight)
        bounds = [(None, None), (0, None), (0, None), (_MIN_ANSWER_WEIGHT, None)]
        best = minimize(negative_log_posterior, start, jac=True, bounds=bounds, method="L-BFGS-B").x
        return cls(best[:3], float(best[3]), n_clusters)

    @property
    def error_rate(self) -> float:
        return float(expit(-self.answer_weight))

    def text_log_odds(self, similarity: Floats | Singles) -> Floats:
        """The log odds of a match before any answer. Without text, they are 1 to `n_clusters`."""
        intercept, low_slope, high_slope = self.coefficients.tolist()
        low, high = _log_features(similarity)
        odds = intercept + low_slope * low + high_slope * high
        return np.where(similarity == NO_TEXT, -math.log(self.n_clusters), odds)

    def log_odds(self, evidence: Evidence) -> Floats:
        return self.text_log_odds(evidence.similarity) + self.answer_weight * evidence.margin


def _log_features(similarity: Floats | Singles) -> tuple[Floats, Floats]:
    bounded: Floats = np.clip(similarity, 0, 1)
    return np.log(bounded + _LOG_OFFSET), -np.log(1 + _LOG_OFFSET - bounded)
