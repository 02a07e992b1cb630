"""What a simulated crowd knows about the items: a recording, a truth, or something made up."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from random import Random

import numpy as np

from pairgauge.arrays import Floats, Ints
from pairgauge.questions.base import QuestionKind
from pairgauge.scale import Range

MADE_UP_DIMENSIONS = 3
MADE_UP_RECORDS_PER_ENTITY = 3


def _no_ints() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Beliefs:
    """What simulated raters answer from."""

    item_ids: Sequence[str]
    recorded_pair: Ints = field(default_factory=_no_ints)
    """Sorted. A question's number is its key as a place in an array with an axis for each item."""
    recorded_rater: Ints = field(default_factory=_no_ints)
    recorded_rating: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """The low and the high end, equal unless it was a range. For a choice, the chosen position."""
    truth: Floats = field(default_factory=lambda: np.zeros(0))
    """A square of distances, NaN in gaps."""
    entity: Ints = field(default_factory=_no_ints)
    groups: Floats = field(default_factory=lambda: np.zeros(0))
    """A square like `truth` for each further group of raters."""

    def to_bytes(self) -> bytes:
        packed = io.BytesIO()
        np.savez(packed, **{part.name: getattr(self, part.name) for part in fields(self)})
        return packed.getvalue()

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Beliefs":
        arrays = dict(np.load(io.BytesIO(packed)))
        return cls(arrays.pop("item_ids").tolist(), **arrays)

    @cached_property
    def recorded_raters(self) -> int:
        return int(self.recorded_rater.max(initial=-1)) + 1

    @property
    def is_made_up(self) -> bool:
        return not (self.recorded_raters or self.truth.size or self.entity.size)

    @cached_property
    def views(self) -> list[Floats]:
        """The truth of each group. Raters join them in turn."""
        return [self.truth, *self.groups]

    @cached_property
    def _position(self) -> dict[str, int]:
        return {item_id: at for at, item_id in enumerate(self.item_ids)}

    def recorded(
        self, kind: QuestionKind, rater: int, ids: Sequence[str], rng: Random
    ) -> float | Range | None:
        """The answer of the person whom `rater` stands for, or else another's to this question."""
        if not (self.recorded_raters and all(item_id in self._position for item_id in ids)):
            return None
        number = 0
        for at in kind.key([self._position[item_id] for item_id in ids]):
            number = number * len(self.item_ids) + at
        start, end = self.recorded_pair.searchsorted((number, number + 1)).tolist()
        if start == end:
            return None
        own = (self.recorded_rater[start:end] == rater % self.recorded_raters).nonzero()[0]
        chosen = rng.choice(own.tolist() or range(end - start))
        low, high = self.recorded_rating[start + chosen].tolist()
        return float(low) if low == high else Range(low, high)

    def true_distance(self, rater: int, a: str, b: str) -> float | None:
        if a == b:
            return 0.0
        if a not in self._position or b not in self._position:
            return None
        first, second = self._position[a], self._position[b]
        if self.entity.size:
            return float(self.entity[first] != self.entity[second])
        truth = self.views[rater % len(self.views)]
        if truth.size and not math.isnan(distance := float(truth[first, second])):
            return distance
        return None


def made_up_distance(seed: int, a: str, b: str) -> float:
    return min(1.0, math.dist(_point(seed, a), _point(seed, b)) / 1.3)


def made_up_difference(seed: int, n_items: int, a: str, b: str) -> float:
    """0 for two records of one made-up entity, and otherwise 1."""
    entities = max(2, n_items // MADE_UP_RECORDS_PER_ENTITY)
    return float(int(_point(seed, a)[0] * entities) != int(_point(seed, b)[0] * entities))


@lru_cache(maxsize=20_000)
def _point(seed: int, item_id: str) -> tuple[float, ...]:
    """In the unit cube, where few distances exceed 1.3. Adding items moves no other item."""
    rng = Random(f"{seed} point {item_id}")
    return tuple(rng.random() for _ in range(MADE_UP_DIMENSIONS))
