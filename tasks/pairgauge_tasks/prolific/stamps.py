"""Noticing that a restored ledger lacks bonuses which Prolific does not show yet.

Prolific shows a bonus minutes late, and a new name at once. So each attempt to send one is first
added to a tally of cents in its study's internal name. A ledger that is behind it may lack some.
"""

import re
import time
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import upsert
from pairgauge.campaign.ledger.platforms import bonuses
from pairgauge.campaign.platform import RefusedError, WaitError
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.client import Client, InvalidError, parse
from pairgauge_tasks.prolific.replies import Identified, ListedStudy

_STAMP = re.compile(r" \[bonuses (\d{1,12}) at (\d{1,12})\]")


@dataclass(frozen=True)
class Stamp:
    """One attempt to send a bonus, with the study's tally before and after it."""

    campaign: Campaign
    client: Client
    study: ListedStudy
    before: int
    after: int

    @classmethod
    def following(cls, campaign: Campaign, client: Client, study_id: str, cents: int) -> "Stamp":
        """Raises WaitError while a bonus that the ledger lacks may be on its way."""
        study = client.get(ListedStudy, f"studies/{study_id}/")
        before = settled_tally(campaign, study)
        return cls(campaign, client, study, before, before + cents)

    def put_on_study(self) -> None:
        if not (name := _STAMP.sub("", self.study.internal_name or "")):
            return  # The name that a restored ledger finds the study by must not be lost.
        change = {"internal_name": f"{name} [bonuses {self.after} at {int(time.time())}]"}
        with suppress(InvalidError, RefusedError):  # People must be paid all the same.
            parse(Identified, self.client.call("PATCH", f"studies/{self.study.id}/", change))

    def is_latest(self, connection: Connection) -> bool:
        """If not, a backup may have this tally without this bonus."""
        return _tally(connection, self.study.id) <= self.before

    def enter(self, connection: Connection) -> None:
        """For when the bonus is entered, or will certainly not be sent."""
        if _tally(connection, self.study.id) < self.after:
            tally = {"amount": self.after, "sent_at": time.time()}
            insert = upsert(connection, bonuses).values(
                campaign_id=self.campaign.id, token=self.study.id, submission="", **tally
            )
            connection.execute(insert.on_conflict_do_update(index_elements=["token"], set_=tally))


def settled_tally(campaign: Campaign, study: ListedStudy, shown: int = 0) -> int:
    """Raises WaitError if it has lately gone beyond both the ledger's and the cents `shown`."""
    found = _STAMP.search(study.internal_name or "")
    theirs, made_at = map(int, found.groups()) if found else (0, 0)
    with campaign.ledger.read() as connection:
        ours = _tally(connection, study.id)
    patience = 60 * quoting.options_of(campaign.config).bonus_wait_minutes
    if theirs > max(ours, shown) and abs(age := time.time() - made_at) <= patience:
        raise WaitError(
            f"Study {study.id} may have a bonus on its way that the ledger lacks, as one that was "
            f"restored would. Wait up to {(patience - age) // 60 + 1:.0f} min for it to show "
            "(platform.bonus_wait_minutes)."
        )
    return max(theirs, ours)


def _tally(connection: Connection, study_id: str) -> int:
    return connection.scalar(select(bonuses.c.amount).filter_by(token=study_id)) or 0
