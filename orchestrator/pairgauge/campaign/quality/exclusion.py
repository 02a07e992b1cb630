"""Leaving a rater's answers out of the estimate, and taking them back. Pay is never touched."""

from collections.abc import Sequence

from sqlalchemy import select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import campaigns, raters
from pairgauge.campaign.records import control, queue
from pairgauge.errors import InputError, suggestion


def set_excluded(campaign: Campaign, names: Sequence[str], excluded: bool) -> list[str]:
    """Take pseudonyms or worker ids, all or none. Gives the pseudonyms of those who changed."""
    with campaign.write() as connection:
        everyone = connection.execute(select(raters).filter_by(campaign_id=campaign.id)).all()
        changed: dict[int, str] = {}
        for name in names:
            named = [r for r in everyone if r.pseudonym == name]
            named = named or [r for r in everyone if r.worker == name]
            if not named:
                hint = suggestion(name, (r.pseudonym for r in everyone))
                raise InputError(
                    f"There is no rater {name!r}.{hint} `pairgauge raters` lists them."
                )
            changed |= {r.id: r.pseudonym for r in named if r.excluded != excluded}
        if changed:
            theirs = raters.update().where(raters.c.id.in_(list(changed)))
            connection.execute(theirs.values(excluded=excluded))
            campaign.update(connection, revision=campaigns.c.revision + 1)
            what = "excluded" if excluded else "restored"
            for name in changed.values():
                campaign.record_change(connection, f"{name} {what}")
            control.finish_again(connection, campaign)
            queue.wake(connection, campaign, "plan")
    return list(changed.values())
