"""The queue of pairs that are planned but not yet in a task, most useful first."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from sqlalchemy import Connection, bindparam, select

from pairgauge.arrays import Pair
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import questions
from pairgauge.campaign.records.screening import ordinary_per_task, screened
from pairgauge.campaign.records.testers import with_testers

_FRONT = (
    select(questions.c.id, questions.c.a, questions.c.b)
    .where(questions.c.campaign_id == bindparam("campaign"))
    .order_by(questions.c.id)
)
_REMOVE = questions.delete().where(questions.c.id == bindparam("taken"))
# How far down the queue to look for pairs that suit one rater, in pages.
SEARCH_DEPTH = 25


def add(connection: Connection, campaign: Campaign, pairs: Iterable[Sequence[int]]) -> None:
    if rows := [{"campaign_id": campaign.id, "a": a, "b": b} for a, b in pairs]:
        connection.execute(questions.insert(), rows)


def clear(connection: Connection, campaign: Campaign) -> None:
    connection.execute(questions.delete().where(questions.c.campaign_id == campaign.id))


def queued(connection: Connection, campaign: Campaign) -> list[Pair]:
    return [(row.a, row.b) for row in connection.execute(_FRONT, {"campaign": campaign.id})]


def take_pages(connection: Connection, campaign: Campaign, pages: int) -> list[list[Pair]]:
    """Deal the front of the queue into full pages, with a pair's repeats on different pages."""
    size = ordinary_per_task(campaign.config)
    rows = connection.execute(_FRONT.limit(pages * size), {"campaign": campaign.id}).all()
    pages = len(rows) // size
    rows = rows[: pages * size]
    _remove(connection, [row.id for row in rows])
    repeats_together = list(Counter((row.a, row.b) for row in rows).elements())
    dealt = [repeats_together[page::pages] for page in range(pages)]
    dealt = with_testers(connection, campaign, dealt, set(), campaign.config.raters_per_pair)
    return screened(campaign, dealt, set())


def take_page(
    connection: Connection,
    campaign: Campaign,
    avoid: set[Pair],
    spare: Callable[[int, set[Pair]], Iterable[Pair]] = lambda _count, _avoid: (),
) -> list[Pair]:
    """Up to a page of different pairs for one rater, none of them in `avoid`.

    Where the queue has too few, `spare` gives that many more, outside the set that it is passed.
    """
    size = ordinary_per_task(campaign.config)
    depth = size * SEARCH_DEPTH * campaign.config.raters_per_pair
    taken: dict[Pair, int] = {}
    with connection.execute(_FRONT.limit(depth), {"campaign": campaign.id}) as rows:
        for row_id, a, b in rows:
            if (a, b) not in avoid:
                taken.setdefault((a, b), row_id)
                if len(taken) == size:
                    break
    _remove(connection, list(taken.values()))
    page = [*taken, *spare(size - len(taken), avoid | set(taken))]
    return screened(campaign, with_testers(connection, campaign, [page], avoid, 1), avoid)[0]


def _remove(connection: Connection, ids: list[int]) -> None:
    if ids:
        connection.execute(_REMOVE, [{"taken": row_id} for row_id in ids])
