"""How simulated raters behave. Every choice follows from the seed and the task alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from random import Random
from typing import Literal

from pairgauge.campaign.config.crowd import Crowd
from pairgauge.campaign.platform import Reply
from pairgauge.questions.base import Key, QuestionKind
from pairgauge.scale import Rating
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
    kind: QuestionKind
    """On the scale of the recording."""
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

    def answer(self, rater: int, page: Shown, rng: Random) -> list[Reply | Key]:
        """A reply for each question, or the question itself where the rater has no opinion."""
        traits = Random(f"{self.seed} rater {rater}")
        offset, favourite = traits.gauss(0, self.settings.bias), traits.random()
        manner, kind = self.manner(rater), replace(self.kind, scale=page.scale)

        def perceive(a: int, b: int) -> tuple[float, Rating | None] | None:
            if manner in ("random", "constant"):
                return rng.random() if manner == "random" else favourite, None
            ids, noise = (page.item_ids[a], page.item_ids[b]), self.settings.noise
            recorded, reverse = self.beliefs.recorded(rater, *ids, rng), manner == "reversed"
            if kind.of_records:
                reverse ^= rng.random() < self.settings.wrong
            if recorded is not None:
                scale = self.kind.scale
                share = (scale.centre(recorded) - scale.min) / (scale.max - scale.min)
                distance = share if scale.high == "different" else 1 - share
                if scale == page.scale and not (noise or offset or reverse):
                    return distance, recorded
            elif (known := self._distance(*ids)) is not None:
                distance, noise = known, USUAL_NOISE if noise is None else noise
            else:
                return None
            distance += offset + rng.gauss(0, noise or 0)
            return 1 - distance if reverse else distance, None

        return [
            Reply(*given) if (given := kind.simulate(key, perceive)) else key for key in page.pairs
        ]

    def _distance(self, a: str, b: str) -> float | None:
        if not self.beliefs.is_made_up:
            return self.beliefs.true_distance(a, b)
        if self.kind.of_records:
            return made_up_difference(self.seed, len(self.beliefs.item_ids), a, b)
        return made_up_distance(self.seed, a, b)
