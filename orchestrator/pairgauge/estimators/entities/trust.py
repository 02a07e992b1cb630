"""How far the text and the raters can be trusted, learnt from the answers themselves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from pairgauge.arrays import Floats, Singles
from pairgauge.estimators.entities.evidence import Evidence
from pairgauge.estimators.entities.similarity import NO_TEXT

# Before any answer: alike texts tend to match, and raters seem to have erred once in ten answers.
_PRIOR_CURVE = np.array([0.0, 2.0, 1.0])
_PRIOR_CURVE_SD = 2.0
_PRIOR_RIGHT, _PRIOR_WRONG = 9, 1
_LEAST_ANSWER_WEIGHT = 0.4
_MARGIN = 0.02


@dataclass(frozen=True)
class Trust:
    curve: Floats
    """The log odds of a match are `curve` times (1, log similarity, -log(1 - similarity))."""
    answer_weight: float
    """The log odds that an answer is right."""
    n_clusters: int

    @classmethod
    def at_first(cls, n_clusters: int) -> "Trust":
        return cls(_PRIOR_CURVE, math.log(_PRIOR_RIGHT / _PRIOR_WRONG), n_clusters)

    @classmethod
    def learn(cls, parts: Sequence[Evidence], n_clusters: int) -> "Trust":
        """The likeliest values, from boundaries of unknown truth that share no answers."""
        similarity = np.concatenate([part.similarity for part in parts])
        same = np.concatenate([part.same for part in parts])
        different = np.concatenate([part.different for part in parts])
        features = np.array([np.ones(len(same)), *_logs(similarity)]) * (similarity != NO_TEXT)

        def surprise(values: Floats) -> tuple[float, Floats]:
            trust = cls(values[:3], values[3], n_clusters)
            prior, weight = trust.by_text(similarity), trust.answer_weight
            posterior = prior + weight * (same - different)
            answers = same.sum() + different.sum() + _PRIOR_RIGHT + _PRIOR_WRONG
            drift = (trust.curve - _PRIOR_CURVE) / _PRIOR_CURVE_SD
            log_likelihood = (
                (log_expit(-prior) - log_expit(-posterior)).sum()
                + answers * log_expit(weight)
                - weight * (same.sum() + _PRIOR_WRONG)
            )
            match = expit(posterior)
            wrong = match @ different + (1 - match) @ same + _PRIOR_WRONG
            by_curve = features @ (expit(prior) - match) + drift / _PRIOR_CURVE_SD
            gradient = np.append(by_curve, wrong - answers * expit(-weight))
            return float(drift @ drift / 2 - log_likelihood), gradient

        first = cls.at_first(n_clusters)
        start = np.append(first.curve, first.answer_weight)
        bounds = [(None, None), (0, None), (0, None), (_LEAST_ANSWER_WEIGHT, None)]
        best = minimize(surprise, start, jac=True, bounds=bounds, method="L-BFGS-B").x
        return cls(best[:3], float(best[3]), n_clusters)

    @property
    def error_rate(self) -> float:
        return float(expit(-self.answer_weight))

    def by_text(self, similarity: Floats | Singles) -> Floats:
        """The log odds of a match before any answer. With no text, all clusters are as likely."""
        level, low_slope, high_slope = self.curve.tolist()
        low, high = _logs(similarity)
        odds = level + low_slope * low + high_slope * high
        return np.where(similarity == NO_TEXT, -math.log(self.n_clusters), odds)

    def log_odds(self, evidence: Evidence) -> Floats:
        return self.by_text(evidence.similarity) + self.answer_weight * evidence.lead


def _logs(similarity: Floats | Singles) -> tuple[Floats, Floats]:
    bounded: Floats = np.clip(similarity, 0, 1)
    return np.log(bounded + _MARGIN), -np.log(1 + _MARGIN - bounded)
