"""The panel as a platform. Each task has one place, and is made when a rater presses Start."""

import hmac
import time
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from limits import RateLimitItemPerMinute
from sqlalchemy import Connection

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.tables import CampaignState
from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import Listing, Payment, Progress, Task, Terms
from pairgauge.campaign.records import consent, queue, tasks
from pairgauge.items import Item
from pairgauge_tasks.page import dealing, notices, visits
from pairgauge_tasks.page.notices import Notice, NoticeError
from pairgauge_tasks.page.platform import Arrival, Farewell, Greeting, PagePlatform
from pairgauge_tasks.page.visits import Visit
from pairgauge_tasks.panel import identity, links
from pairgauge_tasks.panel.invitations import write_invitations
from pairgauge_tasks.panel.options import PanelOptions

MAX_NO_SHOWS = 3
ARRIVAL_WINDOW_MINUTES = 10
# One address may hold this many unfinished tasks for each one that it leaves to everybody else.
HELD_PER_TASK_LEFT = 4


class Panel(PagePlatform):
    """Raters whom the researcher invites and pays."""

    Options = PanelOptions
    on_demand = True

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self.options = PanelOptions.of(campaign.config.platform)
        self.knows_by_cookie = not self.options.invitations
        self.link_names_person = self.options.names_people
        # A submission wakes its own step, so looking only serves to find abandoned tasks.
        self.poll_seconds = self.shortest_poll = min(30, campaign.config.pay.allowed_seconds / 4)
        self._rate = RateLimitItemPerMinute(
            self.options.arrivals_per_address, ARRIVAL_WINDOW_MINUTES
        )

    @classmethod
    def quote(cls, config: Config, items: Sequence[Item]) -> Terms:
        options, notes = PanelOptions.of(config.platform), []
        paid = bool(config.pay.reward_cents + config.pay.bonus_cents)
        if paid:
            notes.append("You pay the panel yourself: payments.csv lists who is owed what.")
        if options.invitations:
            notes.append("Each rater's personal link goes to invitations.csv, with the results.")
        invited = len(options.invitations) or None
        return Terms(
            paid, lambda *_: 0, currency=options.currency, most_raters=invited, notes=notes
        )

    def prepare(self) -> None:
        super().prepare()
        open_link = self.join_url(self.link) if self.knows_by_cookie else None
        with self.campaign.write() as connection:
            self.campaign.update(connection, join_url=open_link)
        self._write_invitations()

    def forget(self) -> None:
        if self.campaign.folder.is_dir():
            self._write_invitations()

    def person_at(self, arrival: Arrival) -> str:
        if self.knows_by_cookie and hmac.compare_digest(arrival.link, self.link):
            given = links.parameters(self.options, arrival.query)
            code = identity.rater_code(
                self.secret, links.identifying(self.options, given, arrival.cookie)
            )
            while code in self.erased:  # Their browser now brings a newcomer.
                code = identity.rater_code(self.secret, code)
            return code
        if arrival.link in self._invited:
            return self._invited[arrival.link]
        raise NoticeError(notices.UNKNOWN_LINK)

    def greet(self, arrival: Arrival) -> Greeting:
        person = self.person_at(arrival)
        with self.campaign.ledger.read() as connection:
            history = visits.of_person(connection, self.campaign, person)
            if under_way := visits.in_state(history, VisitState.OPEN):
                return Greeting(resume=under_way[0].token)
            refusal = self._refusal(connection, history)
        if refusal:
            raise NoticeError(refusal)
        self._parameters(arrival, history)
        return Greeting(
            ask_name=not self.link_names_person and self.terms.real_money and not history,
            questions=dealing.page_length(self.campaign.config, len(self.campaign.items)),
        )

    def admit(self, arrival: Arrival, name: str) -> str:
        campaign, person = self.campaign, self.person_at(arrival)
        by_cookie = self.knows_by_cookie
        network = identity.network_of(self.secret, arrival.address) if by_cookie else None
        with campaign.write() as connection:
            history = visits.of_person(connection, campaign, person)
            if under_way := visits.in_state(history, VisitState.OPEN):
                return under_way[0].token
            if refusal := self._refusal(connection, history, network):
                raise NoticeError(refusal)
            given = self._parameters(arrival, history)
            if network and not history and not self.limiter.hit(self._rate, network):
                raise NoticeError(notices.CROWDED)
            task_id = dealing.open_task(
                connection, campaign, self.terms, dealing.pairs_had(history)
            )
            queue.wake(connection, campaign, "plan")
            named = f"{person} {name}" if name and not self.link_names_person else person
            worker = history[0].worker if history else named
            consent.record(connection, campaign, worker)
            return visits.add(
                connection,
                campaign,
                task_id=task_id,
                person=person,
                worker=worker,
                parameters=given or None,
                external_id=f"visit-{task_id}",
                address=network,
                started_at=time.time(),
                expires_at=time.time() + campaign.config.pay.allowed_seconds + self.grace_seconds,
            )

    def farewell(self, visit: Visit) -> Farewell:
        with self.campaign.ledger.read() as connection:
            history = visits.of_person(connection, self.campaign, visit.person)
            welcome = (
                self.campaign.row(connection).state == CampaignState.RUNNING
                and self.may_do_more(connection, history)
                and self.room(connection, history) > 0
            )
        personal = identity.invitation_link(self.secret, visit.person)
        link = self.link if self.knows_by_cookie else personal
        welcome = welcome and (self.knows_by_cookie or personal in self._invited)
        given = visit.parameters or {}
        return Farewell(
            code=visit.person if self.knows_by_cookie else None,
            again_url=links.with_query(f"../join/{link}", given) if welcome else None,
            redirect=links.redirect(self.options, given, visit.person),
        )

    def accepts_late_work(self, visit: Visit) -> bool:
        return True

    def collect(self, task: Task) -> Progress:
        with self.campaign.ledger.read() as connection:
            rows = visits.of_task(connection, self.campaign, task.number)
        if any(_is_abandoned(visit) for visit in rows):
            with self.campaign.write() as connection:
                rows = visits.of_task(connection, self.campaign, task.number)
                for visit in filter(_is_abandoned, rows):
                    visits.lapse(connection, visit)
                rows = visits.of_task(connection, self.campaign, task.number)
        return _progress(rows)

    def pay(self, payment: Payment) -> Literal["paid", "owed"]:
        return "owed" if payment.amount else "paid"

    def close(self, task: Task) -> None:
        """Nothing is on offer: a task is created only when a rater starts it."""

    def books(self) -> Sequence[Listing]:
        return [
            Listing(task, _progress(rows), on_offer=False, paid={})
            for task, rows in self.tasks_with_visits()
        ]

    def may_do_more(self, connection: Connection, history: Sequence[Visit]) -> bool:
        return (
            len(visits.in_state(history, VisitState.LAPSED)) < MAX_NO_SHOWS
            and dealing.has_fresh_page(self.campaign, dealing.pairs_had(history))
            and super().may_do_more(connection, history)
        )

    def exhausted(self) -> bool:
        invited = [name for name in self.options.invitations if name not in self.erased]
        with self.campaign.ledger.read() as connection:
            if self.knows_by_cookie and self.raters_allowed(connection, []) != 0:
                return False  # A newcomer is welcome.
            # From the end of the list, where people are the least likely to have done their share.
            people = visits.people(connection, self.campaign) if self.knows_by_cookie else invited
            histories = (visits.of_person(connection, self.campaign, p) for p in reversed(people))
            return not any(
                self.may_do_more(connection, history)
                and self.raters_allowed(connection, history) != 0
                for history in histories
            )

    @cached_property
    def _invited(self) -> dict[str, str]:
        """Names by link."""
        names = (name for name in self.options.invitations if name not in self.erased)
        return {identity.invitation_link(self.secret, name): name for name in names}

    def _write_invitations(self) -> None:
        personal = {name: self.join_url(link) for link, name in self._invited.items()}
        write_invitations(self.campaign.folder, personal)

    def _parameters(self, arrival: Arrival, history: Sequence[Visit]) -> dict[str, str]:
        """The link's, or else those of the person's last visit. Raises NoticeError if too few."""
        earlier = history[-1].parameters if history else None
        given = links.parameters(self.options, arrival.query) or earlier or {}
        links.check_complete(self.options, given)
        return given

    def _refusal(
        self, connection: Connection, history: Sequence[Visit], network: str | None = None
    ) -> Notice | None:
        """Why the person who made these visits cannot start a task now."""
        campaign = self.campaign
        state = campaign.row(connection).state
        if state != CampaignState.RUNNING:
            over = state in (CampaignState.STOPPING, CampaignState.FINISHED)
            return notices.CLOSED if over else notices.PAUSED
        if not self.may_do_more(connection, history):
            return notices.NOTHING_MORE
        room = self.room(connection, history)
        online = campaign.config.mode == "online"
        if not room and not self._may_come_free(connection, history):
            return notices.FILLED
        if not room or (online and tasks.count_in_flight(connection, campaign)):
            return notices.FULL
        if (
            network
            and visits.count_open_at(connection, campaign, network) >= HELD_PER_TASK_LEFT * room
        ):
            return notices.CROWDED
        return None

    def _may_come_free(self, connection: Connection, history: Sequence[Visit]) -> bool:
        """Whether a person for whom there is no room gets some if another gives up."""
        if self.raters_allowed(connection, history) != 0:
            return True  # If the money is gone for good, the campaign is about to end.
        return visits.count_finishers(connection, self.campaign) < (
            self.campaign.config.budget.raters or 0
        )


def _is_abandoned(visit: Visit) -> bool:
    expired = visit.expires_at is not None and visit.expires_at < time.time()
    return visit.state == VisitState.OPEN and expired


def _progress(rows: Sequence[Visit]) -> Progress:
    at_work = len(visits.in_state(rows, VisitState.OPEN))
    return Progress(visits.submissions(rows), finished=not at_work, at_work=at_work)
