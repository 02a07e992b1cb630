"""What the report says after entity resolution: the merges, and those that are in doubt."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from pairgauge.arrays import Ints, in_pieces, pair_count, pair_items, pair_numbers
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

    @classmethod
    def of(cls, estimate: Estimate, entities: Ints) -> "Resolution":
        n_items = len(entities)
        ends = np.sort(entities[np.array(pair_items(n_items, estimate.answers.pair))], axis=0)
        votes = Counter(zip(*ends.tolist(), says_same(estimate.answers).tolist(), strict=True))
        members: dict[int, list[int]] = {}
        for record, entity in enumerate(entities.tolist()):
            members.setdefault(entity, []).append(record)

        def link(records: list[int]) -> Link:
            a, b = sorted(entities[records[:2]].tolist())
            mismatch = float(
                estimate.fit.marginals(pair_numbers(n_items, *np.c_[records[:2]])).mean[0]
            )
            return Link(records, votes[a, b, True], votes[a, b, False], mismatch)

        firsts = np.array([records[0] for records in members.values()])
        first_of = dict(zip(members, firsts.tolist(), strict=True))
        compared = {(first_of[a], first_of[b]) for a, b, _ in votes if a != b}
        links = [link(list(pair)) for pair in sorted(compared)]
        open_links = [each for each in links if 1 - each.mismatch >= POSSIBLE]
        may_match = 0
        for pairs in in_pieces(pair_count(len(firsts))):
            of_records = pair_numbers(n_items, *firsts[np.array(pair_items(len(firsts), pairs))])
            may_match += int(np.sum(1 - estimate.fit.marginals(of_records).mean >= POSSIBLE))
        by_size = sorted(members.items(), key=lambda entity: -len(entity[1]))
        return cls(
            merged={entity: link(records) for entity, records in by_size if len(records) > 1},
            singles=[records[0] for records in members.values() if len(records) == 1],
            possible=sorted((each for each in links if each.same), key=lambda each: each.mismatch),
            unasked=may_match - len(open_links),
        )

    @property
    def doubtful(self) -> dict[int, Link]:
        return {entity: link for entity, link in self.merged.items() if link.is_doubtful}
