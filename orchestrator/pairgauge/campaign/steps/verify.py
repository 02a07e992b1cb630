"""Checking the ledger against the platform's books before anything more is promised."""

from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger.tables import CampaignState
from pairgauge.campaign.reconciliation import reconcile
from pairgauge.campaign.records import books_check, queue
from pairgauge.campaign.steps.bar import Step


def after_reconciling(step: Step) -> Step:
    """For a step that promises money while the campaign runs."""

    def verified(context: Context, lease: queue.Lease) -> None:
        campaign = context.campaign
        with campaign.ledger.read() as connection:
            running = campaign.row(connection).state == CampaignState.RUNNING
            request = books_check.outstanding(connection, campaign)
        if running and request:
            reconcile(context)
            with lease.write() as connection:
                books_check.done(connection, campaign, request)
        elif not running and not request:  # Each halt wakes the plan step, and so comes here.
            with lease.write() as connection:
                books_check.request(connection, campaign)
        step(context, lease)

    return verified
