"""What the platforms that use our own rating page have in common."""

import errno
import secrets
import socket
import time
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.platforms import PageState, page_state
from pairgauge.campaign.ledger.standings import barred_workers
from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import Parsed, Platform, Posted, Task
from pairgauge.campaign.records import consent, control, queue, tasks
from pairgauge.campaign.records.aliases import Aliases
from pairgauge_tasks.page import form, visits
from pairgauge_tasks.page.options import PageOptions
from pairgauge_tasks.page.visits import Visit
from pairgauge_tasks.serving import http_url

SECONDS_TO_RECONNECT = 120
# Linux, macOS and Windows lend higher ones to outgoing connections, which would block a restart.
PORTS = range(20_000, 30_000)


@dataclass(frozen=True)
class Arrival:
    """What a request for the welcome page tells about its sender."""

    link: str
    query: Mapping[str, str]
    cookie: str
    address: str


@dataclass(frozen=True)
class Rater:
    """The person whom a page names as its rater."""

    person: str
    name: str
    code: str | None = None
    """What they claim their pay with."""
    anonymous: bool = False
    """Nothing but `person`, a code, ties them to their answers."""
    tasks_saved: int = 0
    last_saved: str | None = None
    """The token of the latest of those."""
    surveyed: Collection[str] = ()
    """The names of the survey's questions that they have been asked."""


@dataclass(frozen=True)
class Greeting:
    """What the welcome page should say to an arrival."""

    resume: str | None = None
    """The token of a visit that they should go back to instead."""
    ask_name: bool = False
    questions: int | None = None
    """How many their task will have, if not `pay.pairs_per_task`."""


@dataclass(frozen=True)
class Farewell:
    """What the thank-you page should offer."""

    code: str | None = None
    """What the rater should keep, or hand in at `return_url`."""
    return_url: str | None = None
    """Prolific's address for finished work."""
    again_url: str | None = None
    redirect: str | None = None
    """Where the researcher sends raters afterwards."""


