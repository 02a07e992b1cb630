"""Entering what people have earned."""

import hashlib
import time
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any, Protocol

from sqlalchemy import Connection, Text, cast, exists, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.participation import erasures
from pairgauge.campaign.ledger.tables import (
    PaymentRow,
    PaymentState,
    payments,
    raters,
    submissions,
)
from pairgauge.campaign.platform import Payment, Terms
from pairgauge.campaign.records import budget, control, queue
from pairgauge.campaign.records.budget import Charge
from pairgauge.errors import InputError
from pairgauge.money import to_decimal

LONGEST_REASON = 500
REASONS = {
    "reward": "Thank you for your ratings.",
    "bonus": "The bonus for your ratings. Thank you.",
    "top-up": "The task took longer than we estimated. Thank you.",
}
_RECOVERED = "recovered-"

WITH_PAYEE = (
    select(payments, submissions.c.external_id, raters.c.worker)
    .select_from(payments.join(submissions).join(raters))
    .order_by(payments.c.id)
)


class PayeeRow(PaymentRow, Protocol):
    """A row of `WITH_PAYEE`: a payment, with the platform's ids of its submission and worker."""

    external_id: str
    worker: str


def entry(
    campaign: Campaign, submission_id: int, charge: Charge, *identity: str, funded: bool = True
) -> dict[str, Any]:
    """A payment's row. Its token comes from `identity`, so a restored backup gets the same one."""
    state = PaymentState.HELD if charge.kind == "top-up" else PaymentState.DUE
    return {
        "campaign_id": campaign.id,
        "submission_id": submission_id,
        "token": _token(campaign, charge.kind, *identity),
        "kind": charge.kind,
        "amount": charge.amount,
        "fee": charge.fee,
        "reason": REASONS[charge.kind],
        "state": state if funded else PaymentState.UNFUNDED,
    }


def enter(connection: Connection, campaign: Campaign, entries: Sequence[dict[str, Any]]) -> None:
    if entries:
        insert = payments.insert().returning(payments.c.id, payments.c.state)
        due = [r.id for r in connection.execute(insert, entries) if r.state != PaymentState.HELD]
        queue.wake(connection, campaign, "pay", due)


def enter_recovered(
    connection: Connection, campaign: Campaign, submission_id: int, charge: Charge
) -> None:
    """Enter money that was sent by hand, or after the backup from which the ledger was restored."""
    of_bonus, of_top_up = recovered_tokens(submission_id)
    row = entry(campaign, submission_id, charge) | {
        "token": of_bonus if charge.kind == "bonus" else of_top_up,
        "reason": "Found in the platform's books.",
        "state": PaymentState.PAID,
        "settled_at": time.time(),
    }
    connection.execute(payments.insert().values(row))


def recovered_tokens(submission_id: int) -> tuple[str, str]:
    """A submission has at most one recovered bonus, and one recovered top-up."""
    return f"{_RECOVERED}{submission_id}", f"{_RECOVERED}{submission_id}-top-up"


def has_recovered(connection: Connection, campaign: Campaign) -> bool:
    return campaign.count(connection, payments, payments.c.token.startswith(_RECOVERED)) > 0


def set_state(connection: Connection, ids: Sequence[int], state: PaymentState) -> None:
    connection.execute(payments.update().where(payments.c.id.in_(ids)).values(state=state))


def resolve_top_ups(connection: Connection, campaign: Campaign, terms: Terms, cents: int) -> None:
    """Turn each held reserve into a payment of `cents`, or of all of it if that is less."""
    held = (payments.c.campaign_id == campaign.id) & (payments.c.state == PaymentState.HELD)
    for row in connection.execute(select(payments).where(held)).all():
        this = payments.c.id == row.id
        amount = min(cents, row.amount)
        fee = terms.fee("top-up", amount, 1) if amount else 0
        budget.release(connection, campaign, row.amount + row.fee - amount - fee)
        if amount:
            due = {"amount": amount, "fee": fee, "state": PaymentState.DUE}
            connection.execute(payments.update().where(this).values(due))
            queue.wake(connection, campaign, "pay", [row.id])
        else:
            connection.execute(payments.delete().where(this))


