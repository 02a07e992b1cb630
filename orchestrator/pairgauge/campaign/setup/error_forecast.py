"""What error a budget is likely to buy, from small studies of simulated raters."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from pairgauge.arrays import Floats, pair_count, pair_items, pair_numbers
from pairgauge.questions import kind_type
from pairgauge.questions.chances import implied_distances, simulated_choices
from pairgauge.questions.choice import ChoiceKind
from pairgauge.settings import Population
from pairgauge.study import Study

MOST_ITEMS = 36
MOST_ANSWERS_PER_ITEM = 60
PAGE = 20
RATER_OFFSET = 0.08
# A choice bears on two pairs but gives only the sign of a noisy difference, which is often plain.
RATINGS_PER_CHOICE = 0.3
# One campaign's error strays about this far from the average of campaigns like it.
MARGIN = 1.15


@dataclass(frozen=True)
class ErrorRange:
    """A range for the root mean squared error of all distances, on [0, 1]."""

    low: float
    high: float
    floor: float
    """The part of `low` that is the luck of who comes, which more answers would not remove."""
    assumptions: str


@dataclass(frozen=True)
class _Crowd:
    dimensions: int
    noise: float
    """The standard deviation of an answer."""
    residual: float
    """The standard deviation of the part of a distance that no other pair reveals."""

    def distances(self, n_items: int, rng: np.random.Generator) -> Floats:
        points = rng.normal(size=(n_items, self.dimensions)) / np.sqrt(self.dimensions)
        first, second = pair_items(n_items, np.arange(pair_count(n_items)))
        apart = np.linalg.norm(points[first] - points[second], axis=1)
        return np.asarray(rng.normal(1 - np.exp(-(apart**1.5) / 1.4), self.residual)).clip(0, 1)

    def residual_variance(self, n_items: int, answers: float) -> float:
        """What is left of the residuals after an even share of the answers for each pair."""
        return 1 / (self.residual**-2 + answers / pair_count(n_items) / self.noise**2)


CROWDS = (
    _Crowd(dimensions=2, noise=0.12, residual=0.025),
    _Crowd(dimensions=6, noise=0.25, residual=0.07),
)


def likely_error(
    n_items: int,
    answers: int,
    estimator: str,
    seed: int,
    population: Population = "crowd",
    raters: int | None = None,
    kind: str = "rating",
    **options: Any,
) -> ErrorRange:
    """Takes a few seconds at any size, because large studies are simulated in miniature.

    `options` are the estimator's.
    """
    few_items = min(n_items, MOST_ITEMS)
    per_item = answers / n_items
    few_answers = round(few_items * min(per_item, MOST_ANSWERS_PER_ITEM))
    raters = raters or answers // PAGE + 1
    new_study = partial(
        Study, high="different", kind=kind, estimator=estimator, seed=seed, population=population
    )
    few_raters = min(raters, -(-few_answers // PAGE) or 1)
    errors, floors = [], []
    worth = 1 if kind_type(kind).rated else RATINGS_PER_CHOICE
    for crowd in CROWDS:
        study = new_study(range(few_items), tolerate_conflicts=True, **options)
        simulated, luck = _simulate(study, crowd, few_answers, few_raters, seed)
        floors.append(luck * few_raters / raters)
        # The error in positions falls with answers per item; residuals, with answers per pair.
        shared = max(0, simulated - crowd.residual_variance(few_items, worth * few_answers))
        shared /= max(1, per_item / MOST_ANSWERS_PER_ITEM)
        residual = crowd.residual_variance(n_items, worth * answers)
        errors.append(float(np.sqrt(shared + residual + floors[-1])))

    easy, hard = CROWDS
    assumptions = (
        f"It assumes sincere raters, from careful ones (noise {easy.noise}) on items with "
        f"{easy.dimensions} traits to noisy ones ({hard.noise}) on items with {hard.dimensions}."
    )
    if (few_items, few_answers) != (n_items, answers):
        assumptions += (
            f" It is scaled from a simulation of {few_items} items and {few_answers:,} answers."
        )
    floor = min(floors) ** 0.5 / MARGIN
    return ErrorRange(min(errors) / MARGIN, max(errors) * MARGIN, floor, assumptions)


def _simulate(
    study: Study, crowd: _Crowd, answers: int, n_raters: int, seed: int
) -> tuple[float, float]:
    """The mean squared error for these raters' own mean, and the model's variance for who came."""
    rng, n_items, kind = np.random.default_rng(seed), len(study.item_ids), study.kind
    truth = crowd.distances(n_items, rng)
    offsets = rng.normal(0, RATER_OFFSET, n_raters)
    offsets -= offsets.mean()
    for numbers in np.array_split(np.arange(answers), 2):
        keys = np.array(study.ask(len(numbers)), dtype=np.int64).reshape(-1, kind.size)
        raters = numbers // PAGE % n_raters
        if isinstance(kind, ChoiceKind):
            told = simulated_choices(kind, squareform(truth), crowd.noise, keys, rng).T
            study.tell(zip(raters, *told, strict=True))
        else:
            views = truth[pair_numbers(n_items, *keys.T)] + offsets[raters]
            ratings = rng.normal(views, crowd.noise).clip(0, 1)
            study.tell(zip(raters, *keys.T, ratings, strict=True))
    if isinstance(kind, ChoiceKind):
        truth = implied_distances(kind, squareform(truth), crowd.noise, np.arange(len(truth)))
    estimate = study.estimate()
    return float(np.mean((estimate.fit.mean - truth) ** 2)), estimate.crowd_variance()
