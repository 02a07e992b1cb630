"""The pay step: send what is due. Nothing counts as paid until the platform confirms it."""

import time

from sqlalchemy import Connection, select

from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger.tables import UNSENT, CampaignState, PaymentState, payments
from pairgauge.campaign.platform import Payment, WaitError
from pairgauge.campaign.reconciliation import reconcile
from pairgauge.campaign.records import budget, payroll, queue
from pairgauge.campaign.records.payroll import PayeeRow
from pairgauge.campaign.steps import intent

_UNSETTLED = payroll.WITH_PAYEE.where(payments.c.state.in_(UNSENT))
_NO_ROOM = "Work arrived that the budget does not cover. Raise budget.money to pay for it."


def pay(context: Context, lease: queue.Lease) -> None:
    campaign = context.campaign
    rows, waiting = [], {}
    with lease.write() as connection:
        for row in connection.execute(_UNSETTLED.where(payments.c.id.in_(lease.subjects))).all():
            if row.state == PaymentState.UNFUNDED:
                if not budget.has_room(campaign.row(connection), row.amount + row.fee):
                    waiting[row.id] = WaitError(_NO_ROOM)
                    continue
                budget.reserve(connection, campaign, row.amount + row.fee)
                payroll.set_state(connection, [row.id], PaymentState.DUE)
            rows.append(row)
        intent.declare(connection, payments, rows)

    settled, failures = context.call_each(context.platform.pay, {r.id: _payment(r) for r in rows})

    with lease.write() as connection:
        for state in set(settled.values()):
            which = payments.c.id.in_([key for key, value in settled.items() if value == state])
            done = {"state": state, "unsure_since": None, "settled_at": time.time()}
            connection.execute(payments.update().where(which).values(done))
        budget.spend(connection, campaign, sum(r.amount + r.fee for r in rows if r.id in settled))
        intent.retract(connection, payments, rows, failures)
        if settled and campaign.row(connection).state == CampaignState.STOPPING:
            queue.wake(connection, campaign, "plan")
        outcomes = {**waiting, **failures}
        done_ids = [subject for subject in lease.subjects if subject not in outcomes]
        if not _beside_recovered(connection, done_ids):
            lease.settle(connection, outcomes)
            return

    # What was recovered may be one of these very payments, which is now booked twice.
    reconcile(context)
    with lease.write() as connection:
        lease.settle(connection, outcomes)


def _beside_recovered(connection: Connection, payment_ids: list[int]) -> bool:
    work = select(payments.c.submission_id).where(payments.c.id.in_(payment_ids))
    tokens = [
        token for each in connection.scalars(work) for token in payroll.recovered_tokens(each)
    ]
    return bool(connection.scalar(select(payments.c.id).where(payments.c.token.in_(tokens))))


def _payment(row: PayeeRow) -> Payment:
    return Payment(
        row.token, row.kind, row.amount, row.worker, row.external_id, row.reason, row.unsure_since
    )
