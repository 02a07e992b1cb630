"""What the report says after entity resolution: the merges, and those that are in doubt."""

from collections import Counter
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from pairgauge.arrays import Ints, pair_items, pair_numbers
from pairgauge.estimators.entities.compact import EntityModel
from pairgauge.estimators.entities.evidence import says_same
from pairgauge.results.estimate import Estimate

DOUBT = 0.05
"""A merge is doubtful if two of its records differ with at least this probability."""
POSSIBLE = 0.1
"""Two entities may well match from this probability."""


@dataclass(frozen=True)
class Link:
    """Some records, and the answers among them."""

    records: list[int]
    same: int
    different: int
    mismatch: float
    """The model's probability that two of them are different things."""

    @property
    def is_doubtful(self) -> bool:
        return self.mismatch >= DOUBT or self.different > 0


@dataclass(frozen=True)
class Resolution:
    """Records go by position, and entities by their number in clusters.csv."""

    merged: dict[int, Link]
    """The entities of several records, largest first."""
    singles: list[int]
    possible: list[Link]
    """The first records of two entities that some answer calls the same."""
    unasked: int
    """Pairs of entities that may well match, and that no answer compares."""
    may_be_more: bool
    """Whether some pairs share an average distance, which hides those that may well match."""

    @classmethod
    def of(cls, estimate: Estimate, entities: Ints) -> "Resolution":
        n_items, model = len(entities), estimate.fit.model()
        assert isinstance(model, EntityModel)
        ends = np.sort(entities[np.array(pair_items(n_items, estimate.answers.pair))], axis=0)
        votes = Counter(zip(*ends.tolist(), says_same(estimate.answers).tolist(), strict=True))
        members: dict[int, list[int]] = {}
        for record, entity in enumerate(entities.tolist()):
            members.setdefault(entity, []).append(record)

        def links(groups: list[list[int]]) -> list[Link]:
            two = np.array([records[:2] for records in groups], np.int64).reshape(-1, 2)
            mismatches = model.moments(pair_numbers(n_items, *two.T))[0].tolist()
            owners = np.sort(entities[two]).tolist()
            return [
                Link(records, votes[a, b, True], votes[a, b, False], mismatch)
                for records, (a, b), mismatch in zip(groups, owners, mismatches, strict=True)
            ]

        firsts = {(members[a][0], members[b][0]) for a, b, _ in votes if a != b}
        compared = links(list(map(list, sorted(firsts))))
        of_entities = model.pairs_between(np.ones(len(members), np.int64))
        may_match = int(of_entities[1 - model.between >= POSSIBLE].sum())
        by_size = sorted(members.items(), key=lambda entity: -len(entity[1]))
        merged = {entity: records for entity, records in by_size if len(records) > 1}
        return cls(
            merged=dict(zip(merged, links(list(merged.values())), strict=True)),
            singles=[records[0] for records in members.values() if len(records) == 1],
            possible=sorted((each for each in compared if each.same), key=attrgetter("mismatch")),
            unasked=may_match - sum(1 - each.mismatch >= POSSIBLE for each in compared),
            may_be_more=bool(of_entities[-1] and 1 - model.between[-1] < POSSIBLE),
        )

    @property
    def doubtful(self) -> dict[int, Link]:
        return {entity: link for entity, link in self.merged.items() if link.is_doubtful}
