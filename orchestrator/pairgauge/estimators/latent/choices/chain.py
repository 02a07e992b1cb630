"""A chain over choices."""

import numpy as np

from pairgauge.arrays import Bools, Ints
from pairgauge.estimators.latent import density, gradient, kinds
from pairgauge.estimators.latent.chain import Chain
from pairgauge.estimators.latent.choices.draws import ChoiceDraws, record
from pairgauge.estimators.latent.prior import CLUSTERS, DIMENSIONS, QUIRK, TASTE
from pairgauge.estimators.latent.simd import f32
from pairgauge.estimators.latent.workspace import Choices, Model
from pairgauge.settings import Population

# A rater plainly agrees or disagrees with the others at this many standard errors.
PLAIN_SCORE = 2.5
# One who plainly agrees less than is usual, and under this share of it, may well be guessing.
GUESSING = 0.3
# The plain score for the best of all the dimensions, and the size of the tastes that it suggests.
OWN_VIEW_SCORE, OWN_TASTE = 3.0, 2.5


class ChoiceChain(Chain):
    """Positions on a screen are shuffled, so a rater who never varies is a random one."""

    def update_kinds(self, judged: Bools) -> None:
        seen, model = self.problem.seen, self.model
        separation = model.geometry.separation.reshape(seen.options, -1)
        rater = seen.rater[: len(seen)]
        precision = np.exp(model.values.rater_log_slopes)[rater]
        evidence = np.full((len(kinds.FLAGS), seen.n_raters), -np.inf)
        evidence[kinds.RANDOM] = -np.log(seen.options) * self.problem.per_rater
        for kind in (kinds.SINCERE, kinds.REVERSED):
            signed = kinds.DIRECTIONS[kind] * precision
            chances = density.chances(separation, signed, model.choices.raters[rater, 1])
            evidence[kind] = seen.per_rater(np.log(chances[0]))
        self.set_kinds(kinds.draw_kinds(evidence, self.kind, judged, self._rng))

    def correct_kinds(self, judged: Bools) -> None:
        seen = self.problem.seen
        separation = self._common_separation().reshape(seen.options, -1)
        lead = separation.mean(axis=0) - separation[0]
        score = seen.per_rater(lead) / np.sqrt(seen.per_rater(separation.var(axis=0)) + 1e-9)
        roots = np.sqrt(self.problem.per_rater.clip(1))
        usual = np.median((score / roots)[judged]) * roots if judged.any() else score
        # Low precision can stand in for guessing, and the chain is slow to leave it.
        guesses = (score < GUESSING * usual) & (score < usual - PLAIN_SCORE)
        cases = [score < -PLAIN_SCORE, guesses, score > PLAIN_SCORE]
        plain = np.select(cases, [kinds.REVERSED, kinds.RANDOM, kinds.SINCERE], self.kind)
        self._settle(plain, judged)
        self._hear_own_views()

    def _hear_own_views(self) -> None:
        """Makes sincere a random rater who plainly chooses by some dimensions, with such tastes.

        The tastes of a random rater are drawn from the prior, and would never find those.
        """
        seen, points, position = self.problem.seen, self.model.layout.points, self._position
        doubted = np.flatnonzero(self.kind[seen.rater[: len(seen)]] == kinds.RANDOM)
        first, second = (
            ends.reshape(seen.options, -1)[:, doubted] for ends in (seen.first, seen.second)
        )
        gaps = np.abs(points[first] - points[second])
        lead, variance = np.zeros((2, seen.n_raters, DIMENSIONS))
        np.add.at(lead, seen.rater[doubted], gaps.mean(axis=0) - gaps[0])
        np.add.at(variance, seen.rater[doubted], gaps.var(axis=0))
        score = lead / np.sqrt(variance + 1e-9)
        heard = score.max(axis=1) > OWN_VIEW_SCORE
        self._settle(np.where(heard, kinds.SINCERE, self.kind), heard)
        if heard.any():
            quirk, taste = self.model.scaling.factors[[QUIRK, TASTE]]
            position.rater_log_quirks[heard] = np.log(OWN_TASTE / taste) / quirk
            share = score[heard] / score[heard].max(axis=1, keepdims=True)
            position.tastes[heard] = np.where(share > 0.7, 0.5, -1)
            gradient.evaluate(self.model, self.motion.position, self.motion.gradient)

    def set_kinds(self, kind: Ints) -> None:
        self.kind = kind
        self.model.choices.direction[:] = kinds.DIRECTIONS[kind]

    def record(self, population: Population) -> ChoiceDraws:
        share = kinds.shares(self.problem.per_rater, self.kind, population)
        return record(self.model, share, population, self._rng)

    def _with_likelihood(self, model: Model) -> Model:
        seen = self.problem.seen
        choices = Choices(
            direction=np.ones(seen.n_raters, f32),
            raters=np.zeros((seen.n_raters, 2), f32),
            chances=np.zeros((seen.options, len(seen)), f32),
            batch=np.zeros((6, max(len(seen), CLUSTERS)), f32),
        )
        return model._replace(choices=choices)
