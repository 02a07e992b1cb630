"""A chain over ratings."""

from functools import cached_property

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.estimators.latent import kinds, prior
from pairgauge.estimators.latent.chain import Chain
from pairgauge.estimators.latent.prior import KNOTS
from pairgauge.estimators.latent.ratings.draws import RatingDraws, record
from pairgauge.estimators.latent.ratings.kinds import careless_evidence, meant_edges, plain_cases
from pairgauge.estimators.latent.ratings.likelihood import read_both_ways
from pairgauge.estimators.latent.ratings.observations import Rated
from pairgauge.estimators.latent.simd import f32
from pairgauge.estimators.latent.workspace import BATCH, Curve, Model, Ratings
from pairgauge.settings import Population


class RatingChain(Chain):
    """Its problem's answers are `Rated`."""

    @property
    def seen(self) -> Rated:
        assert isinstance(self.problem.seen, Rated)
        return self.problem.seen

    @cached_property
    def _evidence(self) -> Floats:
        return careless_evidence(self.seen)

    def update_kinds(self, judged: Bools) -> None:
        seen, evidence, position = self.seen, self._evidence, self._position
        ways = [kinds.SINCERE, kinds.REVERSED]
        offsets: Floats = np.empty_like(evidence)
        offsets[ways], evidence[ways] = read_both_ways(
            self.model, seen.lower, seen.upper, self.kind == kinds.REVERSED
        )
        offsets[[kinds.RANDOM, kinds.CONSTANT]] = offsets[kinds.SINCERE]
        offsets /= self.model.scaling.factors[prior.RATER_OFFSET]
        kind = kinds.draw_kinds(evidence - offsets**2 / 2, self.kind, judged, self._rng)
        position.rater_offsets[:] = np.choose(kind, offsets)
        if not np.array_equal(kind, self.kind):
            self.set_kinds(kind)

    def correct_kinds(self, judged: Bools) -> None:
        separation = self._common_separation()
        self._settle(plain_cases(self.seen, self._evidence, separation, self.kind), judged)

    def set_kinds(self, kind: Ints) -> None:
        self.kind, ratings = kind, self.model.ratings
        ratings.lower[:], ratings.upper[:] = meant_edges(self.seen, kind)

    def record(self, population: Population) -> RatingDraws:
        share = kinds.shares(self.problem.per_rater, self.kind, population)
        return record(self.model, self.seen.steps, share, population, self._rng)

    def _with_likelihood(self, model: Model) -> Model:
        return model._replace(curve=_curve(self.seen), ratings=_ratings(self.seen))


def _curve(seen: Rated) -> Curve:
    place = np.interp(seen.edges, KNOTS, np.arange(len(KNOTS)))
    segment = np.minimum(place.astype(np.uint32), len(KNOTS) - 2)
    return Curve._make(
        [
            *np.array([seen.base_rise, seen.stretch, seen.centring], f32),
            *(segment, (place - segment).astype(f32)),
            *np.zeros((3, len(KNOTS)), f32),
            *np.zeros((2, len(place)), f32),
        ]
    )


def _ratings(seen: Rated) -> Ratings:
    channels, d_channels = np.zeros((2, 2 * seen.n_raters, 3), f32)
    channel, batch = 2 * seen.rater + seen.alone, np.zeros((5, BATCH), f32)
    return Ratings(channel, seen.lower.copy(), seen.upper.copy(), channels, d_channels, batch)
