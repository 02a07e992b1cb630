"""Making a task on the spot, for a person who must not wait for a fit."""

import random
from collections.abc import Sequence

from sqlalchemy import Connection

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.tables import TaskState
from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import Terms
from pairgauge.campaign.records import questions, tasks
from pairgauge.campaign.records.screening import is_catch, ordinary_per_task, screened
from pairgauge.questions.base import Key
from pairgauge_tasks.page.visits import Visit


def pairs_had(history: Sequence[Visit]) -> set[Key]:
    """The questions that these visits answered, or still may, but for an item beside itself."""
    pages = [visit.pairs for visit in history if visit.state != VisitState.LAPSED]
    return {tuple(key) for page in pages for key in page if not is_catch(key)}


def has_fresh_page(campaign: Campaign, had: set[Key]) -> bool:
    """A first page is always to be had, though it is short if the items are very few."""
    left = campaign.config.kind.count(len(campaign.items)) - len(had)
    return not had or left >= ordinary_per_task(campaign.config)


def page_length(config: Config, n_items: int) -> int:
    """How many questions a task that is made on the spot has, its checks included."""
    lacking = max(0, ordinary_per_task(config) - config.kind.count(n_items))
    return config.pay.pairs_per_task - lacking


def random_page(campaign: Campaign) -> list[Key]:
    """With its checks. It is the same at each call."""
    config, draw = campaign.config, random.Random(campaign.config.seed)
    page = config.kind.at_random(len(campaign.items), ordinary_per_task(config), set(), draw)
    return screened(campaign, [page], set())[0]


def open_task(connection: Connection, campaign: Campaign, terms: Terms, avoid: set[Key]) -> int:
    """Reserve a task with one place, on the most useful questions outside `avoid`. Gives its id."""

    def spare(count: int, taken: set[Key]) -> list[Key]:
        if not count:
            return []
        draw = random.Random(f"{campaign.config.seed}-{campaign.row(connection).places}")
        return campaign.config.kind.at_random(len(campaign.items), count, taken, draw)

    page = questions.take_page(connection, campaign, avoid, spare)
    [task_id] = tasks.create(connection, campaign, terms, [page], 1, TaskState.OPEN)
    return task_id
