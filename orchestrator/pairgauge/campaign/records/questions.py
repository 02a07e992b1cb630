"""The queue of questions that are planned but not yet in a task, most useful first."""

from collections import Counter
from collections.abc import Callable, Iterable

from sqlalchemy import Connection, bindparam, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import insert_many
from pairgauge.campaign.ledger.tables import ITEM_COLUMNS, questions
from pairgauge.campaign.records.screening import ordinary_per_task, screened
from pairgauge.campaign.records.testers import with_testers
from pairgauge.questions.base import Key

_FRONT = (
    select(questions.c.id, *questions.c[ITEM_COLUMNS])
    .where(questions.c.campaign_id == bindparam("campaign"))
    .order_by(questions.c.id)
)
_REMOVE = questions.delete().where(questions.c.id == bindparam("taken"))
# How far down the queue to look for questions that suit one rater, in pages.
SEARCH_DEPTH = 25


def add(connection: Connection, campaign: Campaign, keys: Iterable[Key]) -> None:
    if rows := [dict(zip(ITEM_COLUMNS, key, strict=False)) for key in keys]:
        insert_many(connection, questions, rows, campaign_id=campaign.id)


def clear(connection: Connection, campaign: Campaign) -> None:
    connection.execute(questions.delete().where(questions.c.campaign_id == campaign.id))


def queued(connection: Connection, campaign: Campaign) -> list[Key]:
    return [_key(*items) for _, *items in connection.execute(_FRONT, {"campaign": campaign.id})]


def take_pages(connection: Connection, campaign: Campaign, pages: int) -> list[list[Key]]:
    """Deal the front of the queue into full pages, with a question's repeats on different pages."""
    size = ordinary_per_task(campaign.config)
    rows = connection.execute(_FRONT.limit(pages * size), {"campaign": campaign.id}).all()
    pages = len(rows) // size
    rows = rows[: pages * size]
    if rows:
        front = questions.c.campaign_id == campaign.id, questions.c.id <= rows[-1].id
        connection.execute(questions.delete().where(*front))
    repeats_together = list(Counter(_key(*items) for _, *items in rows).elements())
    dealt = [repeats_together[page::pages] for page in range(pages)]
    dealt = with_testers(connection, campaign, dealt, set(), campaign.config.raters_per_pair)
    return screened(campaign, dealt, set())


def take_page(
    connection: Connection,
    campaign: Campaign,
    avoid: set[Key],
    spare: Callable[[int, set[Key]], Iterable[Key]] = lambda _count, _avoid: (),
) -> list[Key]:
    """Up to a page of different questions for one rater, none of them in `avoid`.

    Where the queue has too few, `spare` gives that many more, outside the set that it is passed.
    """
    size = ordinary_per_task(campaign.config)
    depth = size * SEARCH_DEPTH * campaign.config.raters_per_pair
    taken: dict[Key, int] = {}
    with connection.execute(_FRONT.limit(depth), {"campaign": campaign.id}) as rows:
        for row_id, *items in rows:
            if (key := _key(*items)) not in avoid:
                taken.setdefault(key, row_id)
                if len(taken) == size:
                    break
    _remove(connection, list(taken.values()))
    page = [*taken, *spare(size - len(taken), avoid | set(taken))]
    return screened(campaign, with_testers(connection, campaign, [page], avoid, 1), avoid)[0]


def _key(a: int, b: int, c: int | None) -> Key:
    return (a, b) if c is None else (a, b, c)


def _remove(connection: Connection, ids: list[int]) -> None:
    if ids:
        connection.execute(_REMOVE, [{"taken": row_id} for row_id in ids])
