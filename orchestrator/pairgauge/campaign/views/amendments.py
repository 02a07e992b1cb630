"""The changes of settings in a campaign's history."""

import re

from sqlalchemy import Connection, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import answers, changes, submissions
from pairgauge.results.amendments import Amendment

_CHANGE = re.compile(r"([\w.]+): (?:(.*?) -> )?(.*)", re.DOTALL)


def amendments(connection: Connection, campaign: Campaign) -> list[Amendment]:
    """Those that bear on the answers, and that came after the first of them."""
    history = select(changes.c.at, changes.c.what).filter_by(campaign_id=campaign.id)
    arrived = select(func.count()).select_from(answers.join(submissions))
    arrived = arrived.where(answers.c.campaign_id == campaign.id)
    found = []
    for at, what in connection.execute(history.order_by(changes.c.id)).all():
        if (parts := _CHANGE.fullmatch(what)) and Amendment.matters(parts[1]):
            before = connection.scalar(arrived.where(submissions.c.received_at <= at))
            found += [Amendment(before, *parts.groups())] if before else []
    return found
