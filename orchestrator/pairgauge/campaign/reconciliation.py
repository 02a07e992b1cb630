"""Bringing the ledger up to the platform's books, as after a restore from a backup."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.tables import (
    UNSENT,
    PaymentRow,
    PaymentState,
    TaskRow,
    TaskState,
    payments,
)
from pairgauge.campaign.platform import Listing
from pairgauge.campaign.records import budget, control, intake, payroll, queue, tasks
from pairgauge.campaign.records.budget import Charge
from pairgauge.money import to_decimal

Payee = tuple[str, str]
"""A submission's id on the platform, and its worker."""
Accounts = Mapping[Payee, Sequence[payroll.PayeeRow]]


def accounts(connection: Connection, campaign: Campaign) -> Accounts:
    """The payments for each submission, oldest first."""
    query = payroll.WITH_PAYEE.where(payments.c.campaign_id == campaign.id)
    found = defaultdict(list)
    for row in connection.execute(query):
        found[row.external_id, row.worker].append(row)
    return dict(found)


def total(rows: Sequence[PaymentRow], *states: PaymentState) -> int:
    """Without fees."""
    return sum(row.amount for row in rows if row.state in states)


def reconcile(context: Context) -> None:
    """Take in the tasks and the spending that the ledger lacks. Safe while other steps run."""
    campaign = context.campaign
    with campaign.ledger.read() as connection:
        before = accounts(connection, campaign)
    listings = context.platform.books()
    with campaign.ledger.read() as connection:
        posted = select(tables.tasks.c.external_id).filter_by(campaign_id=campaign.id)
        known, collected = set(connection.scalars(posted)), accounts(connection, campaign)
    for listing in listings:
        paid_unseen = any(cents and payee not in collected for payee, cents in listing.paid.items())
        if paid_unseen or listing.task.external_id not in known:
            take_in(context, listing)

    sent = {payee: cents for listing in listings for payee, cents in listing.paid.items()}
    with campaign.write() as connection:
        for payee, rows in accounts(connection, campaign).items():
            unbooked = sent.get(payee, 0) - total(rows, PaymentState.PAID)
            if unbooked >= 0:
                _book(connection, context, rows, unbooked)
            # A payment that was made while the books were being read is missing from them.
            elif payee in sent and rows == before.get(payee):
                _recover(connection, context, rows, unbooked)
        _cut_to_budget(connection, campaign, listings)


def take_in(context: Context, listing: Listing) -> None:
    """Adopt a task with its work, and withdraw it if no money is reserved for more."""
    campaign = context.campaign
    with campaign.write() as connection:
        row = _adopt(connection, context, listing)
        work = {row.id: listing.progress.submissions}
        intake.store(connection, campaign, context.platform.terms, work)
        queue.wake(connection, campaign, "collect", [row.id])
        control.finish_again(connection, campaign)
    if listing.on_offer and not row.unfilled:
        context.platform.close(listing.task)


def _adopt(connection: Connection, context: Context, listing: Listing) -> TaskRow:
    """The listing's task, open again so that the collect step sees it to its end."""
    campaign, task, table = context.campaign, listing.task, tables.tasks
    mine = select(table).filter_by(campaign_id=campaign.id)
    row = connection.execute(mine.filter_by(external_id=task.external_id)).first()
    same_number = connection.execute(mine.filter_by(number=task.number)).first()
    if row is None and same_number is not None and same_number.external_id is None:
        row = same_number
    known = {"state": TaskState.OPEN, "external_id": task.external_id, "pairs": task.pairs}
    if row is not None:
        connection.execute(table.update().where(table.c.id == row.id).values(known))
        return tasks.load(connection, [row.id])[0]
    last = select(func.max(table.c.number)).filter_by(campaign_id=campaign.id)
    cost = budget.place_cost(campaign.config, context.platform.terms, task.places)
    places = task.places if budget.has_room(campaign.row(connection), cost * task.places) else 0
    budget.reserve(connection, campaign, cost * places, places)
    new = table.insert().values(
        campaign_id=campaign.id,
        number=connection.execute(last).scalar_one() + 1 if same_number else task.number,
        places=task.places,
        unfilled=places,
        place_cost=cost,
        created_at=time.time(),
        **known,
    )
    return connection.execute(new.returning(table)).one()


