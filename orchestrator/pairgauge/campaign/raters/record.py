"""How each of a campaign's raters has done, as rewards for the bandit algorithms."""

import numpy as np
from sqlalchemy import func, select

from pairgauge.campaign.campaign import AnyRow, Campaign
from pairgauge.campaign.ledger.standings import standings
from pairgauge.campaign.ledger.tables import raters, submissions
from pairgauge.campaign.raters import screening
from pairgauge.campaign.raters.testers import tester_pairs
from pairgauge.estimate import Estimate
from pairgauge.raters.roster import task_rewards


def everyone(campaign: Campaign) -> list[AnyRow]:
    """The raters' rows in order of arrival, each with `tasks` and `barred`."""
    done = select(func.count()).where(submissions.c.rater_id == raters.c.id).scalar_subquery()
    barred = select(standings.c.worker).filter_by(campaign_id=campaign.id, barred=True)
    is_barred = raters.c.worker.in_(barred) & ~raters.c.imported & campaign.config.raters.select
    query = select(raters, done.label("tasks"), is_barred.label("barred"))
    with campaign.ledger.read() as connection:
        mine = query.where(raters.c.campaign_id == campaign.id)
        return list(connection.execute(mine.order_by(raters.c.id)))


def rewards(campaign: Campaign, estimate: Estimate) -> dict[str, list[float]]:
    """By worker id on the platform, a reward for each task."""
    screened = screening.results(campaign)
    checks = np.array([screened.get(name, (0, 0)) for name in estimate.workers]).reshape(-1, 2).T
    experience = task_rewards(
        estimate.answers,
        estimate.fit,
        screening.ordinary_per_task(campaign.config),
        tester_pairs(campaign),
        campaign.config.raters.voting,
        checks,
    )
    workers = {row.pseudonym: row.worker for row in everyone(campaign) if not row.imported}
    found: dict[str, list[float]] = {}
    for rater, reward in zip(experience.option, experience.reward.tolist(), strict=True):
        if (name := estimate.workers[rater]) in workers:
            found.setdefault(workers[name], []).append(reward)
    return found