def cancel_unearned(
    connection: Connection, campaign: Campaign, external_ids: Container[str]
) -> None:
    """These submissions will never be approved. Give up the debts for those with no answers."""
    owed = (
        select(payments, submissions.c.external_id)
        .join(submissions)
        .where(
            payments.c.campaign_id == campaign.id,
            payments.c.state.in_([PaymentState.OWED, PaymentState.UNFUNDED]),
            payments.c.kind == "reward",
            submissions.c.raw == b"",
        )
    )
    for reward in connection.execute(owed).all():
        if reward.external_id not in external_ids:
            continue
        # A bonus that the user granted has a reason of its own, and stands.
        unpaid = (
            (payments.c.submission_id == reward.submission_id)
            & (payments.c.state != PaymentState.PAID)
            & payments.c.reason.in_(REASONS.values())
        )
        # Unfunded pay would keep the campaign from its end, where this work is read again.
        unfunded = payments.update().where(unpaid, payments.c.state == PaymentState.UNFUNDED)
        connection.execute(unfunded.values(amount=0, fee=0, state=PaymentState.OWED))
        rows = connection.execute(select(payments).where(unpaid)).all()
        if any(row.state == PaymentState.DUE for row in rows):
            continue  # The pay step has yet to settle them.
        held = sum(row.amount + row.fee for row in rows if row.state == PaymentState.HELD)
        spent = sum(row.amount + row.fee for row in rows if row.state == PaymentState.OWED)
        budget.release(connection, campaign, held)
        budget.refund(connection, campaign, spent, places=1)
        connection.execute(payments.delete().where(unpaid, payments.c.id != reward.id))
        connection.execute(
            payments.update().where(unpaid).values(amount=0, fee=0, state=PaymentState.PAID)
        )
        work = submissions.update().where(submissions.c.id == reward.submission_id)
        connection.execute(work.values(problem=None))
        control.finish_again(connection, campaign)
        queue.wake(connection, campaign, "plan")


def grant_token(campaign: Campaign, worker: str, cents: int, reason: str) -> str:
    """What makes two of the user's bonuses the same one."""
    return _token(campaign, "bonus", worker, str(cents), reason)


def unmasked(campaign: Campaign, payment: Payment, worker: str) -> Payment:
    """An erased person's payment as a ledger from before the erasure would send it."""
    token, bonus = payment.token, (payment.amount, payment.reason)
    if token == grant_token(campaign, payment.worker, *bonus):
        token = grant_token(campaign, worker, *bonus)
    return replace(payment, worker=worker, token=token)


def _token(campaign: Campaign, *identity: str) -> str:
    return hashlib.sha256("\n".join([campaign.key, *identity]).encode()).hexdigest()[:32]


def grant_bonus(campaign: Campaign, terms: Terms, worker: str, cents: int, reason: str) -> bool:
    """Enter an extra bonus. Gives False, and enters nothing, if the same one was granted before."""
    charge = Charge("bonus", cents, terms.fee("bonus", cents, 1))
    # A platform knows a repeated bonus only on the same submission, so the choice must come out
    # the same after a restore: where such a sum was recovered, or else the person's first.
    recovered = exists().where(
        payments.c.token == _RECOVERED + cast(submissions.c.id, Text), payments.c.amount >= cents
    )
    their_work = (
        select(submissions.c.id, raters.c.worker, raters.c.pseudonym, recovered.label("recovered"))
        .join(raters)
        .where(raters.c.campaign_id == campaign.id)
        .where((raters.c.worker == worker) | (raters.c.pseudonym == worker))
        .order_by(recovered.desc(), submissions.c.id)
    )
    with campaign.write() as connection:
        work = connection.execute(their_work.limit(1)).first()
        if work is None:
            raise InputError(f"{worker!r} has submitted no work. payments.csv lists who has.")
        token = grant_token(campaign, work.worker, cents, reason)
        row = entry(campaign, work.id, charge) | {"token": token, "reason": reason}
        before_erasure = exists().where(
            erasures.c.campaign_id == campaign.id, erasures.c.digest == token
        )
        if connection.scalar(select(exists().where(payments.c.token == token) | before_erasure)):
            return False
        if not budget.has_room(campaign.row(connection), charge.total):
            doubt = " A payment recovered from the platform's books may be this very bonus."
            raise InputError(
                f"With its fee the bonus costs {to_decimal(charge.total)}, which the budget has no "
                "room for. Raise budget.money, run `pairgauge update`, and try again."
                + (doubt if work.recovered else "")
            )
        budget.reserve(connection, campaign, charge.total)
        enter(connection, campaign, [row])
        campaign.record_change(connection, f"bonus of {to_decimal(cents)} for {work.pseudonym}")
        control.finish_again(connection, campaign, only_pay=True)
        queue.wake(connection, campaign, "plan")  # That may have been the last of the budget.
    return True
