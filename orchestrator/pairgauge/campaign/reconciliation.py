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
    PaymentKind,
    PaymentRow,
    PaymentState,
    TaskRow,
    TaskState,
    payments,
)
from pairgauge.campaign.ledger.visits import VisitState, visits
from pairgauge.campaign.platform import Listing, Paid, Submission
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
        before, approved = accounts(connection, campaign), _approved(connection, campaign)
    listings = context.books(approved)
    with campaign.ledger.read() as connection:
        posted = select(tables.tasks.c.external_id).filter_by(campaign_id=campaign.id)
        known, collected = set(connection.scalars(posted)), accounts(connection, campaign)
    for listing in listings:
        paid_unseen = any(paid.total and key not in collected for key, paid in listing.paid.items())
        if paid_unseen or listing.task.external_id not in known:
            take_in(context, listing)

    sent = {payee: paid for listing in listings for payee, paid in listing.paid.items()}
    with campaign.write() as connection:
        for payee, rows in accounts(connection, campaign).items():
            paid = sent.get(payee, Paid(exact=False))
            unbooked = paid.total - total(rows, PaymentState.PAID)
            if unbooked >= 0:
                _book(connection, context, rows, paid)
            # A payment that was made while the books were being read is missing from them.
            elif paid.exact and rows == before.get(payee):
                for_work = [row for row in _ordinary(rows) if row.kind != "bonus"]
                adjustment = paid.reward - total(for_work, PaymentState.PAID)
                _recover(connection, context, rows, unbooked, adjustment)
        _cut_to_budget(connection, campaign, listings)


def _approved(connection: Connection, campaign: Campaign) -> Mapping[str, Sequence[Submission]]:
    """The work whose reward the platform has confirmed, by its task's id there."""
    query = (
        select(tables.tasks.c.external_id, tables.submissions.c.external_id, tables.raters.c.worker)
        .select_from(payments.join(tables.submissions).join(tables.raters).join(tables.tasks))
        .where(payments.c.campaign_id == campaign.id, payments.c.state == PaymentState.PAID)
        .where(payments.c.kind == "reward")
    )
    found = defaultdict(list)
    for task, work, worker in connection.execute(query):
        found[task].append(Submission(work, worker, raw=""))
    return dict(found)


def take_in(context: Context, listing: Listing) -> None:
    """Adopt a task with its work, and withdraw it if no money is reserved for more."""
    campaign = context.campaign
    with campaign.write() as connection:
        row = _adopt(connection, context, listing)
        work = {row.id: listing.progress.submissions}
        intake.store(
            connection, campaign, context.platform.terms, work, _at_work(connection, row, listing)
        )
        queue.wake(connection, campaign, "collect", [row.id])
        control.finish_again(connection, campaign)
    if listing.on_offer and not row.unfilled:
        context.platform.close(listing.task)


def _at_work(connection: Connection, task: TaskRow, listing: Listing) -> int:
    """How many people hold a place in the task on our own page, beside the listing's work."""
    done = {each.external_id for each in listing.progress.submissions}
    held = select(visits.c.external_id).where(
        visits.c.task_id == task.id, visits.c.state != VisitState.LAPSED
    )
    return sum(name not in done for name in connection.scalars(held))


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
        # Somebody may be answering the questions of a task that is posted already.
        changes = {"state": TaskState.OPEN} if row.external_id else known
        connection.execute(table.update().where(table.c.id == row.id).values(changes))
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


