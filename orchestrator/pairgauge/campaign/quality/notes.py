"""What the campaign's owner should know about its raters, shown with the latest round."""

from collections.abc import Sequence

from sqlalchemy import Connection

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.standings import barred_workers
from pairgauge.campaign.records import rounds


def bar_notes(connection: Connection, campaign: Campaign) -> list[str]:
    """A note if raters are barred, since that may be why nobody takes the tasks."""
    barred = campaign.config.raters.select and connection.scalars(barred_workers(campaign.id)).all()
    if not barred:
        return []
    return [
        f"Selection withholds tasks from {len(barred)} of the raters; `pairgauge raters` says why. "
        "If too few are left, recruit more or set raters.select to false."
    ]


def add_notes(connection: Connection, campaign: Campaign, notes: Sequence[str]) -> None:
    """Append to the latest round's notes those that it lacks."""
    if notes and (last := rounds.latest(connection, campaign)):
        this = tables.rounds.update().filter_by(campaign_id=campaign.id, number=last.number)
        connection.execute(this.values(notes=list(dict.fromkeys([*last.notes, *notes]))))
