"""Noticing that a restored ledger lacks bonuses which Prolific does not show yet.

Prolific shows a bonus minutes late, and a new name at once. So each bonus is first counted in its
study's internal name. A ledger that is behind that count may lack some.
"""

import re
import time
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import upsert
from pairgauge.campaign.ledger.platforms import bonuses
from pairgauge.campaign.platform import WaitError
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.client import Client, InvalidError, parse
from pairgauge_tasks.prolific.replies import Identified, ListedStudy

_STAMP = re.compile(r" \[bonus (\d{1,9}) at (\d{1,12})\]")


@dataclass(frozen=True)
class Stamp:
    """The number of one attempt to send a bonus in a study."""

    campaign: Campaign
    client: Client
    study_id: str
    name: str
    number: int

    @classmethod
    def following(cls, campaign: Campaign, client: Client, study_id: str) -> "Stamp":
        """Raises WaitError while a bonus that the ledger lacks may be on its way."""
        name = client.get(ListedStudy, f"studies/{study_id}/").internal_name or ""
        theirs, made_at = map(int, found.groups()) if (found := _STAMP.search(name)) else (0, 0)
        with campaign.ledger.read() as connection:
            ours = _count(connection, study_id)
        patience = 60 * quoting.options_of(campaign.config).bonus_wait_minutes
        if theirs > ours and abs(time.time() - made_at) <= patience:
            raise WaitError(
                f"Study {study_id} may have a bonus on its way that the ledger lacks, as one that "
                "was restored would. Its bonuses wait for up to platform.bonus_wait_minutes."
            )
        return cls(campaign, client, study_id, _STAMP.sub("", name), max(theirs, ours) + 1)

    def put_on_study(self) -> None:
        if not self.name:  # The name that a restored ledger finds the study by must not be lost.
            return
        change = {"internal_name": f"{self.name} [bonus {self.number} at {time.time():.0f}]"}
        with suppress(InvalidError):  # People must be paid even if the name cannot change.
            parse(Identified, self.client.call("PATCH", f"studies/{self.study_id}/", change))

    def is_latest(self, connection: Connection) -> bool:
        """If not, a backup may have this number without this bonus."""
        return self.number > _count(connection, self.study_id)

    def enter(self, connection: Connection) -> None:
        """For when the bonus is entered, or will certainly not be sent."""
        if self.is_latest(connection):
            count = {"amount": self.number, "sent_at": time.time()}
            insert = upsert(connection, bonuses).values(
                campaign_id=self.campaign.id, token=self.study_id, submission="", **count
            )
            connection.execute(insert.on_conflict_do_update(index_elements=["token"], set_=count))


def _count(connection: Connection, study_id: str) -> int:
    return connection.scalar(select(bonuses.c.amount).filter_by(token=study_id)) or 0
