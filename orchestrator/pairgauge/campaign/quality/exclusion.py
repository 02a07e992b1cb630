"""Leaving a rater's answers out of the estimate, and taking them back. Pay is never touched."""

from collections.abc import Sequence

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import campaigns, raters
from pairgauge.campaign.records import control, people, queue
from pairgauge.errors import InputError


def set_excluded(campaign: Campaign, names: Sequence[str], excluded: bool) -> list[str]:
    """Take names as `people.find` does, all or none. Gives the pseudonyms of those who changed."""
    with campaign.write() as connection:
        changed: dict[int, str] = {}
        for person in people.find(connection, campaign, names):
            if person.is_erased or not person.raters:
                why = "has been erased" if person.is_erased else "has no answers in the ledger"
                raise InputError(f"{person} {why}, so there is nothing to exclude or restore.")
            # Imported ratings have a pseudonym of their own, even if their rater came again.
            named = [r for r in person.raters if r.pseudonym in names] or person.raters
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
