"""The ledger's summary, with what only the broker knows and what a halt has left on offer."""

import time

from sqlalchemy import func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import CampaignState, TaskState, steps, tasks
from pairgauge.campaign.views.status import current_summary
from pairgauge.results.summary import Summary
from pairgauge_tasks.platforms import platform_type


def observe(campaign: Campaign) -> Summary:
    """The summary for `status` and the dashboard."""
    summary = current_summary(campaign)
    if campaign.peek().runner == "celery" and summary["state"] != "finished":
        from pairgauge_workers.celery.broker import live_workers

        summary["workers"] = workers = live_workers(campaign.ledger.url)
        if workers is None:
            note = "Redis cannot be reached, so no step runs. These figures are from the ledger."
            summary["attention"].insert(0, note)
        elif not workers:
            summary["attention"].insert(0, "No Celery worker is alive. Start `pairgauge worker`.")
    if warning := still_on_offer(campaign):
        summary["attention"].insert(0, warning)
    return summary


def still_on_offer(campaign: Campaign) -> str | None:
    """A warning, if a pause or a stop has not yet reached all of the tasks on the platform."""
    cut_short = steps.c.lease.is_not(None) & (steps.c.leased_until < time.time())
    pending = select(steps.c.subject).where(
        steps.c.campaign_id == campaign.id,
        steps.c.kind == "collect",
        steps.c.woken | steps.c.error.is_not(None) | cut_short,
    )
    query = select(func.count()).where(
        tasks.c.campaign_id == campaign.id,
        ((tasks.c.state == TaskState.OPEN) & tasks.c.id.in_(pending))
        | ((tasks.c.state == TaskState.PLANNED) & tasks.c.unsure_since.is_not(None)),
    )
    with campaign.ledger.read() as connection:
        halted = campaign.row(connection).state in (CampaignState.PAUSED, CampaignState.STOPPING)
        count = connection.scalar(query) if halted else 0
    # A task that is made on demand is created when a rater starts it, and is never on offer.
    if not count or platform_type(campaign.config.platform.kind).on_demand:
        return None
    return f"Tasks that may still be on offer, because they are not withdrawn yet: {count:,}."