def _book(connection: Connection, context: Context, rows: Sequence[PaymentRow], paid: Paid) -> None:
    """Set what the platform has sent against the payments that may explain it. Recover the rest."""
    campaign, adjustment = context.campaign, 0
    unbooked = paid.total - total(rows, PaymentState.PAID)
    for sent, candidates, approved in _channels(_ordinary(rows), paid):
        unexplained = sent - total(candidates, PaymentState.PAID)
        for row in candidates:
            if row.state in UNSENT and 0 < row.amount <= min(unexplained, unbooked):
                unexplained, unbooked = unexplained - row.amount, unbooked - row.amount
                if row.state == PaymentState.UNFUNDED:
                    # Only the platform can say which payment it was, so the pay step still asks.
                    budget.overdraw(connection, campaign, reserved=row.amount + row.fee)
                    payroll.set_state(connection, [row.id], PaymentState.DUE)
                    queue.wake(connection, campaign, "pay", [row.id])
        # Reward money can be for nothing but these debts. A bonus must match them exactly.
        if approved or unexplained == total(candidates, PaymentState.OWED):
            handed_over = _hand_over(connection, campaign, candidates, unexplained)
            unbooked -= handed_over
            adjustment += approved * (unexplained - handed_over)
    if not paid.exact:  # The books may not show an adjustment that they showed before.
        adjustment = sum(row.amount for row in _recovered(rows) if row.kind == "top-up")
    if unbooked:
        _recover(connection, context, rows, unbooked, adjustment)


def _channels(
    rows: Sequence[PaymentRow], paid: Paid
) -> list[tuple[int, Sequence[PaymentRow], bool]]:
    """Each sum that was sent, the payments that it can stand for, and whether it is a reward."""
    if not paid.reward:  # Work that is not approved can be paid only by bonus.
        return [(paid.bonus, rows, False)]
    return [
        (paid.reward, [row for row in rows if row.kind != "bonus"], True),
        (paid.bonus, [row for row in rows if row.kind == "bonus"], False),
    ]


def _hand_over(
    connection: Connection, campaign: Campaign, rows: Sequence[PaymentRow], cents: int
) -> int:
    """Settle the owed payments that `cents` cover. Gives the part that was counted as spent."""
    counted = 0
    for row in rows:
        if row.state == PaymentState.OWED:
            counted += row.amount
            if row.amount and counted <= cents:
                payroll.set_state(connection, [row.id], PaymentState.PAID)
                control.finish_again(connection, campaign)
    return max(0, min(cents, counted))


def _recovered(rows: Sequence[PaymentRow]) -> list[PaymentRow]:
    return [row for row in rows if row.token in payroll.recovered_tokens(row.submission_id)]


def _ordinary(rows: Sequence[PaymentRow]) -> list[PaymentRow]:
    return [row for row in rows if row.token not in payroll.recovered_tokens(row.submission_id)]


def _recover(
    connection: Connection, context: Context, rows: Sequence[PaymentRow], more: int, adjustment: int
) -> None:
    """Change the submission's recovered payments, which stand for all that no other explains.

    Up to `adjustment` of that is a top-up, and the rest a bonus. They shrink when the ledger
    learns what the money was: the same bonus is granted again, say.
    """
    campaign, old = context.campaign, _recovered(rows)
    if not old and more < 0:
        return  # The ledger has more than the platform, which the audit reports.
    amount = max(0, more + total(old, PaymentState.PAID))
    top_up = min(amount, max(0, adjustment))
    parts: dict[PaymentKind, int] = {"top-up": top_up, "bonus": amount - top_up}
    connection.execute(payments.delete().where(payments.c.id.in_([row.id for row in old])))
    change = -sum(row.amount + row.fee for row in old)
    for kind, cents in parts.items():
        if cents:
            charge = Charge(kind, cents, context.platform.terms.fee(kind, cents, 1))
            payroll.enter_recovered(connection, campaign, rows[0].submission_id, charge)
            change += charge.total
    budget.overdraw(connection, campaign, spent=change)
    campaign.record_change(connection, f"booked from the platform's books: {to_decimal(change)}")
    control.finish_again(connection, campaign, only_pay=True)
    queue.wake(connection, campaign, "plan")


def _cut_to_budget(connection: Connection, campaign: Campaign, listings: Sequence[Listing]) -> None:
    """Over budget, give up the tasks that are not posted yet, and stop if that is not enough."""
    debts = budget.unfunded(connection, campaign)  # Work that is done comes before any offer.
    if not budget.excess(campaign.row(connection), debts):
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
    if budget.excess(campaign.row(connection), debts) > max(0, freed):
        control.begin_stopping(connection, campaign, "budget")
