"""Who a campaign's raters are, and what they have done."""

from sqlalchemy import func, select

from pairgauge.campaign.campaign import AnyRow, Campaign
from pairgauge.campaign.ledger.standings import standings
from pairgauge.campaign.ledger.tables import raters, submissions
from pairgauge.campaign.records import screening
from pairgauge.campaign.records.testers import tester_pairs
from pairgauge.raters.selection import RaterEvidence
from pairgauge.results.estimate import Estimate


def rater_rows(campaign: Campaign) -> list[AnyRow]:
    """The raters' rows in order of arrival, each with `tasks` and `barred`."""
    done = select(func.count()).where(submissions.c.rater_id == raters.c.id).scalar_subquery()
    barred = select(standings.c.worker).filter_by(campaign_id=campaign.id, barred=True)
    is_barred = raters.c.worker.in_(barred) & ~raters.c.imported & campaign.config.raters.select
    query = select(raters, done.label("tasks"), is_barred.label("barred"))
    with campaign.ledger.read() as connection:
        mine = query.where(raters.c.campaign_id == campaign.id)
        return list(connection.execute(mine.order_by(raters.c.id)))


def collect(campaign: Campaign, estimate: Estimate) -> RaterEvidence:
    """Workers go by their id on the platform, which imported raters lack."""
    ids = {row.pseudonym: row.worker for row in rater_rows(campaign) if not row.imported}
    return RaterEvidence(
        estimate.answers,
        estimate.fit,
        [ids.get(name) for name in estimate.workers],
        screening.ordinary_per_task(campaign.config),
        tester_pairs(campaign),
        campaign.config.raters.voting,
        {ids.get(name): result for name, result in screening.results(campaign).items()},
    )
