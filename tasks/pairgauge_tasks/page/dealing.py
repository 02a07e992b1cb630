"""Making a task on the spot, for a person who must not wait for a fit."""

import random
from collections.abc import Sequence
from itertools import permutations

from sqlalchemy import Connection

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import TaskState
from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import Terms
from pairgauge.campaign.records import questions, tasks
from pairgauge.campaign.records.screening import ordinary_per_task
from pairgauge.questions.base import Key, QuestionKind
from pairgauge_tasks.page.visits import Visit


def pairs_had(history: Sequence[Visit]) -> set[Key]:
    """The questions that these visits answered, or still may, but for an item beside itself."""
    pages = [visit.pairs for visit in history if visit.state != VisitState.LAPSED]
    return {tuple(key) for page in pages for key in page if key[0] != key[1]}


def has_fresh_page(campaign: Campaign, had: set[Key]) -> bool:
    """A first page is always to be had, though it is short if the items are very few."""
    left = campaign.config.kind.count(len(campaign.items)) - len(had)
    return not had or left >= ordinary_per_task(campaign.config)


def open_task(connection: Connection, campaign: Campaign, terms: Terms, avoid: set[Key]) -> int:
    """Reserve a task with one place, on the most useful questions outside `avoid`. Gives its id."""

    def spare(count: int, taken: set[Key]) -> list[Key]:
        if not count:
            return []
        draw = random.Random(f"{campaign.config.seed}-{campaign.row(connection).places}")
        return at_random(campaign.config.kind, len(campaign.items), count, taken, draw)

    page = questions.take_page(connection, campaign, avoid, spare)
    [task_id] = tasks.create(connection, campaign, terms, [page], 1, TaskState.OPEN)
    return task_id


def at_random(
    kind: QuestionKind, n_items: int, count: int, avoid: set[Key], draw: random.Random
) -> list[Key]:
    """This many different questions outside `avoid`, or all that there are."""
    if kind.count(n_items) < 2 * (len(avoid) + count):  # Too few are left to find by chance.
        left = sorted(set(map(kind.key, permutations(range(n_items), kind.size))) - avoid)
        return draw.sample(left, min(count, len(left)))
    found: set[Key] = set()
    while len(found) < count:
        if (key := kind.key(draw.sample(range(n_items), kind.size))) not in avoid:
            found.add(key)
    return sorted(found)
