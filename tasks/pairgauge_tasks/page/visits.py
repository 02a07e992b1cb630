"""A visit's life in the ledger: opened, and then either submitted or lapsed.

Both endings are writes to the same row under the campaign's lock, so they cannot race. Answers
that come after a lapse wait in the lapsed visit, until it is moved to a newly reserved task.
"""

import secrets
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import submissions as collected
from pairgauge.campaign.ledger.tables import tasks
from pairgauge.campaign.ledger.visits import WAITING, VisitRow, VisitState, visits
from pairgauge.campaign.platform import Keys, Submission
from pairgauge.campaign.records import queue
from pairgauge_tasks.page import form

_MINE = (
    select(visits, tasks.c.number, tasks.c.pairs)
    .join(tasks)
    .where(visits.c.campaign_id == bindparam("campaign"))
    .order_by(visits.c.id)
)
_BY_TOKEN = _MINE.where(visits.c.token == bindparam("token"))
_BY_PERSON = _MINE.where(visits.c.person == bindparam("person"))
_BY_TASK = _MINE.where(
    tasks.c.campaign_id == bindparam("campaign"), tasks.c.number == bindparam("number")
)
_WAITING = _MINE.where(WAITING)
_CHANGE_IF_OPEN = visits.update().where(
    visits.c.id == bindparam("visit"), visits.c.state == VisitState.OPEN
)


class Visit(VisitRow, Protocol):
    """A visit's row, with the number and the pairs of its task."""

    number: int
    pairs: Keys


def find(connection: Connection, campaign: Campaign, token: str) -> Visit | None:
    return connection.execute(_BY_TOKEN, {"campaign": campaign.id, "token": token}).first()


def of_person(connection: Connection, campaign: Campaign, person: str) -> Sequence[Visit]:
    return connection.execute(_BY_PERSON, {"campaign": campaign.id, "person": person}).all()


def of_task(connection: Connection, campaign: Campaign, number: int) -> Sequence[Visit]:
    return connection.execute(_BY_TASK, {"campaign": campaign.id, "number": number}).all()


def grouped(connection: Connection, campaign: Campaign, by: str) -> dict[Any, list[Visit]]:
    """All of the campaign's visits, by the value of one column."""
    groups: dict[Any, list[Visit]] = defaultdict(list)
    for visit in connection.execute(_MINE, {"campaign": campaign.id}):
        groups[getattr(visit, by)].append(visit)
    return groups


def holding(campaign: Campaign) -> ColumnElement[bool]:
    """Picks the visits that have a place."""
    return (visits.c.campaign_id == campaign.id) & (visits.c.state != VisitState.LAPSED)


def people(connection: Connection, campaign: Campaign) -> Sequence[str]:
    query = select(visits.c.person).distinct().filter_by(campaign_id=campaign.id)
    return connection.scalars(query).all()


def count_people(connection: Connection, campaign: Campaign, *where: ColumnElement[bool]) -> int:
    query = select(func.count(visits.c.person.distinct())).where(holding(campaign), *where)
    return connection.execute(query).scalar_one()


def count_finishers(connection: Connection, campaign: Campaign) -> int:
    """The people who have submitted work, and so hold a place for good."""
    return count_people(connection, campaign, visits.c.state == VisitState.SUBMITTED)


def count_open_at(connection: Connection, campaign: Campaign, address: str) -> int:
    return campaign.count(connection, visits, visits.c.address == address)


def add(connection: Connection, campaign: Campaign, **columns: Any) -> str:
    """Open a visit. Gives its token."""
    token = secrets.token_urlsafe(18)
    row = {"campaign_id": campaign.id, "token": token, "state": VisitState.OPEN, **columns}
    connection.execute(visits.insert(), row)
    return token


def change(connection: Connection, visit: VisitRow, **columns: Any) -> bool:
    """Gives False, and changes nothing, if the visit is no longer open."""
    return bool(connection.execute(_CHANGE_IF_OPEN, {"visit": visit.id, **columns}).rowcount)


def submit(connection: Connection, campaign: Campaign, visit: VisitRow, raw: bytes) -> bool:
    """Gives False, and stores nothing, if the visit is no longer open."""
    ending = {"state": VisitState.SUBMITTED, "submitted_at": time.time(), "address": None}
    if stored := change(connection, visit, raw=raw, **ending):
        queue.wake(connection, campaign, "collect", [visit.task_id])
    return stored


def keep_late(connection: Connection, visit: VisitRow, raw: bytes) -> None:
    """Store the first answers that come for a lapsed visit, unless it has just been erased."""
    empty = (visits.c.token == visit.token) & visits.c.raw.is_(None)
    connection.execute(visits.update().where(empty).values(raw=raw, submitted_at=time.time()))


def waiting(connection: Connection, campaign: Campaign) -> Sequence[Visit]:
    """The lapsed visits that hold late answers, oldest first."""
    return connection.execute(_WAITING, {"campaign": campaign.id}).all()


def reinstate(connection: Connection, visit: VisitRow, task_id: int) -> None:
    """Make a waiting visit the submission for this task."""
    this = visits.update().where(visits.c.id == visit.id)
    connection.execute(this.values(task_id=task_id, state=VisitState.SUBMITTED))


def lapse(connection: Connection, visit: VisitRow) -> None:
    change(connection, visit, state=VisitState.LAPSED, address=None)


def extend_to(connection: Connection, campaign: Campaign, moment: float) -> None:
    """Let no open visit expire before this moment."""
    sooner = (
        holding(campaign) & (visits.c.state == VisitState.OPEN) & (visits.c.expires_at < moment)
    )
    connection.execute(visits.update().where(sooner).values(expires_at=moment))


def has_uncollected(connection: Connection, rows: Sequence[Visit]) -> bool:
    """Whether one task's visits hold work that the core has not taken in."""
    if not (done := in_state(rows, VisitState.SUBMITTED)):
        return False
    query = select(func.count()).where(collected.c.task_id == done[0].task_id)
    return connection.execute(query).scalar_one() < len(done)


def fields(visit: Visit) -> dict[str, str]:
    """The form that a visit holds, which was read once before it was stored."""
    return form.decode((visit.raw or b"").decode())


def in_state(rows: Sequence[Visit], state: VisitState) -> list[Visit]:
    return [visit for visit in rows if visit.state == state]


def as_submission(visit: Visit) -> Submission:
    return Submission(
        visit.external_id,
        visit.worker,
        (visit.raw or b"").decode(errors="replace"),
        visit.started_at and max(0.0, (visit.submitted_at or 0) - visit.started_at),
    )


def submissions(rows: Sequence[Visit]) -> list[Submission]:
    return [as_submission(visit) for visit in in_state(rows, VisitState.SUBMITTED)]
