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
        # Each halt wakes the plan step, and so comes here.
        if row.state != CampaignState.RUNNING and not row.books_check:
            with lease.write() as connection:
                queue.request_books_check(connection, campaign)
                row = campaign.row(connection)  # It may have been resumed meanwhile.
        if row.state == CampaignState.RUNNING and (request := row.books_check):
            reconcile(context)
            with lease.write() as connection:
                if campaign.row(connection).books_check == request:  # A newer request still stands.
                    campaign.update(connection, books_check=None)
            context.platform.take_in_late_work()
        step(context, lease)

    return verified
