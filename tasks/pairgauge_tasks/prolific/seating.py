"""Matching Prolific's submissions with the places that the ledger has reserved.

A seat is a reserved place in an open task. Each submission that can still be paid holds one,
through a visit. Everything here happens inside one transaction.
"""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection, func, select

from pairgauge.campaign.ledger import visits as tables
from pairgauge.campaign.ledger.platforms import prolific_state
from pairgauge.campaign.ledger.tables import TaskRow, TaskState, submissions, withdrawals
from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.records import queue, tasks
from pairgauge.campaign.records.aliases import Aliases
from pairgauge.questions.base import Key
from pairgauge_tasks.page import dealing, visits
from pairgauge_tasks.page.platform import PagePlatform
from pairgauge_tasks.page.visits import Visit
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.replies import COMPLETE, HOLDING, LIVE, OVERDUE, Submission

TIME_OUT_WARNING_SECONDS = 60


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
        held = select(column, func.count()).where(
            visits.holding(campaign), column.in_([task.id for task in rows])
        )
        taken = dict(self.connection.execute(held.group_by(column)).all())
        return [(task, min(task.unfilled, task.places - taken.get(task.id, 0))) for task in rows]

    def closed(self) -> set[int]:
        """The numbers of tasks that can get no more work, and that the core has yet to end."""
        return set(prolific_state.read(self.connection, self.platform.campaign.id).closed_tasks)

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
        """Whether this lapsed visit was begun, and has been neither returned nor seated again."""
        campaign, name = self.platform.campaign, visit.external_id
        returned = select(withdrawals).filter_by(campaign_id=campaign.id, external_id=name)
        history = visits.of_person(self.connection, campaign, visit.person)
        return (
            visit.started_at is not None
            and self.connection.execute(returned).first() is None
            and all(each.state == VisitState.LAPSED for each in history if each.external_id == name)
        )

    def reseat_late(self) -> None:
        """Give late work its own seat back if that is still free, which takes no more money."""
        campaign = self.platform.campaign
        for visit in visits.waiting(self.connection, campaign):
            history = visits.of_person(self.connection, campaign, visit.person)
            kept = {each.task_id for each in history if each.state != VisitState.LAPSED}
            free = {task.id for task, free in self.free_seats() if free > 0}
            if visit.task_id in free - kept and self.platform.may_do_more(self.connection, history):
                visits.reinstate(self.connection, visit, visit.task_id)
                queue.wake(self.connection, campaign, "collect", [visit.task_id])

    def capped(self) -> list[str]:
        """The people who have as many tasks as one person may."""
        most = self.platform.campaign.config.raters.max_tasks
        taken = Counter(visit.person for visit in self._held() if visit.person not in self._erased)
        return sorted(person for person, count in taken.items() if count >= most)

    def add_seat(self, avoid: set[Key]) -> int | None:
        """Reserve a task beyond the planner's, if the budget has room. Gives its id."""
        campaign, terms = self.platform.campaign, self.platform.terms
        if not tasks.affordable(self.connection, campaign, terms, 1):
            return None
        if (most := campaign.config.budget.raters) is not None:
            free = sum(free for _, free in self.free_seats())
            if visits.count_people(self.connection, campaign) + free >= most:
                return None
        avoid = avoid if dealing.has_fresh_page(campaign, avoid) else set()
        return dealing.open_task(self.connection, campaign, terms, avoid)

    def follow(self, listed: Mapping[str, Submission]) -> None:
        """Bring the visits in line with Prolific's submissions, which are given by id."""
        campaign, held = self.platform.campaign, self._held()
        # Work that was recovered from Prolific's books has used its seat, and no answers will come.
        stored = select(submissions.c.external_id, submissions.c.task_id)
        collected = dict(self.connection.execute(stored.filter_by(campaign_id=campaign.id)).all())
        for visit in visits.in_state(held, VisitState.OPEN):
            if visit.external_id in collected:
                visits.submit(self.connection, campaign, visit, b"")
            elif visit.external_id in listed:
                self._follow(visit, listed[visit.external_id])
        seated = {visit.external_id for visit in held}
        for submission in listed.values():
            if submission.id in seated:
                continue
            if submission.id in collected:
                self._add_visit(submission, collected[submission.id], state=VisitState.SUBMITTED)
            elif submission.status in HOLDING:
                self.seat(submission)

    def tally(self, listed: Mapping[str, Submission], study_id: str | None) -> Tally:
        campaign, held = self.platform.campaign, self._held()
        seated = {visit.external_id for visit in held}
        # Somebody who has just been seated may not be listed yet.
        firm = sum(visit.study == study_id and visit.external_id not in listed for visit in held)
        pending = sum(visit.state == VisitState.OPEN and bool(visit.expires_at) for visit in held)
        for submission in listed.values():
            if submission.study_id == study_id and submission.status in HOLDING:
                late = quoting.seconds_late(campaign.config, submission)
                doubtful = submission.status in LIVE and (
                    submission.id not in seated or late > -TIME_OUT_WARNING_SECONDS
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

    def _add_visit(self, submission: Submission, task_id: int, **more: object) -> None:
        person = self._erased.mask(submission.participant)
        who = {"person": person, "worker": person, "external_id": submission.id}
        where = {"task_id": task_id, "study": submission.study_id}
        visits.add(self.connection, self.platform.campaign, **who, **where, **more)

    def _held(self) -> Sequence[Visit]:
        columns = [column for column in tables.visits.c if column.name != "raw"]
        query = select(*columns).where(visits.holding(self.platform.campaign))
        return self.connection.execute(query).all()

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
