"""Testers: a few ordinary pairs that many raters get, so that each can be set against the rest."""

import numpy as np
from sqlalchemy import Connection

from pairgauge.arrays import Ints, pair_numbers
from pairgauge.campaign.campaign import Campaign
from pairgauge.raters.roster import Exploration, Pair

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
        state = campaign.recall(connection, MEMO) or {"offered": []}
    a, b, _ = np.array(state["offered"], dtype=np.int64).reshape(-1, 3).T
    return pair_numbers(len(campaign.items), a, b)
