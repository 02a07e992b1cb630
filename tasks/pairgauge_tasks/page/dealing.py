"""Making a task on the spot, for a person who must not wait for a fit."""

import random
from collections.abc import Sequence
from itertools import combinations

from sqlalchemy import Connection

from pairgauge.arrays import Pair, pair_count
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import TaskState
from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import Terms
from pairgauge.campaign.records import questions, tasks
from pairgauge.campaign.records.screening import ordinary_per_task
from pairgauge_tasks.page.visits import Visit


def pairs_had(history: Sequence[Visit]) -> set[Pair]:
    """The pairs of different items that these visits answered, or still may."""
    pages = [visit.pairs for visit in history if visit.state != VisitState.LAPSED]
    return {(a, b) for page in pages for a, b in page if a != b}


def has_fresh_page(campaign: Campaign, had: set[Pair]) -> bool:
    """A first page is always to be had, though it is short if the items are very few."""
    left = pair_count(len(campaign.items)) - len(had)
    return not had or left >= ordinary_per_task(campaign.config)


def open_task(connection: Connection, campaign: Campaign, terms: Terms, avoid: set[Pair]) -> int:
    """Reserve a task with one place, on the most useful pairs outside `avoid`. Gives its id."""

    def spare(count: int, taken: set[Pair]) -> list[Pair]:
        if not count:
            return []
        draw = random.Random(f"{campaign.config.seed}-{campaign.row(connection).places}")
        return at_random(len(campaign.items), count, taken, draw)

    page = questions.take_page(connection, campaign, avoid, spare)
    [task_id] = tasks.create(connection, campaign, terms, [page], 1, TaskState.OPEN)
    return task_id


def at_random(n_items: int, count: int, avoid: set[Pair], draw: random.Random) -> list[Pair]:
    """This many different pairs outside `avoid`, or all that there are."""
    if pair_count(n_items) < 2 * (len(avoid) + count):  # Too few are left to find by chance.
        left = [pair for pair in combinations(range(n_items), 2) if pair not in avoid]
        return draw.sample(left, min(count, len(left)))
    found: set[Pair] = set()
    while len(found) < count:
        a, b = sorted(draw.sample(range(n_items), 2))
        if (a, b) not in avoid:
            found.add((a, b))
    return sorted(found)
