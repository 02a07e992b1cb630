"""Keeping the places that Prolific can fill equal to the free seats in the ledger.

A study's places can only rise, and Prolific reopens one whenever somebody leaves. So where it could
fill more than are reserved, more are reserved. If the budget has no room, the study is paused, and
if that cannot resolve itself, a smaller study takes over.
"""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import Connection

from pairgauge.campaign import control, queue
from pairgauge.campaign.ledger.tables import CampaignState
from pairgauge.campaign.platform import WaitError
from pairgauge_tasks.page import visits
from pairgauge_tasks.page.platform import PagePlatform
from pairgauge_tasks.prolific.client import Json
from pairgauge_tasks.prolific.seating import HOLDING, LIVE, Seating
from pairgauge_tasks.prolific.studies import Studies, Study

PAGE_SILENCE_SECONDS = 45
_TURN = "prolific turn"


class TurnTakenError(Exception):
    """Another process is steering, and will do all that this one would have."""


class Steering:
    """One look at Prolific, and what follows from it. Only one process steers at a time."""

    def __init__(self, platform: PagePlatform, studies: Studies) -> None:
        self._platform = platform
        self._campaign = platform.campaign
        self._studies = replace(studies, before_change=self._keep_turn)
        self._token = secrets.token_hex(8)
        self._began = False

    def run(self) -> None:
        self._keep_turn()
        try:
            self._steer()
        finally:
            with self._turn() as connection:
                self._campaign.remember(connection, _TURN, {"token": "", "until": 0})

    def _steer(self) -> None:
        studies, memos = self._studies, self._studies.memos
        running = self._campaign.peek().state == CampaignState.RUNNING
        served = abs(time.time() - (memos["page_seen"] or 0)) < PAGE_SILENCE_SECONDS
        current_id = memos["current"]
        # Paused before it is listed, so that the list has everybody who got in.
        known = [
            study if running and served and study.id == current_id else studies.hold(study)
            for study in studies.read()
        ]
        listed = {submission["id"]: submission for submission in studies.submissions(known)}
        with self._turn() as connection:
            Seating(self._platform, connection).follow(listed)
        for study in known:
            if study.id != current_id and not _count(listed, study, LIVE):
                studies.end(study)
        current = next((study for study in known if study.id == current_id), None)
        if running and served and not (current and self._yield_to_owner(current, listed)):
            self._recruit(current, listed)
        with self._turn() as connection:
            Seating(self._platform, connection).close_tasks(listed, withdrawn=not running)
        if running and not served:
            raise WaitError(
                "The rating page is not being served, so nobody is recruited. "
                "Start `pairgauge serve`."
            )

    def _yield_to_owner(self, study: Study, listed: Mapping[str, Json]) -> bool:
        """Pause the campaign if somebody else paused or stopped its study on Prolific."""
        memos = self._studies.memos
        stopped = (
            study.status == "COMPLETED"
            and _count(listed, study, HOLDING) < study.places
            and self._lists_every_visit(study, listed)  # Or it may simply be full.
        )
        if not (stopped or (study.status == "PAUSED" and not memos["held"])):
            return False
        control.pause(self._campaign)
        with self._turn() as connection:
            what = "stopped" if stopped else "paused"
            self._campaign.record_change(connection, f"study {study.id} was {what} on Prolific")
        memos.note(held=True, current=None if stopped else study.id)
        return True

    def _lists_every_visit(self, study: Study, listed: Mapping[str, Json]) -> bool:
        with self._campaign.ledger.read() as connection:
            known = visits.grouped(connection, self._campaign, "study").get(study.id, [])
        return all(visit.external_id in listed for visit in known)

    def _recruit(self, study: Study | None, listed: Mapping[str, Json]) -> None:
        bought = 0 if study is None or study.draft else study.places
        with self._turn() as connection:
            seating = Seating(self._platform, connection)
            tally = seating.tally(listed, study.id if study else None)
            uncovered = bought - tally.firm - tally.free
            may_add = self._campaign.config.mode != "online"
            while uncovered > 0 and may_add and seating.add_seat(set()):
                uncovered -= 1
                tally = replace(tally, free=tally.free + 1)
        if study is None:
            if tally.free:
                # A study that a restored ledger had forgotten is counted before it is touched.
                created = self._studies.create(tally.free)
                if created.draft:
                    self._studies.offer(created, tally.free, taken=0)
        elif uncovered <= 0:
            if tally.free:
                taken = _count(listed, study, HOLDING)
                self._studies.offer(study, tally.firm + tally.free, taken)
        elif study.offering:
            self._studies.hold(study)
        elif tally.free and uncovered > tally.pending:
            self._studies.memos.note(current=None)

    def _keep_turn(self) -> None:
        with self._turn():
            pass

    @contextmanager
    def _turn(self) -> Iterator[Connection]:
        """A transaction that takes or renews the turn. A dead process loses it after one lease."""
        with self._campaign.write() as connection:
            now, turn = time.time(), self._campaign.recall(connection, _TURN)
            held = turn and 0 < turn["until"] - now <= queue.LEASE_SECONDS
            # Once somebody else has had the turn, what this process read is out of date.
            if turn and turn["token"] != self._token and (held or self._began):
                raise TurnTakenError
            self._began = True
            mine = {"token": self._token, "until": now + queue.LEASE_SECONDS}
            self._campaign.remember(connection, _TURN, mine)
            yield connection


def _count(listed: Mapping[str, Json], study: Study, statuses: tuple[str, ...]) -> int:
    return sum(
        each["study_id"] == study.id and each["status"] in statuses for each in listed.values()
    )