def _book(connection: Connection, context: Context, rows: Sequence[PaymentRow], cents: int) -> None:
    """Set what the platform has sent against the payments that may explain it. Recover the rest."""
    campaign = context.campaign
    for row in rows:
        if row.state in UNSENT and 0 < row.amount <= cents:
            cents -= row.amount
            if row.state == PaymentState.UNFUNDED:
                # Only the platform can say which payment it was, so the pay step still asks.
                budget.overdraw(connection, campaign, reserved=row.amount + row.fee)
                payroll.set_state(connection, [row.id], PaymentState.DUE)
                queue.wake(connection, campaign, "pay", [row.id])
    recovered = _recovered(rows)
    if owed := _handed_over(rows, cents + (recovered.amount if recovered else 0)):
        payroll.set_state(connection, [row.id for row in owed], PaymentState.PAID)
        control.finish_again(connection, campaign)
        cents -= sum(row.amount for row in owed)
    if cents:
        _recover(connection, context, rows, cents)


def _handed_over(rows: Sequence[PaymentRow], unexplained: int) -> Sequence[PaymentRow]:
    """The owed payments that the user has evidently made on the platform."""
    owed = [row for row in rows if row.state == PaymentState.OWED and row.amount]
    if unexplained == sum(row.amount for row in owed):
        return owed
    # The platform sets a top-up's amount itself, and may ask for more than we reckoned.
    return [row for row in owed if row.kind == "top-up" and row.amount <= unexplained]


def _recovered(rows: Sequence[PaymentRow]) -> PaymentRow | None:
    token = payroll.recovered_token(rows[0].submission_id)
    return next((row for row in rows if row.token == token), None)


def _recover(
    connection: Connection, context: Context, rows: Sequence[PaymentRow], more: int
) -> None:
    """Change the submission's recovered payment, which stands for all that no other explains.

    It shrinks when the ledger learns what the money was: the same bonus is granted again, say.
    """
    campaign, old = context.campaign, _recovered(rows)
    if old is None and more < 0:
        return  # The ledger has more than the platform, which the audit reports.
    amount = max(0, more + (old.amount if old else 0))
    fee = context.platform.terms.fee("bonus", amount, 1) if amount else 0
    charge = Charge("bonus", amount, fee)
    if old:
        connection.execute(payments.delete().where(payments.c.id == old.id))
    if amount:
        payroll.enter_recovered(connection, campaign, rows[0].submission_id, charge)
    change = charge.total - (old.amount + old.fee if old else 0)
    budget.overdraw(connection, campaign, spent=change)
    campaign.record_change(connection, f"booked from the platform's books: {to_decimal(change)}")
    control.finish_again(connection, campaign)
    queue.wake(connection, campaign, "plan")


def _cut_to_budget(connection: Connection, campaign: Campaign, listings: Sequence[Listing]) -> None:
    """Over budget, give up the tasks that are not posted yet, and stop if that is not enough."""
    if not budget.excess(campaign.row(connection)):
        return
    flying = tasks.in_flight(connection, campaign)
    unposted = [t.id for t in flying if t.state == TaskState.PLANNED and t.unsure_since is None]
    tasks.end(connection, campaign, unposted)
    # The collect step is about to release the empty places of tasks that have ended.
    empty = {
        each.task.external_id: each.task.places - len(each.progress.submissions)
        for each in listings
        if each.progress.finished
    }
    freed = sum(t.place_cost * min(t.unfilled, empty.get(t.external_id, 0)) for t in flying)
    if budget.excess(campaign.row(connection)) > max(0, freed):
        control.begin_stopping(connection, campaign, "budget")
