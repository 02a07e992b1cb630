"""What the campaign's owner should know about its raters, shown with the latest round."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.standings import standings
from pairgauge.campaign.records import rounds


def add_notes(connection: Connection, campaign: Campaign, notes: Sequence[str]) -> None:
    """Always says if raters are barred, since that may be why nobody takes the tasks."""
    count = select(func.count()).where(standings.c.campaign_id == campaign.id, standings.c.barred)
    if campaign.config.raters.select and (barred := connection.scalar(count)):
        notes = [
            *notes,
            f"Selection withholds tasks from {barred} of the raters; `pairgauge raters` says why. "
            "If too few are left, recruit more or set raters.select to false.",
        ]
    if notes and (last := rounds.latest(connection, campaign)):
        this = tables.rounds.update().filter_by(campaign_id=campaign.id, number=last.number)
        connection.execute(this.values(notes=list(dict.fromkeys([*last.notes, *notes]))))
