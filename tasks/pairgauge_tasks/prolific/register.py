"""A process's copy of the lists of submissions, kept up to date by reading what can have changed.

Prolific cannot list changes. So a poll reads the newest submissions and the older ones that are
open, and Prolific's counts by status then show whether anything else has changed.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pairgauge_tasks.prolific import client
from pairgauge_tasks.prolific.replies import SETTLED, Counts, Study, Submission
from pairgauge_tasks.prolific.submissions import Submissions

ById = dict[str, Submission]


class Register:
    """Only a cache: an empty one reads the whole lists. Used under the steering lease."""

    def __init__(self, submissions: Submissions) -> None:
        self._submissions = submissions
        self._by_study: dict[str, ById] = {}
        self._followed: dict[str, str] = {}

    def poll(self, studies: Sequence[Study]) -> ById:
        """Every submission to these studies as it stands, oldest first."""
        listed: ById = {}
        for study in studies:
            self._by_study[study.id] = self._refreshed(study, self._by_study.get(study.id, {}))
            listed |= self._by_study[study.id]
        return listed

    def to_follow(self, listed: ById) -> list[Submission]:
        """Those that the ledger may not reflect yet."""
        return [each for each in listed.values() if self._followed.get(each.id) != each.status]

    def mark_followed(self, followed: Iterable[Submission]) -> None:
        """The ledger reflects these. The settled ones need no more following until they change."""
        self._followed.update((each.id, each.status) for each in followed if each.status in SETTLED)

    def _refreshed(self, study: Study, known: ById) -> ById:
        before = self._submissions.counts(study) if len(known) > client.PAGE_SIZE else None
        unread = {name for name, each in known.items() if each.status not in SETTLED}
        fresh: ById = {}
        # From the newest, an arrival between two pages repeats an entry and hides none.
        for page, is_last in self._submissions.pages(study, "-started_at"):
            fresh |= {each.id: each for each in page}
            unread -= fresh.keys()
            if before is None or is_last or not any(each.id in known for each in page):
                continue
            # Page on while that takes fewer calls than reading the open ones singly.
            if len(unread) > _pages_to_reach(unread, known, fresh):
                continue
            merged = known | dict(reversed(fresh.items()))
            with suppress(client.InvalidError):  # One is gone, as the whole list will show.
                merged |= {name: self._submissions.read(name) for name in unread}
                if _lies_between(merged, before, self._submissions.counts(study)):
                    return merged
            before = None
        return dict(reversed(fresh.items()))


def _pages_to_reach(wanted: set[str], known: ById, fresh: ById) -> int:
    older = [name for name in known if name not in fresh]
    first = next((at for at, name in enumerate(older) if name in wanted), len(older))
    return math.ceil((len(older) - first) / client.PAGE_SIZE)


def _lies_between(listed: ById, before: Counts, after: Counts) -> bool:
    """These counts only rise as work goes on, so those of a true list lie between the two."""
    found = Counter(each.status for each in listed.values())
    return before.total <= len(listed) <= after.total and all(
        before.of(status) <= found[status] <= after.of(status) for status in SETTLED
    )
