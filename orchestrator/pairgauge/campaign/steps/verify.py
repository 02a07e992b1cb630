"""Checking the ledger against the platform's books before anything more is promised."""

from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger.tables import CampaignState
from pairgauge.campaign.reconciliation import reconcile
from pairgauge.campaign.records import queue
from pairgauge.campaign.steps.bar import Step


def after_reconciling(step: Step) -> Step:
    """For a step that promises money while the campaign runs."""

    def verified(context: Context, lease: queue.Lease) -> None:
        campaign = context.campaign
        row = campaign.peek()
        running, request = row.state == CampaignState.RUNNING, row.books_check
        if running and request:
            reconcile(context)
            with lease.write() as connection:
                if campaign.row(connection).books_check == request:  # A newer request still stands.
                    campaign.update(connection, books_check=None)
        elif not running and not request:  # Each halt wakes the plan step, and so comes here.
            with lease.write() as connection:
                queue.request_books_check(connection, campaign)
        step(context, lease)

    return verified
