"""Prolific as a platform. It recruits and pays; the answers only ever come to our own page."""

import hmac
import re
import statistics
import time
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from http import HTTPStatus

from limits import RateLimitItemPerMinute
from sqlalchemy import Connection

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.tables import CampaignState
from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import (
    Listing,
    Parsed,
    Payment,
    PlatformError,
    Progress,
    RefusedError,
    Task,
    Terms,
)
from pairgauge.campaign.records import consent, queue
from pairgauge.errors import InputError
from pairgauge.items import Item
from pairgauge.language import translatable
from pairgauge.money import to_decimal
from pairgauge_tasks.page import notices, visits
from pairgauge_tasks.page.notices import Notice, NoticeError
from pairgauge_tasks.page.platform import Arrival, Farewell, Greeting, PagePlatform
from pairgauge_tasks.page.visits import Visit
from pairgauge_tasks.prolific import account, quoting
from pairgauge_tasks.prolific.books import listings
from pairgauge_tasks.prolific.client import Client, InvalidError, api_token
from pairgauge_tasks.prolific.closing import pause_before_closing
from pairgauge_tasks.prolific.description import URL_PARAMETERS
from pairgauge_tasks.prolific.options import ProlificOptions
from pairgauge_tasks.prolific.payments import Outcome, Payer
from pairgauge_tasks.prolific.register import Register
from pairgauge_tasks.prolific.replies import COMPLETE, LIVE
from pairgauge_tasks.prolific.seating import Seating
from pairgauge_tasks.prolific.steering import Steering
from pairgauge_tasks.prolific.studies import Studies, read_state, write_state
from pairgauge_tasks.prolific.submissions import Submissions

COMPLETION_URL = "https://app.prolific.com/submissions/complete"
# Each check of an unknown session is a call to Prolific, which payments must not queue behind.
CHECKS_PER_ADDRESS = RateLimitItemPerMinute(120)
NOT_FROM_PROLIFIC = Notice(
    HTTPStatus.FORBIDDEN,
    translatable("Prolific does not know this session"),
    translatable(
        "Please open the study from your Prolific account. If you just did, try again in a moment. "
        "A researcher's preview is not a session, and gets no task."
    ),
    passing=True,
)
NO_SEAT = Notice(
    HTTPStatus.CONFLICT,
    translatable("We have no task for you just now"),
    translatable(
        "We are sorry. Please try once more, and otherwise return the study on Prolific. "
        "A return does not count against you."
    ),
    passing=True,
)
_ID = re.compile(r"[0-9A-Za-z]{1,64}")


