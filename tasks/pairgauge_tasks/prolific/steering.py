"""Keeping the places that Prolific can fill equal to the free seats in the ledger.

A study's places can only rise, and Prolific reopens one whenever somebody leaves. So where it could
fill more than are reserved, more are reserved. If the budget has no room, the study is paused, and
if that cannot resolve itself, a smaller study takes over. So does a new study when overdue people
keep the last places of the current one.
"""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import Connection

from pairgauge.campaign.ledger.platforms import prolific_state
from pairgauge.campaign.ledger.tables import CampaignState
from pairgauge.campaign.platform import WaitError
from pairgauge.campaign.records import budget, control, payroll, queue
from pairgauge_tasks.page.platform import PagePlatform
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.register import Register
from pairgauge_tasks.prolific.replies import COMPLETE, LIVE, OVERDUE, Study, Submission
from pairgauge_tasks.prolific.seating import Seating
from pairgauge_tasks.prolific.studies import Studies, read_state, write_state
from pairgauge_tasks.prolific.submissions import Submissions, unearned

PAGE_SILENCE_SECONDS = 45


class Steering:
    """One look at Prolific, and what follows from it. Only one process steers at a time."""

    def __init__(self, platform: PagePlatform, studies: Studies, register: Register) -> None:
        self._platform = platform
        self._campaign = platform.campaign
        self._studies = replace(studies, before_change=self._renew_lease)
        self._submissions = Submissions(platform.campaign, studies.client)
        self._register = register
        self._token = secrets.token_hex(8)
        self._began = False

    def run(self) -> None:
        """Raises LeaseLostError if another process is steering, which then does the same work."""
        self._renew_lease()
        try:
            self._steer()
        finally:
            with self._leased() as connection:
                prolific_state.write(connection, self._campaign.id, lease=None, leased_until=0)

    def _steer(self) -> None:
        studies, state = self._studies, read_state(self._campaign)
        running = self._campaign.peek().state == CampaignState.RUNNING
        served = abs(time.time() - state.page_seen) < PAGE_SILENCE_SECONDS
        current_id = state.current
        if current_id and not (running or state.halted):
            write_state(self._campaign, halted=True)
        with self._campaign.ledger.read() as connection:
            offering = running and self._may_offer(connection)
        # Paused before it is listed, so that the list has everybody who got in.
        known = [
            study if offering and served and study.id == current_id else studies.hold(study)
            for study in studies.read()
        ]
        listed = self._register.poll(known)
        with self._leased() as connection:
            seating = Seating(self._platform, connection)
            seating.follow_open_visits(listed)
            # A debt can arise after its submission was last read.
            payroll.cancel_unearned(connection, self._campaign, unearned(listed.values()))
            followed = list(filter(seating.follow, self._register.to_follow(listed)))
        self._register.mark_followed(followed)
        for study in known:
            at_work = any(each.status in LIVE for each in _of(study, listed))
            if study.id != current_id and not at_work:
                studies.end(study)
        current = next((study for study in known if study.id == current_id), None)
        if offering and served and self._may_recruit(current, listed):
            self._recruit(current, listed)
        with self._leased() as connection:
            Seating(self._platform, connection).close_tasks(listed, withdrawn=not offering)
        if running and not served:
            raise WaitError(
                "The rating page is not being served, so nobody is recruited. "
                "Start `pairgauge serve`."
            )

    def _may_offer(self, connection: Connection) -> bool:
        """Money that was recovered from the books may have left no room for the free seats."""
        row, debts = self._campaign.row(connection), budget.unfunded(connection, self._campaign)
        return row.state == CampaignState.RUNNING and not budget.excess(row, debts)

    def _may_recruit(self, study: Study | None, listed: Mapping[str, Submission]) -> bool:
        """Pauses the campaign if its owner has paused or stopped the study on Prolific."""
        # After a withdrawal or an update, nothing can be reserved with the settings at hand.
        if self._campaign.peek().revision != self._campaign.revision:
            return False
        if study is None:
            return True
        # The list explains the study's status only if that did not change meanwhile.
        now = self._studies.get(study.id)
        if (now.status, now.places) != (study.status, study.places):
            return False
        resumed = read_state(self._campaign).halted
        if (what := self._owners_halt(study, _of(study, listed))) is None:
            if resumed:
                write_state(self._campaign, halted=False)
            return True
        self._renew_lease()
        if not resumed:  # A resume is the owner's later word.
            control.pause(self._campaign, because=f"study {study.id} was {what} on Prolific")
        current = None if study.ended else study.id
        write_state(self._campaign, held=True, halted=False, current=current)
        return False

    def _owners_halt(self, study: Study, listed: list[Submission]) -> str | None:
        state = read_state(self._campaign)
        unfinished = study.places - sum(each.status in COMPLETE for each in listed)
        undone, accounted_for = sum(each.undone for each in listed), state.undone
        what = None
        if study.ended and unfinished > 0:
            what = "stopped"
        elif study.status == "PAUSED" and not state.held:
            # Prolific itself pauses a full study when a submission is returned or rejected.
            if 0 < unfinished <= undone - accounted_for:
                write_state(self._campaign, held=True)
            else:
                what = "paused"
        if what and len(listed) < self._submissions.counts(study).total:
            raise WaitError(f"Prolific has yet to list every submission to study {study.id}.")
        if undone != accounted_for:
            write_state(self._campaign, undone=undone)
        return what

    def _recruit(self, study: Study | None, listed: Mapping[str, Submission]) -> None:
        bought = 0 if study is None or study.draft else study.places
        with self._leased() as connection:
            seating = Seating(self._platform, connection)
            if seating.awaits_books() and not (study and study.offering):
                return
            if not self._may_offer(connection):  # The books may have been read during the poll.
                return
            tally = seating.tally(listed, study.id if study else None)
            uncovered = bought - tally.firm - tally.free
            may_add = self._campaign.config.mode != "online"
            while uncovered > 0 and may_add and seating.add_seat(set()):
                uncovered -= 1
                tally = replace(tally, free=tally.free + 1)
            # Prolific itself limits a person's tasks within one study.
            is_first = study is not None and len(seating.state().studies) == 1
            done = [] if is_first else seating.capped()
        if study is None:
            # A study that a restored ledger had forgotten is counted before it is touched.
            if tally.free and (created := self._studies.create(tally.free)).draft:
                self._studies.offer(created, tally.free, done)
        elif uncovered > 0 and study.offering:
            self._studies.hold(study)
        elif uncovered > 0:
            if tally.free and uncovered > tally.pending:
                write_state(self._campaign, current=None)
        elif 0 < tally.free <= self._stuck(study, listed):
            write_state(self._campaign, current=None)
        elif tally.free:
            self._studies.offer(study, tally.firm + tally.free, done)

    def _stuck(self, study: Study, listed: Mapping[str, Submission]) -> int:
        """The places that Prolific has left with overdue people for all of the grace period."""
        config, grace = self._campaign.config, self._platform.grace_seconds
        return sum(
            each.status == OVERDUE and quoting.seconds_late(config, each) > grace
            for each in _of(study, listed)
        )

    def _renew_lease(self) -> None:
        with self._leased():
            pass

    @contextmanager
    def _leased(self) -> Iterator[Connection]:
        """A transaction that takes or renews the lease. Raises LeaseLostError if another has it."""
        with self._campaign.write() as connection:
            now, state = time.time(), prolific_state.read(connection, self._campaign.id)
            held = 0 < state.leased_until - now <= queue.LEASE_SECONDS
            # Once another process has had the lease, what this one read is out of date.
            if state.lease != self._token and (held or self._began):
                raise queue.LeaseLostError
            self._began = True
            mine = {"lease": self._token, "leased_until": now + queue.LEASE_SECONDS}
            prolific_state.write(connection, self._campaign.id, **mine)
            yield connection


def _of(study: Study, listed: Mapping[str, Submission]) -> list[Submission]:
    return [each for each in listed.values() if each.study_id == study.id]
