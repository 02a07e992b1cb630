"""The end of a campaign: once all work is in and paid for, write the results."""

from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger.tables import (
    UNSENT,
    CampaignRow,
    CampaignState,
    PaymentState,
    payments,
)
from pairgauge.campaign.quality.notes import add_notes
from pairgauge.campaign.records import payroll, queue, rounds, tasks


def finish(context: Context, lease: queue.Lease, totals: CampaignRow) -> None:
    """Does nothing while work or pay is outstanding; the last of it wakes the step again.

    The campaign is finished only if its row is still `totals`, in which it was seen stopping.
    """
    campaign = context.campaign
    with campaign.ledger.read() as connection:
        unsent = campaign.count(connection, payments, payments.c.state.in_(UNSENT))
        outstanding = tasks.count_in_flight(connection, campaign) + unsent
        held = campaign.count(connection, payments, payments.c.state == PaymentState.HELD)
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
        _write_results(context, lease, totals)


def _write_results(context: Context, lease: queue.Lease, totals: CampaignRow) -> None:
    from pairgauge.campaign.views.export import export

    campaign = context.campaign
    study = context.study_cache.study()
    estimate, snapshot = study.estimate(), context.study_cache.snapshot(study)
    with lease.write() as connection:
        context.study_cache.save(connection, snapshot)
        rounds.record(connection, campaign, totals, estimate, snapshot["last_answer_id"])
    # The files come first, so that whoever sees `finished` finds them.
    notes = export(context, campaign.folder, finishing=True)
    with lease.write() as connection:
        add_notes(connection, campaign, notes)
        unchanged = campaign.row(connection) == totals
        if unchanged:
            campaign.update(connection, state=CampaignState.FINISHED)
            campaign.record_change(connection, CampaignState.FINISHED)
        lease.settle(connection, {0: None if unchanged else 0.0})
