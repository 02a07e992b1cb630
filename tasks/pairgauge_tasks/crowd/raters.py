"""How simulated raters behave. Every choice follows from the seed and the task alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from random import Random
from typing import Literal

from pairgauge.campaign.config.crowd import Crowd
from pairgauge.campaign.platform import Reply
from pairgauge.scale import Range, Scale
from pairgauge_tasks.crowd.beliefs import Beliefs, made_up_difference, made_up_distance
from pairgauge_tasks.page.hit import Shown

Manner = Literal["honest", "random", "constant", "reversed"]
SPAM: tuple[Manner, ...] = ("random", "constant", "reversed")
USUAL_RATERS = 30
USUAL_NOISE = 0.05
MOST_NEWCOMERS = 1000


@dataclass(frozen=True)
class SimulatedRaters:
    """Raters are numbered from 0."""

    settings: Crowd
    beliefs: Beliefs
    scale: Scale
    """The scale of the recording."""
    same_or_different: bool
    seed: int

    def arrivals(self, rng: Random) -> Iterator[int]:
        """Everyone, in the order in which they come across one task."""
        regulars, newcomers = self.settings.raters, 0
        if regulars is None:
            regulars, newcomers = self.beliefs.recorded_raters or USUAL_RATERS, MOST_NEWCOMERS
        first = rng.randrange(regulars) if regulars else 0
        return chain(range(first, regulars), range(first), range(regulars, regulars + newcomers))

    def manner(self, rater: int) -> Manner:
        """Spammers are spread evenly, so that even a small crowd has its share of them."""
        before, after = (math.floor(n * self.settings.spam + 0.5) for n in (rater, rater + 1))
        return SPAM[before % len(SPAM)] if after > before else "honest"

    def seconds_needed(self, rng: Random) -> float:
        return self.settings.delay_seconds * rng.uniform(0.5, 1.5)

    def gives_up(self, rng: Random) -> bool:
        return rng.random() < self.settings.abandonment

    def answer(self, rater: int, page: Shown, rng: Random) -> list[Reply | tuple[int, int]]:
        """A reply for each pair, or the pair itself where the rater has no opinion."""
        traits = Random(f"{self.seed} rater {rater}")
        offset, favourite = traits.gauss(0, self.settings.bias), traits.random()
        manner = self.manner(rater)
        answers: list[Reply | tuple[int, int]] = []
        for a, b in page.pairs:
            rating: float | Range | None
            if manner in ("random", "constant"):
                rating = self._given(rng.random() if manner == "random" else favourite, page.scale)
            else:
                ids = page.item_ids[a], page.item_ids[b]
                rating = self._opinion(rater, ids, page.scale, offset, manner == "reversed", rng)
            answers.append((a, b) if rating is None else Reply(a, b, rating))
        return answers

    def _opinion(
        self,
        rater: int,
        ids: tuple[str, str],
        scale: Scale,
        offset: float,
        reverse: bool,
        rng: Random,
    ) -> float | Range | None:
        recorded, noise = self.beliefs.recorded(rater, *ids, rng), self.settings.noise
        if self.same_or_different:
            reverse ^= rng.random() < self.settings.wrong
        if recorded is not None and scale == self.scale and not (noise or offset or reverse):
            return recorded  # Untouched by any arithmetic.
        if recorded is None:
            distance, noise = self._distance(*ids), USUAL_NOISE if noise is None else noise
        else:
            share = (self.scale.centre(recorded) - self.scale.min) / (
                self.scale.max - self.scale.min
            )
            distance = share if self.scale.high == "different" else 1 - share
        if distance is None:
            return None
        distance += offset + rng.gauss(0, noise or 0)
        return self._given(1 - distance if reverse else distance, scale)

    def _distance(self, a: str, b: str) -> float | None:
        if not self.beliefs.is_made_up:
            return self.beliefs.true_distance(a, b)
        if self.same_or_different:
            return made_up_difference(self.seed, len(self.beliefs.item_ids), a, b)
        return made_up_distance(self.seed, a, b)

    def _given(self, distance: float, scale: Scale) -> float:
        """The rating that stands for a distance."""
        if self.same_or_different:
            distance = float(distance > 0.5)
        share = distance if scale.high == "different" else 1 - distance
        return min(scale.max, max(scale.min, scale.min + share * (scale.max - scale.min)))
