"""Matching Prolific's submissions with the places that the ledger has reserved.

A seat is a reserved place in an open task. Each submission that can still be paid holds one,
through a visit. Everything here happens inside one transaction.
"""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import ColumnElement, Connection, Executable, bindparam, func, select

from pairgauge.campaign.ledger import visits as tables
from pairgauge.campaign.ledger.platforms import ProlificState, prolific_state
from pairgauge.campaign.ledger.tables import (
    CampaignState,
    TaskRow,
    TaskState,
    raters,
    submissions,
    withdrawals,
)
from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.records import intake, queue, tasks
from pairgauge.campaign.records.aliases import Aliases
from pairgauge.questions.base import Key
from pairgauge_tasks.page import dealing, visits
from pairgauge_tasks.page.platform import PagePlatform
from pairgauge_tasks.page.visits import Visit
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.replies import COMPLETE, HOLDING, LIVE, OVERDUE, Submission

TIME_OUT_WARNING_SECONDS = 60
_SAME_SEAT = ("task_id", "person", "worker", "external_id", "study")
_HOLDING = tables.visits.c.state != VisitState.LAPSED
_SEAT = (
    select(tables.visits.c.task_id)
    .filter_by(campaign_id=bindparam("campaign"), person=bindparam("person"))
    .where(_HOLDING, tables.visits.c.external_id == bindparam("work"))
)
_COLLECTED = (
    select(submissions.c.task_id)
    .join(raters)
    .where(raters.c.campaign_id == bindparam("campaign"), raters.c.worker == bindparam("person"))
    .where(submissions.c.external_id == bindparam("work"))
)


@dataclass(frozen=True)
class Tally:
    """Counts of the ledger's seats and the study's places."""

    free: int
    """Seats that nobody holds."""
    firm: int
    """Places in the current study that Prolific is not about to offer again."""
    pending: int
    """Seats and places that are in doubt, and will soon be settled one way or the other."""


