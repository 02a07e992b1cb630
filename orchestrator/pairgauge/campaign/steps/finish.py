"""The end of a campaign: once all work is in and paid for, write the results."""

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger.tables import (
    UNSENT,
    CampaignRow,
    CampaignState,
    PaymentState,
    payments,
)
from pairgauge.campaign.quality.notes import add_notes
from pairgauge.campaign.reconciliation import reconcile
from pairgauge.campaign.records import payroll, queue, rounds, tasks
from pairgauge.results.summary import stored_summary

# Beyond these, results take too long to write for every bonus. `status` says that they are old.
MOST_REWRITTEN_ANSWERS, MOST_REWRITTEN_ITEMS = 50_000, 1_000


def finish(context: Context, lease: queue.Lease, totals: CampaignRow) -> None:
    """Does nothing while work or pay is outstanding; the last of it wakes the step again.

    The campaign is finished only if its row is still `totals`, in which it was seen stopping.
    """
    campaign = context.campaign
    with campaign.ledger.read() as connection:
        unsent = campaign.count(connection, payments, payments.c.state.in_(UNSENT))
        outstanding = tasks.count_in_flight(connection, campaign) + unsent
        held = campaign.count(connection, payments, payments.c.state == PaymentState.HELD)
        has_recovered = payroll.has_recovered(connection, campaign)
    if outstanding:
        with lease.write() as connection:
            lease.settle(connection, {})
    elif held:
        top_up = context.platform.top_up()
        with lease.write() as connection:
            payroll.resolve_top_ups(connection, campaign, context.platform.terms, top_up)
            lease.settle(connection, {0: 0.0})
    else:
        context.platform.conclude()
        if has_recovered:  # Only now that all is paid do the books show if any was booked twice.
            reconcile(context)
        _write_results(context, lease, totals)


def _has_large_results(campaign: Campaign, totals: CampaignRow) -> bool:
    is_large = totals.answers > MOST_REWRITTEN_ANSWERS or len(campaign.items) > MOST_REWRITTEN_ITEMS
    return is_large and stored_summary(campaign.folder).get("answers") == totals.answers


def _write_results(context: Context, lease: queue.Lease, totals: CampaignRow) -> None:
    from pairgauge.campaign.views.export import export, export_payments

    campaign, notes = context.campaign, []
    # The files come first, so that whoever sees `finished` finds them.
    if totals.only_pay_changed and _has_large_results(campaign, totals):
        export_payments(campaign)
    else:
        study = context.study_cache.study()
        estimate, snapshot = study.estimate(), context.study_cache.snapshot(study)
        with lease.write() as connection:
            context.study_cache.save(connection, snapshot)
            rounds.record(connection, campaign, totals, estimate, snapshot["last_answer_id"])
        notes = export(context, campaign.folder, finishing=True)
    with lease.write() as connection:
        add_notes(connection, campaign, notes)
        unchanged = campaign.row(connection) == totals
        if unchanged:
            campaign.update(connection, state=CampaignState.FINISHED)
            campaign.record_change(connection, CampaignState.FINISHED)
        lease.settle(connection, {0: None if unchanged else 0.0})
