"""How simulated raters behave. Every choice follows from the seed and the task alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from random import Random
from typing import Literal

import numpy as np

from pairgauge.arrays import Floats, pair_count
from pairgauge.campaign.config.crowd import Crowd
from pairgauge.campaign.platform import Reply, Trace
from pairgauge.campaign.records.screening import is_catch
from pairgauge.questions.base import Key, QuestionKind
from pairgauge.questions.choice import ChoiceKind
from pairgauge.scale import Rating
from pairgauge_tasks.crowd.beliefs import Beliefs, made_up_difference, made_up_distance
from pairgauge_tasks.page.hit import Shown

Manner = Literal["honest", "random", "constant", "reversed"]
SPAM: tuple[Manner, ...] = ("random", "constant", "reversed")
USUAL_RATERS = 30
USUAL_NOISE = 0.05
MOST_NEWCOMERS = 1000
MOST_TRIPLES = 1_000_000
"""A choice's true distance takes every third item, so above this only some pairs get theirs."""


@dataclass(frozen=True)
class SimulatedRaters:
    """Raters are numbered from 0."""

    settings: Crowd
    beliefs: Beliefs
    kind: QuestionKind
    """On the scale of the recording."""
    seed: int

    @property
    def noise(self) -> float:
        """The spread of each view of a true or made-up distance."""
        return USUAL_NOISE if self.settings.noise is None else self.settings.noise

    def true_distances(self) -> Floats:
        """The square that the sincere raters' answers define, NaN where it is not known."""
        from scipy.spatial.distance import squareform

        from pairgauge.questions.chances import implied_distances

        kind, views = self.kind, self.beliefs.views
        if not isinstance(kind, ChoiceKind):
            return np.asarray(np.mean(views, axis=0))
        n_items, noise = len(views[0]), math.hypot(self.noise, self.settings.bias)
        found = np.full(pair_count(n_items), np.nan)
        count = min(len(found), MOST_TRIPLES // n_items)
        pairs = np.random.default_rng(self.seed).choice(len(found), count, replace=False)
        found[pairs] = np.mean([implied_distances(kind, v, noise, pairs) for v in views], axis=0)
        return np.asarray(squareform(found, checks=False))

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
        if isinstance(self.kind, ChoiceKind):
            return [self._choose(self.kind, rater, page, key, rng) or key for key in page.pairs]
        traits = Random(f"{self.seed} rater {rater}")
        offset, favourite = traits.gauss(0, self.settings.bias), traits.random()
        manner, kind = self.manner(rater), replace(self.kind, scale=page.scale)

        def perceive(a: int, b: int) -> tuple[float, Rating | None] | None:
            if manner in ("random", "constant"):
                return rng.random() if manner == "random" else favourite, None
            ids, noise = (page.item_ids[a], page.item_ids[b]), self.settings.noise
            recorded, reverse = self.beliefs.recorded(kind, rater, ids, rng), manner == "reversed"
            if kind.of_records:
                reverse ^= rng.random() < self.settings.wrong
            if recorded is not None:
                scale = self.kind.scale
                share = (scale.centre(recorded) - scale.min) / (scale.max - scale.min)
                distance = share if scale.high == "different" else 1 - share
                if scale == page.scale and not (noise or offset or reverse):
                    return distance, recorded
            elif (known := self._distance(rater, *ids)) is not None:
                distance, noise = known, self.noise
            else:
                return None
            distance += offset + rng.gauss(0, noise or 0)
            return 1 - distance if reverse else distance, None

        return [
            Reply(*given) if (given := kind.simulate(key, perceive)) else key for key in page.pairs
        ]

    def _choose(
        self, kind: ChoiceKind, rater: int, page: Shown, key: Key, rng: Random
    ) -> Reply | None:
        """On a screen that is shuffled as the page's is, which also breaks ties at random."""
        shown = (*key[: kind.anchors], *rng.sample(key[kind.anchors :], len(kind.options)))
        options, manner = kind.answers(shown), self.manner(rater)
        ids = [page.item_ids[at] for at in shown]

        def perceive(a: int, b: int) -> tuple[float, None] | None:
            pair = sorted((page.item_ids[a], page.item_ids[b]))
            if is_catch(key):
                distance = float(a != b)
            elif (known := self._distance(rater, *pair)) is None:
                return None
            else:
                distance = known + self._taste(rater, *pair) + rng.gauss(0, self.noise)
            return -distance if manner == "reversed" else distance, None

        if manner == "random":
            items = rng.choice(options)
        elif manner == "constant":
            items = Random(f"{self.seed} rater {rater}").choice(options)
        elif isinstance(at := self.beliefs.recorded(kind, rater, ids, rng), float):
            chosen = shown[ids.index(self.beliefs.item_ids[int(at)])]
            sincere = manner != "reversed"
            items = rng.choice([one for one in options if (one[kind.anchors] == chosen) == sincere])
        elif given := kind.simulate(shown, perceive):
            items = given[0]
        else:
            return None
        return Reply(items, trace=Trace(shown))

    def _taste(self, rater: int, a: str, b: str) -> float:
        """An offset that all pairs shared would change no choice, so each pair has its own."""
        bias = self.settings.bias
        return bias and Random(f"{self.seed} rater {rater} {a!r} {b!r}").gauss(0, bias)

    def _distance(self, rater: int, a: str, b: str) -> float | None:
        if not self.beliefs.is_made_up:
            return self.beliefs.true_distance(rater, a, b)
        if self.kind.of_records:
            return made_up_difference(self.seed, len(self.beliefs.item_ids), a, b)
        return made_up_distance(self.seed, a, b)
