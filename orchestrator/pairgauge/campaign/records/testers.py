"""Keeping a campaign's testers in its ledger, and putting them on its pages."""

from typing import cast

from sqlalchemy import Connection

from pairgauge.arrays import Ints, Pair
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.standings import testers
from pairgauge.questions.base import Key
from pairgauge.raters.testers import Exploration


def with_testers(
    connection: Connection,
    campaign: Campaign,
    pages: list[list[Key]],
    seen: set[Key],
    places: int,
) -> list[list[Key]]:
    """While the schedule says to explore, testers replace the least useful pairs of each page."""
    if not (campaign.config.raters.select and campaign.config.kind.rated) or not any(pages):
        return pages
    stored = testers.read(connection, campaign.id)
    exploration = Exploration(stored.tasks, stored.offered)
    pairs = cast(list[list[Pair]], pages)  # Choices have no testers.
    had = cast(set[Pair], seen)
    explored: list[list[Key]] = [[*exploration.fill(page, had, places)] for page in pairs]
    offered = [(*pair, times) for pair, times in exploration.offered.items()]
    testers.write(connection, campaign.id, tasks=exploration.tasks, offered=offered)
    return explored


def tester_pairs(connection: Connection, campaign: Campaign) -> Ints:
    """The testers so far, by pair number."""
    stored = testers.read(connection, campaign.id)
    return Exploration(stored.tasks, stored.offered).pairs(len(campaign.items))