@dataclass(frozen=True)
class Seating:
    """Assigns submissions to seats, within the transaction `connection`."""

    platform: PagePlatform
    connection: Connection

    def free_seats(self) -> list[tuple[TaskRow, int]]:
        """Each open task that is not closed, with how many of its seats are free."""
        campaign, column = self.platform.campaign, tables.visits.c.task_id
        closed = self.closed()
        rows = [
            task
            for task in tasks.in_flight(self.connection, campaign)
            if task.state == TaskState.OPEN and task.number not in closed
        ]
        held = select(column, func.count()).where(_HOLDING, column.in_([task.id for task in rows]))
        taken = dict(self.connection.execute(held.group_by(column)).all())
        # Recovered work can give a task more visits than places.
        left = {task.id: max(0, task.places - taken.get(task.id, 0)) for task in rows}
        return [(task, min(task.unfilled, left[task.id])) for task in rows]

    def state(self) -> ProlificState:
        return prolific_state.read(self.connection, self.platform.campaign.id)

    def closed(self) -> set[int]:
        """The numbers of tasks that can get no more work, and that the core has yet to end."""
        return set(self.state().closed_tasks)

    def seat(self, submission: Submission) -> None:
        """Give the submission a visit, unless it has one, may not, or no seat can be reserved."""
        campaign, person = self.platform.campaign, self._erased.mask(submission.participant)
        history = visits.of_person(self.connection, campaign, person)
        kept = [visit for visit in history if visit.state != VisitState.LAPSED]
        if any(visit.external_id == submission.id for visit in kept):
            return
        if submission.status in LIVE and not self.platform.may_do_more(self.connection, history):
            return
        had, done = dealing.pairs_had(history), {visit.task_id for visit in kept}
        # By how many of its pairs they have had already, and then the oldest.
        choices = [
            (sum(tuple(key) in had for key in task.pairs), task.id)
            for task, free in self.free_seats()
            if free > 0 and task.id not in done
        ]
        task_id = min(choices)[1] if choices else self.add_seat(had)
        if task_id is not None:
            self._add_visit(submission, task_id)

    def may_be_late(self, visit: Visit) -> bool:
        """Whether this lapsed visit was begun, and is neither returned nor at work elsewhere."""
        campaign, name = self.platform.campaign, visit.external_id
        returned = select(withdrawals).filter_by(campaign_id=campaign.id, external_id=name)
        if visit.started_at is None or self.connection.execute(returned).first():
            return False
        # The seat of work that the books showed only stands in for its answers.
        return (
            self._look_up(_SEAT, visit.person, name) is None
            or intake.unanswered(self.connection, campaign, name, visit.worker) is not None
        )

    def reseat_late(self) -> None:
        """Take in the late work that needs no more money: its pay is entered, or its seat free."""
        campaign = self.platform.campaign
        for visit in visits.waiting(self.connection, campaign):
            if self._fill_in(visit):
                continue
            history = visits.of_person(self.connection, campaign, visit.person)
            kept = {each.task_id for each in history if each.state != VisitState.LAPSED}
            free = {task.id for task, free in self.free_seats() if free > 0}
            if visit.task_id in free - kept and self.platform.may_do_more(self.connection, history):
                visits.reinstate(self.connection, visit, visit.task_id)
                queue.wake(self.connection, campaign, "collect", [visit.task_id])

    def capped(self) -> list[str]:
        """The people who have as many tasks as one person may."""
        campaign, person = self.platform.campaign, tables.visits.c.person
        query = select(person).where(visits.holding(campaign)).group_by(person)
        full = query.having(func.count() >= campaign.config.raters.max_tasks)
        return sorted(name for name in self.connection.scalars(full) if name not in self._erased)

    def awaits_books(self) -> bool:
        """Until the plan step has read them, the ledger may lack money that is spent."""
        row = self.platform.campaign.row(self.connection)
        return row.state == CampaignState.RUNNING and bool(row.books_check)

    def add_seat(self, avoid: set[Key]) -> int | None:
        """Reserve a task beyond the planner's, if the budget has room. Gives its id."""
        campaign, terms = self.platform.campaign, self.platform.terms
        if self.awaits_books() or not tasks.affordable(self.connection, campaign, terms, 1):
            return None
        if (most := campaign.config.budget.raters) is not None:
            free = sum(free for _, free in self.free_seats())
            if visits.count_people(self.connection, campaign) + free >= most:
                return None
        avoid = avoid if dealing.has_fresh_page(campaign, avoid) else set()
        return dealing.open_task(self.connection, campaign, terms, avoid)

    def follow_open_visits(self, listed: Mapping[str, Submission]) -> None:
        """Bring them in line with Prolific's submissions, which are given by id."""
        campaign = self.platform.campaign
        is_open = tables.visits.c.state == VisitState.OPEN
        for visit in self._visits(tables.visits.c.campaign_id == campaign.id, is_open):
            # Work that the books showed has used its seat. Its answers may yet come, as late ones.
            if self._collected_with(visit.person, visit.external_id) is not None:
                visits.lapse(self.connection, visit)
                same = {name: getattr(visit, name) for name in _SAME_SEAT}
                visits.add(self.connection, campaign, **same, state=VisitState.SUBMITTED)
            elif visit.external_id in listed:
                self._follow(visit, listed[visit.external_id])

    def follow(self, submission: Submission) -> bool:
        """Give the submission the visit that it lacks. Gives False if it may yet need one."""
        person = self._erased.mask(submission.participant)
        if self._is_seated(person, submission):
            return True
        if (task_id := self._collected_with(person, submission.id)) is not None:
            self._add_visit(submission, task_id, state=VisitState.SUBMITTED)
        elif submission.status in HOLDING:
            self.seat(submission)
            return self._is_seated(person, submission)
        return True

    def tally(self, listed: Mapping[str, Submission], study_id: str | None) -> Tally:
        campaign, held = self.platform.campaign, self._held()
        seated = {visit.external_id for visit in held}
        # Somebody who has just been seated may not be listed yet.
        firm = sum(visit.study == study_id and visit.external_id not in listed for visit in held)
        pending = sum(visit.state == VisitState.OPEN and bool(visit.expires_at) for visit in held)
        for submission in listed.values():
            if submission.study_id == study_id and submission.status in HOLDING:
                doubtful = submission.status in LIVE and (
                    submission.id not in seated
                    or quoting.seconds_late(campaign.config, submission) > -TIME_OUT_WARNING_SECONDS
                )
                pending += doubtful
                firm += not doubtful
        flying = tasks.in_flight(self.connection, campaign)
        pending += sum(task.places for task in flying if task.state == TaskState.PLANNED)
        return Tally(sum(free for _, free in self.free_seats()), firm, pending)

    def close_tasks(self, listed: Mapping[str, Submission], withdrawn: bool) -> None:
        """Note the tasks that are over. With the study `withdrawn`, free seats keep none open."""
        campaign = self.platform.campaign
        # Until Prolific sees somebody finish, their place may reopen and must be watched.
        busy = Counter(
            visit.task_id
            for visit in self._held()
            if visit.state == VisitState.OPEN
            or visit.external_id not in listed
            or listed[visit.external_id].status in LIVE
        )
        over = {
            task.number
            for task, free in self.free_seats()
            if not busy[task.id] and (withdrawn or free <= 0)
        }
        flying = {task.number for task in tasks.in_flight(self.connection, campaign)}
        closed = sorted(over | (self.closed() & flying))
        prolific_state.write(self.connection, campaign.id, closed_tasks=closed)

    @cached_property
    def _erased(self) -> Aliases:
        """Somebody may have been erased since Prolific's list was read."""
        return Aliases.read(self.connection, self.platform.campaign)

    def _fill_in(self, visit: Visit) -> bool:
        """Give these late answers to their submission, if that is stored with none."""
        campaign, name = self.platform.campaign, visit.external_id
        work = visits.as_submission(visit)
        if not intake.fill_in(self.connection, campaign, self.platform.parse, visit.task_id, work):
            return False
        stand_ins = tables.visits.delete().filter_by(person=visit.person, external_id=name)
        self.connection.execute(stand_ins.where(visits.holding(campaign)))
        visits.reinstate(self.connection, visit, visit.task_id)
        return True

    def _add_visit(self, submission: Submission, task_id: int, **more: object) -> None:
        person = self._erased.mask(submission.participant)
        who = {"person": person, "worker": person, "external_id": submission.id}
        where = {"task_id": task_id, "study": submission.study_id}
        visits.add(self.connection, self.platform.campaign, **who, **where, **more)

    def _held(self) -> Sequence[Visit]:
        """The visits that hold a place in a task in flight. Every other is listed, and over."""
        flying = [task.id for task in tasks.in_flight(self.connection, self.platform.campaign)]
        return self._visits(tables.visits.c.task_id.in_(flying), _HOLDING)

    def _visits(self, *where: ColumnElement[bool]) -> Sequence[Visit]:
        columns = [column for column in tables.visits.c if column.name != "raw"]
        return self.connection.execute(select(*columns).where(*where)).all()

    def _is_seated(self, person: str, submission: Submission) -> bool:
        return self._look_up(_SEAT, person, submission.id) is not None

    def _collected_with(self, person: str, external_id: str) -> int | None:
        """The id of the task with which this work is stored."""
        return self._look_up(_COLLECTED, person, external_id)

    def _look_up(self, query: Executable, person: str, external_id: str) -> int | None:
        which = {"campaign": self.platform.campaign.id, "person": person, "work": external_id}
        task_id: int | None = self.connection.scalar(query, which)
        return task_id

    def _follow(self, visit: Visit, submission: Submission) -> None:
        status, grace = submission.status, self.platform.grace_seconds
        if status in (*LIVE, "UNKNOWN"):
            return
        still_working = status in ("TIMED-OUT", OVERDUE) and visit.started_at is not None
        if not (still_working or status in COMPLETE):
            visits.lapse(self.connection, visit)
        elif visit.expires_at is None:
            late = quoting.seconds_late(self.platform.campaign.config, submission)
            used = max(0, late) if still_working else 0
            visits.change(self.connection, visit, expires_at=time.time() + grace - used)
        elif visit.expires_at < time.time():
            if still_working:
                visits.lapse(self.connection, visit)
            else:  # Prolific pays unreviewed work in the end, so its money must stay set aside.
                visits.submit(self.connection, self.platform.campaign, visit, b"")
