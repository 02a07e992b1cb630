"""Who a campaign's raters are, and what they have done."""

from collections.abc import Sequence
from typing import Protocol

from sqlalchemy import Executable, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.participation import IS_ERASED
from pairgauge.campaign.ledger.standings import barred_workers
from pairgauge.campaign.ledger.tables import RaterRow, raters, submissions
from pairgauge.campaign.records import screening
from pairgauge.campaign.records.testers import tester_pairs
from pairgauge.raters.selection import RaterEvidence
from pairgauge.results.estimate import Estimate


class RaterWork(RaterRow, Protocol):
    """A rater's row, with the number of their tasks and whether they are barred."""

    tasks: int
    barred: bool


def rater_query(campaign: Campaign) -> Executable:
    """Selects `RaterWork` rows, in order of arrival. Those who were erased are left out."""
    done = select(func.count()).where(submissions.c.rater_id == raters.c.id).scalar_subquery()
    is_barred = raters.c.worker.in_(barred_workers(campaign.id)) & ~raters.c.imported
    is_barred &= campaign.config.raters.select
    query = select(raters, done.label("tasks"), is_barred.label("barred"))
    return query.where(raters.c.campaign_id == campaign.id, ~IS_ERASED).order_by(raters.c.id)


def rater_rows(campaign: Campaign) -> Sequence[RaterWork]:
    """The rows of `rater_query`."""
    with campaign.ledger.read() as connection:
        return connection.execute(rater_query(campaign)).all()


def collect(campaign: Campaign, estimate: Estimate) -> RaterEvidence:
    """Workers go by their id on the platform, which imported raters lack."""
    ids = {row.pseudonym: row.worker for row in rater_rows(campaign) if not row.imported}
    with campaign.ledger.read() as connection:
        testers = tester_pairs(connection, campaign)
    return RaterEvidence(
        estimate.answers,
        estimate.fit,
        [ids.get(name) for name in estimate.workers],
        screening.ordinary_per_task(campaign.config),
        testers,
        campaign.config.raters.voting,
        {ids.get(name): result for name, result in screening.results(campaign).items()},
    )
