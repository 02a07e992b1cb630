"""A task's life in the ledger: reserved, opened and ended."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import IN_FLIGHT, TaskRow, TaskState, tasks
from pairgauge.campaign.platform import Keys, Task, Terms
from pairgauge.campaign.records import budget, questions, queue
from pairgauge.campaign.records.screening import without_checks


def as_task(campaign: Campaign, row: TaskRow) -> Task:
    pairs = list(map(tuple, row.pairs))
    token = campaign.task_token(row.number)
    return Task(row.number, token, pairs, row.places, row.external_id, row.unsure_since)


def load(connection: Connection, ids: Sequence[int]) -> Sequence[TaskRow]:
    return connection.execute(select(tasks).where(tasks.c.id.in_(ids)).order_by(tasks.c.id)).all()


def in_flight(connection: Connection, campaign: Campaign) -> Sequence[TaskRow]:
    query = select(tasks).where(tasks.c.campaign_id == campaign.id, tasks.c.state.in_(IN_FLIGHT))
    return connection.execute(query).all()


def count_in_flight(connection: Connection, campaign: Campaign) -> int:
    return campaign.count(connection, tasks, tasks.c.state.in_(IN_FLIGHT))


def affordable(connection: Connection, campaign: Campaign, terms: Terms, places: int) -> int:
    """How many more tasks of `places` places the budget's money and answers allow."""
    row = campaign.row(connection)
    if row.revision != campaign.revision:
        return 0  # The limits may have been lowered since this process read them.
    cost = budget.place_cost(campaign.config, terms, places)
    committed = row.spent + row.reserved + budget.unfunded(connection, campaign)
    return budget.places_left(campaign.config, cost, committed, row.places) // places


def create(
    connection: Connection,
    campaign: Campaign,
    terms: Terms,
    pages: Sequence[Keys],
    places: int,
    state: TaskState = TaskState.PLANNED,
) -> Sequence[int]:
    """Reserve the money for a task on each page, and schedule its first step. Gives their ids."""
    if not pages:
        return []
    cost = budget.place_cost(campaign.config, terms, places)
    budget.reserve(connection, campaign, len(pages) * places * cost, len(pages) * places)
    last = connection.scalar(select(func.max(tasks.c.number)).filter_by(campaign_id=campaign.id))
    shared = {"places": places, "unfilled": places, "place_cost": cost, "created_at": time.time()}
    rows: list[dict[str, Any]] = [
        {"campaign_id": campaign.id, "number": number, "pairs": page, "state": state, **shared}
        for number, page in enumerate(pages, (last or 0) + 1)
    ]
    if state == TaskState.OPEN:  # It is made for somebody who has arrived, and needs no posting.
        for row in rows:
            row.update(at_work=1, external_id=campaign.task_token(row["number"]))
    ids = sorted(connection.scalars(tasks.insert().returning(tasks.c.id), rows))
    queue.wake(connection, campaign, "post" if state == TaskState.PLANNED else "collect", ids)
    return ids


def end(connection: Connection, campaign: Campaign, ids: Sequence[int]) -> None:
    """Release what is still reserved for tasks that can get no more work, and plan again."""
    rows = [row for row in load(connection, ids) if row.state in IN_FLIGHT]
    if not rows:
        return
    unfilled = sum(row.unfilled for row in rows)
    budget.release(
        connection, campaign, sum(row.unfilled * row.place_cost for row in rows), unfilled
    )
    untouched = [row for row in rows if row.unfilled == row.places]
    unanswered = (pair for row in untouched for pair in without_checks(campaign, row.pairs))
    questions.add(connection, campaign, unanswered)
    for state, group in ((TaskState.DONE, rows), (TaskState.UNFILLED, untouched)):
        if group:
            ended = tasks.c.id.in_([row.id for row in group])
            connection.execute(tasks.update().where(ended).values(state=state, unfilled=0))
    queue.wake(connection, campaign, "plan")