class Prolific(PagePlatform):
    """Raters whom Prolific recruits and pays."""

    Options = ProlificOptions

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self.poll_seconds = quoting.options_of(campaign.config).poll_seconds
        self.shortest_poll = self.poll_seconds / 2
        self._last_look: tuple[float, str, PlatformError | None] | None = None

    @classmethod
    def quote(cls, config: Config, items: Sequence[Item]) -> Terms:
        return quoting.quote(config)

    @cached_property
    def _client(self) -> Client:
        return Client(self.campaign.ledger, quoting.options_of(self.campaign.config))

    @cached_property
    def _studies(self) -> Studies:
        code = hmac.digest(self.secret, b"completion", "sha256").hex()[:8].upper()
        return Studies(self.campaign, self._client, self.join_url(self.link), code)

    @cached_property
    def _submissions(self) -> Submissions:
        return Submissions(self.campaign, self._client)

    @cached_property
    def _register(self) -> Register:
        return Register(self._submissions)

    def prepare(self) -> int:
        super().prepare()
        config = self.campaign.config
        try:
            balance = account.checked_balance(self._client, config)
            if self.campaign.peek().state == CampaignState.NEW:
                cost = self._studies.projected_cost()
                account.check_fee(config, cost.rewards + cost.fees + cost.tax)
            else:
                self._studies.recover()
        except RefusedError as error:
            raise InputError(str(error)) from None
        if config.raters.select:
            self._studies.group("barred_group")
        return balance

    def collect(self, task: Task) -> Progress:
        failure = self._look()
        with self.campaign.ledger.read() as connection:
            rows = visits.of_task(connection, self.campaign, task.number)
            finished = task.number in Seating(self, connection).closed()
            uncollected = visits.has_uncollected(connection, rows)
        # Stored answers come in even while Prolific is out of reach.
        if failure and not (finished or uncollected):
            raise failure
        at_work = len(visits.in_state(rows, VisitState.OPEN))
        return Progress(visits.submissions(rows), finished, at_work)

    def close(self, task: Task) -> None:
        """The study has no place of this task's own: it pauses as a whole, with the campaign."""
        self._look()

    def parse(self, raw: str) -> Parsed:
        if not raw:
            raise ValueError("Finished on Prolific with no answers. Not approved: review it there.")
        return super().parse(raw)

    def pay(self, payment: Payment) -> Outcome:
        return Payer(self.campaign, self._client).pay(payment)

    def top_up(self) -> int:
        listed = self._submissions.of(self._studies.read())
        times = [s.seconds_taken for s in listed if s.status in COMPLETE and s.seconds_taken]
        due = quoting.shortfall(self.campaign.config, Decimal(statistics.median(times or [0])))
        if due:
            note = f"an adjustment payment of {to_decimal(due)} a task is due on Prolific's website"
            if (beyond := due - self.terms.top_up) > 0:
                note += f", which is {to_decimal(beyond)} beyond the reserved top-up"
            with self.campaign.write() as connection:
                self.campaign.record_change(connection, note)
        return due

    def conclude(self) -> None:
        super().conclude()
        with self.campaign.write() as connection:  # The page may be closed by now.
            Seating(self, connection).reseat_late()
        known = self._studies.read()
        for study in known:
            self._studies.end(study)
        self._submissions.of(known)  # Work that is not approved may have been returned since.

    def set_barred(self, worker: str, barred: bool) -> None:
        super().set_barred(worker, barred)
        if group := read_state(self.campaign).barred_group:
            path = f"participant-groups/{group}/participants/"
            self._client.call("POST" if barred else "DELETE", path, {"participant_ids": [worker]})

    def books(self) -> Sequence[Listing]:
        self._register = Register(self._submissions)  # The ledger may have been restored.
        return listings(self, self._studies, with_pay=True)

    def unfinished(self) -> Sequence[Listing]:
        found = listings(self, self._studies, with_pay=False)
        return [each for each in found if not each.progress.finished]

    def person_at(self, arrival: Arrival) -> str:
        return self._session(arrival)[0]

    def accepts_late_work(self, visit: Visit) -> bool:
        """Prolific is not asked, so that an outage loses no answers."""
        with self.campaign.ledger.read() as connection:
            return Seating(self, connection).may_be_late(visit)

    def room(self, connection: Connection, history: Sequence[Visit]) -> int:
        return 0 if Seating(self, connection).awaits_books() else super().room(connection, history)

    def take_in_late_work(self) -> None:
        with self.campaign.write() as connection:
            Seating(self, connection).reseat_late()
        super().take_in_late_work()

    def greet(self, arrival: Arrival) -> Greeting:
        visit = self._visit(*self._session(arrival))
        begun = visit is not None and (visit.started_at or visit.state != VisitState.OPEN)
        return Greeting(resume=visit.token if visit and begun else None)

    def admit(self, arrival: Arrival, name: str) -> str:
        session = self._session(arrival)
        if self._visit(*session) is None:
            if not self.limiter.hit(CHECKS_PER_ADDRESS, arrival.address):
                raise NoticeError(notices.CROWDED)
            self._seat(*session)
        if (visit := self._visit(*session)) is None:
            raise NoticeError(NO_SEAT)
        if visit.started_at is None:
            with self.campaign.write() as connection:
                if visits.change(connection, visit, started_at=time.time()):
                    consent.record(connection, self.campaign, visit.worker)
        return visit.token

    def farewell(self, visit: Visit) -> Farewell:
        code = self._studies.completion_code
        return Farewell(code, f"{COMPLETION_URL}?cc={code}")

    def page_started(self) -> None:
        api_token()  # Arrivals cannot be checked without it, so say so now.
        super().page_started()
        self.page_alive()
        with self.campaign.write() as connection:
            queue.retry(connection, self.campaign)

    def page_alive(self) -> None:
        write_state(self.campaign, page_seen=time.time())
        super().page_alive()

    def page_stopped(self) -> None:
        pause_before_closing(self._studies)

    def _look(self, afresh: bool = False) -> PlatformError | None:
        """Steer the study, unless that has just been done for another task. Gives any failure."""
        state, last = self.campaign.peek().state, self._last_look
        recent = last and time.monotonic() - last[0] < self.shortest_poll and last[1] == state
        if last and recent and not afresh:
            return last[2]
        failure = None
        try:
            Steering(self, self._studies, self._register).run()
        except queue.LeaseLostError:
            return None
        except PlatformError as error:
            failure = error
        self._last_look = (time.monotonic(), state, failure)
        return failure

    def _session(self, arrival: Arrival) -> tuple[str, str, str]:
        """The participant, study and submission that the address names."""
        if not hmac.compare_digest(arrival.link, self.link):
            raise NoticeError(notices.UNKNOWN_LINK)
        person, study, submission = (arrival.query.get(name, "") for name in URL_PARAMETERS)
        ours = study in read_state(self.campaign).studies
        if not (ours and _ID.fullmatch(person) and _ID.fullmatch(submission)):
            raise NoticeError(NOT_FROM_PROLIFIC)
        if person in self.erased:
            raise NoticeError(notices.NOTHING_MORE)
        return person, study, submission

    def _visit(self, person: str, study: str, submission: str) -> Visit | None:
        with self.campaign.ledger.read() as connection:
            history = visits.of_person(connection, self.campaign, person)
        mine = [
            visit for visit in history if (visit.study, visit.external_id) == (study, submission)
        ]
        return mine[-1] if mine else None

    def _seat(self, person: str, study: str, submission: str) -> None:
        try:
            found = self._submissions.read(submission)
        except InvalidError:
            raise NoticeError(NOT_FROM_PROLIFIC) from None
        if (found.participant, found.study_id) != (person, study):
            raise NoticeError(NOT_FROM_PROLIFIC)
        if found.status not in LIVE:
            raise NoticeError(notices.EXPIRED)
        with self.campaign.ledger.read() as connection:
            room = any(free > 0 for _, free in Seating(self, connection).free_seats())
        if not room:
            self._look(afresh=True)  # Perhaps they have the place of somebody who has just left.
        with self.campaign.write() as connection:
            if self.campaign.row(connection).state != CampaignState.FINISHED:
                Seating(self, connection).seat(found)