class PagePlatform(Platform):
    """A platform whose raters answer on our own rating page."""

    Options: ClassVar[type[PageOptions]] = PageOptions
    knows_by_cookie = False
    """Raters share one link, and are known by a code that we give them."""
    link_names_person = True
    """A link always brings the same person, whatever the browser."""

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self.page_options = options = self.Options.of(campaign.config.platform)
        self.limiter = FixedWindowRateLimiter(MemoryStorage())
        self.grace_seconds = (
            campaign.config.pay.allowed_seconds / 2
            if options.grace_minutes is None
            else options.grace_minutes * 60
        )

    @abstractmethod
    def greet(self, arrival: Arrival) -> Greeting:
        """Changes nothing, since link previewers come here too. Raises NoticeError."""

    @abstractmethod
    def admit(self, arrival: Arrival, name: str) -> str:
        """Begin a visit, or find the one under way. Gives its token, or raises NoticeError.

        The person has agreed to any consent text, which is recorded with the visit.
        """

    @abstractmethod
    def farewell(self, visit: Visit) -> Farewell: ...

    def person_at(self, arrival: Arrival) -> str | None:
        """Who has come, if that is known. Raises NoticeError for a link that is not ours."""
        return None

    def rater(self, person: str) -> Rater | None:
        """None for somebody who has no name or code yet."""
        with self.campaign.ledger.read() as connection:
            history = visits.of_person(connection, self.campaign, person)
        if self.knows_by_cookie and not history:
            return None
        name = history[0].worker.removeprefix(person).strip() if self.knows_by_cookie else ""
        saved = [visit for visit in visits.in_state(history, VisitState.SUBMITTED) if visit.raw]
        forms = saved if self.campaign.config.question.survey else ()
        return Rater(
            person,
            name or person,
            code=person if self.knows_by_cookie and self.terms.real_money else None,
            anonymous=self.knows_by_cookie,
            tasks_saved=len(saved),
            last_saved=saved[-1].token if saved else None,
            surveyed={asked for visit in forms for asked in form.surveyed(visits.fields(visit))},
        )

    def has_agreed(self, person: str) -> bool:
        """Whether this person has agreed to the consent text as it now stands."""
        with self.campaign.ledger.read() as connection:
            history = visits.of_person(connection, self.campaign, person)
            return bool(history) and consent.has_agreed(
                connection, self.campaign, history[0].worker
            )

    def accepts_late_work(self, visit: Visit) -> bool:
        """Whether this lapsed visit could still be paid for. Asked outside any transaction."""
        return False

    def submit(self, visit: Visit, raw: bytes) -> None:
        """Store a visit's answers, unless it has some already or can take none."""
        with self.campaign.write() as connection:
            stored = visits.submit(connection, self.campaign, visit, raw)
        if not stored and self.accepts_late_work(visit):
            with self.campaign.write() as connection:
                visits.keep_late(connection, visit, raw)

    def take_in_late_work(self) -> None:
        """Reserve a new task for each late submission that the budget has room for.

        The lapsed task is left alone, since a collect step may be ending it at this moment.
        """
        campaign = self.campaign
        with campaign.ledger.read() as connection:
            if not visits.waiting(connection, campaign):
                return
        with campaign.write() as connection:
            for visit in visits.waiting(connection, campaign):
                history = visits.of_person(connection, campaign, visit.person)
                if self._is_under_cap(history) and self.room(connection, history):
                    [task_id] = tasks.create(
                        connection, campaign, self.terms, [visit.pairs], 1, tables.TaskState.OPEN
                    )
                    visits.reinstate(connection, visit, task_id)
                    control.finish_again(connection, campaign)

    def room(self, connection: Connection, history: Sequence[Visit]) -> int:
        """How many more tasks the budget has for people like the one who made these visits."""
        affordable = tasks.affordable(connection, self.campaign, self.terms, 1)
        seats = self.raters_allowed(connection, history)
        return affordable if seats is None else min(affordable, seats)

    def raters_allowed(self, connection: Connection, history: Sequence[Visit]) -> int | None:
        """How many more people `budget.raters` admits. None if it does not bind this person."""
        most = self.campaign.config.budget.raters
        if most is None or _places_held(history):
            return None
        return max(0, most - visits.count_people(connection, self.campaign))

    def _is_under_cap(self, history: Sequence[Visit]) -> bool:
        return _places_held(history) < self.campaign.config.raters.max_tasks

    def page_started(self) -> None:
        """Browsers that could not reach us are still trying to send their answers."""
        with self.campaign.write() as connection:
            until = time.time() + min(SECONDS_TO_RECONNECT, self.grace_seconds)
            visits.extend_to(connection, self.campaign, until)

    def page_alive(self) -> None:
        """Called every few seconds while the page is served."""
        self.take_in_late_work()

    def page_stopped(self) -> None:
        """Called when the page closes, or cannot store answers any more."""

    @cached_property
    def erased(self) -> Aliases:
        """An erasure changes the campaign's revision, and so replaces this platform."""
        return Aliases.peek(self.campaign)

    @cached_property
    def _site(self) -> PageState:
        """The port and the secrets, which the first process to need them chooses."""
        with self.campaign.ledger.read() as connection:
            if (site := page_state.read(connection, self.campaign.id)).secret:
                return site
        with self.campaign.write() as connection:
            if not page_state.read(connection, self.campaign.id).secret:
                page_state.write(connection, self.campaign.id, **_new_site())
            return page_state.read(connection, self.campaign.id)

    @property
    def port(self) -> int:
        return self.page_options.port or self._site.port

    @property
    def link(self) -> str:
        """The secret in the link that every rater shares."""
        return self._site.link

    @property
    def secret(self) -> bytes:
        """A key that no rater ever sees."""
        return self._site.secret.encode()

    def join_url(self, link: str) -> str:
        host = self.page_options.host
        local = http_url(socket.gethostname() if host in ("0.0.0.0", "::") else host, self.port)
        return f"{(self.page_options.public_url or local).rstrip('/')}/join/{link}"

    def prepare(self) -> int | None:
        """A limit may have been raised, and late work comes before any new task."""
        self.take_in_late_work()
        return None

    def post(self, task: Task) -> Posted:
        """An open task in the ledger is all that the page needs."""
        return Posted(task.token, task.pairs)

    def parse(self, raw: str) -> Parsed:
        return form.to_replies(self.campaign.config.kind, form.decode(raw))

    def conclude(self) -> None:
        self.take_in_late_work()

    def set_barred(self, worker: str, barred: bool) -> None:
        """The page reads bars from the ledger, so only the planner needs to be told."""
        with self.campaign.write() as connection:
            # The bar may leave nobody who can answer.
            queue.wake(connection, self.campaign, "plan")

    def may_do_more(self, connection: Connection, history: Sequence[Visit]) -> bool:
        """Whether the person who made these visits is under the cap, and not barred or erased."""
        if not history:
            return True
        theirs = barred_workers(self.campaign.id).filter_by(worker=history[0].worker)
        barred = self.campaign.config.raters.select and connection.scalar(theirs) is not None
        erased = history[0].person in Aliases.read(connection, self.campaign)
        return self._is_under_cap(history) and not barred and not erased

    def tasks_with_visits(self) -> list[tuple[Task, Sequence[Visit]]]:
        """Every task that has been offered."""
        table = tables.tasks
        offered = select(table).where(
            table.c.campaign_id == self.campaign.id, table.c.external_id.is_not(None)
        )
        with self.campaign.ledger.read() as connection:
            by_task = visits.grouped(connection, self.campaign, "task_id")
            rows = connection.execute(offered.order_by(table.c.number)).all()
        return [(tasks.as_task(self.campaign, row), by_task.get(row.id, [])) for row in rows]


def _places_held(history: Sequence[Visit]) -> int:
    return len(history) - len(visits.in_state(history, VisitState.LAPSED))


def _new_site() -> dict[str, object]:
    return {"port": _free_port(), "link": secrets.token_hex(12), "secret": secrets.token_hex(32)}


def _free_port() -> int:
    while True:
        try:
            with socket.create_server(("127.0.0.1", port := secrets.choice(PORTS))):
                return port
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
