"""Comparing the ledger with the platform's own books, and repairing what is safe to repair."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.tables import (
    UNSENT,
    CampaignRow,
    CampaignState,
    PaymentRow,
    PaymentState,
    TaskRow,
    TaskState,
    payments,
)
from pairgauge.campaign.platform import Listing, Paid
from pairgauge.campaign.reconciliation import Accounts, accounts, reconcile, take_in, total
from pairgauge.campaign.records import budget, queue
from pairgauge.money import to_decimal

SETTLED = (PaymentState.PAID, PaymentState.OWED)


@dataclass(frozen=True)
class Finding:
    """One difference between the ledger and the platform."""

    kind: str
    detail: str
    listing: Listing | None = None
    """Set where `repair` can bring the ledger up to the platform's listing."""


@dataclass(frozen=True)
class Audit:
    """The differences found, and how many tasks and submissions were checked."""

    findings: Sequence[Finding]
    tasks: int
    submissions: int
    to_hand_over: Counter[str]
    """Cents by worker, which the user settles outside the platform."""


def audit(context: Context) -> Audit:
    """On a busy campaign, work that is on its way in shows as a difference; pause it first."""
    campaign = context.campaign
    listings = context.books()
    with campaign.ledger.read() as connection:
        totals = campaign.row(connection)
        task_rows = connection.execute(
            select(tables.tasks).filter_by(campaign_id=campaign.id)
        ).all()
        by_payee = accounts(connection, campaign)
    payment_rows = [row for rows in by_payee.values() for row in rows]
    findings = [
        *_compare_tasks(listings, task_rows, by_payee, totals.state == CampaignState.RUNNING),
        *_compare_money(listings, by_payee),
        *_compare_totals(totals, task_rows, payment_rows),
        *_compare_budget(totals),
    ]
    to_hand_over: Counter[str] = Counter()
    for row in payment_rows:
        if row.state == PaymentState.OWED:
            to_hand_over[row.worker] += row.amount
    submitted = sum(len(listing.progress.submissions) for listing in listings)
    return Audit(findings, len(listings), submitted, +to_hand_over)


def _compare_tasks(
    listings: Sequence[Listing], rows: Sequence[TaskRow], collected: Accounts, running: bool
) -> Iterator[Finding]:
    by_external_id = {row.external_id: row for row in rows if row.external_id}
    unlisted = {row.number: row for row in rows if row.external_id}
    for listing in listings:
        name = f"task {listing.task.number} ({listing.task.external_id})"
        row = by_external_id.get(listing.task.external_id or "")
        if row is None:
            yield Finding("orphan", f"{name} is on the platform but not in the ledger", listing)
            continue
        unlisted.pop(row.number, None)
        if listing.on_offer and not (running and row.state == TaskState.OPEN):
            yield Finding("still open", f"{name} is still on offer", listing)
        for work in listing.progress.submissions:
            if (work.external_id, work.worker) not in collected:
                detail = f"{name} has work by {work.worker} that is not in the ledger"
                yield Finding("uncollected", detail, listing)
    for row in unlisted.values():
        if row.state == TaskState.OPEN:
            yield Finding(
                "missing", f"task {row.number} ({row.external_id}) is not on the platform"
            )


def _compare_money(listings: Sequence[Listing], by_payee: Accounts) -> Iterator[Finding]:
    for (submission, worker), rows in by_payee.items():
        if any(row.state in UNSENT for row in rows):
            due = to_decimal(total(rows, *UNSENT))
            yield Finding("unpaid", f"{worker} is due {due} for {submission}")
    for listing in listings:
        for work in listing.progress.submissions:
            payee = (work.external_id, work.worker)
            paid, rows = listing.paid.get(payee, Paid()), by_payee.get(payee, ())
            sent, recorded = paid.total, total(rows, PaymentState.PAID)
            if (paid.exact and sent < recorded) or sent > recorded + total(rows, *UNSENT):
                yield Finding(
                    "money differs",
                    f"{work.worker} got {to_decimal(sent)} for {work.external_id}, and the ledger "
                    f"has {to_decimal(recorded)}",
                )


def _compare_totals(
    totals: CampaignRow, task_rows: Sequence[TaskRow], payment_rows: Sequence[PaymentRow]
) -> Iterator[Finding]:
    def cost(*states: PaymentState) -> int:
        return sum(row.amount + row.fee for row in payment_rows if row.state in states)

    for_places = sum(row.unfilled * row.place_cost for row in task_rows)
    reserved = for_places + cost(PaymentState.DUE, PaymentState.HELD)
    for name, summed in (("spent", cost(*SETTLED)), ("reserved", reserved)):
        if (kept := getattr(totals, name)) != summed:
            detail = f"{name} is {to_decimal(kept)}, but its rows add up to {to_decimal(summed)}"
            yield Finding("money differs", detail)


def _compare_budget(totals: CampaignRow) -> Iterator[Finding]:
    if totals.budget is not None and (excess := budget.excess(totals)):
        yield Finding(
            "over budget",
            f"{to_decimal(totals.spent)} is spent and {to_decimal(totals.reserved)} is reserved, "
            f"{to_decimal(excess)} more than the budget of {to_decimal(totals.budget)}. Nothing "
            "more is offered until budget.money is raised",
        )


def repair(context: Context, found: Audit) -> None:
    """Withdraw strays, take in their work, and book what was paid. Money is never taken back."""
    campaign = context.campaign
    listings = {id(f.listing): f.listing for f in found.findings if f.listing is not None}
    for listing in sorted(listings.values(), key=lambda listing: listing.task.number):
        take_in(context, listing)
    reconcile(context)
    with campaign.write() as connection:
        # After a restore from backup, any of these may have been sent already.
        unsent = payments.update().where(
            payments.c.campaign_id == campaign.id,
            payments.c.state.in_(UNSENT),
            payments.c.unsure_since.is_(None),
        )
        connection.execute(unsent.values(unsure_since=campaign.row(connection).created_at))
        queue.retry(connection, campaign)
