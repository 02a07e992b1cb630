"""The bar step: tell the platform who gets no further tasks, and who gets them again."""

from collections.abc import Callable

from sqlalchemy import select

from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger.standings import standings
from pairgauge.campaign.ledger.tables import steps
from pairgauge.campaign.records import queue

Step = Callable[[Context, queue.Lease], None]
_WAIT_SECONDS = 0.05


def bar(context: Context, lease: queue.Lease) -> None:
    """A standing that changes meanwhile wakes the step again, so the platform ends up in step."""
    with context.campaign.ledger.read() as connection:
        rows = connection.execute(select(standings).where(standings.c.id.in_(lease.subjects))).all()
    selecting = context.campaign.config.raters.select
    _, failures = context.call_each(
        lambda row: context.platform.set_barred(row.worker, selecting and row.barred),
        {r.id: r for r in rows},
    )
    with lease.write() as connection:
        lease.settle(connection, failures)


def after_bars(step: Step) -> Step:
    """Hold a step back until new bars are in place. One that is failing holds nothing back."""

    def held_back(context: Context, lease: queue.Lease) -> None:
        campaign = context.campaign
        if campaign.config.raters.select:
            waiting = select(steps.c.id).filter_by(campaign_id=campaign.id, kind="bar", error=None)
            with lease.write() as connection:
                if connection.scalar(waiting.limit(1)):
                    lease.settle(connection, dict.fromkeys(lease.subjects, _WAIT_SECONDS))
                    return
        step(context, lease)

    return held_back
