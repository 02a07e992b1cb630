"""Keeping a campaign's testers in its ledger, and putting them on its pages."""

from sqlalchemy import Connection

from pairgauge.arrays import Ints, Pair
from pairgauge.campaign.campaign import Campaign
from pairgauge.raters.testers import Exploration

MEMO = "testers"


def with_testers(
    connection: Connection,
    campaign: Campaign,
    pages: list[list[Pair]],
    seen: set[Pair],
    places: int,
) -> list[list[Pair]]:
    """While the schedule says to explore, testers replace the least useful pairs of each page."""
    if not campaign.config.raters.select or not any(pages):
        return pages
    testers = Exploration(**campaign.recall(connection, MEMO) or {})
    explored = [testers.fill(page, seen, places) for page in pages]
    offered = [(*pair, times) for pair, times in testers.offered.items()]
    campaign.remember(connection, MEMO, {"tasks": testers.tasks, "offered": offered})
    return explored


def tester_pairs(campaign: Campaign) -> Ints:
    with campaign.ledger.read() as connection:
        return Exploration(**campaign.recall(connection, MEMO) or {}).pairs(len(campaign.items))
