"""Comparing the ledger with the platform's own books, and repairing what is safe to repair."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from pairgauge.campaign import budget, control, intake, queue, tasks
from pairgauge.campaign.campaign import AnyRow, Campaign
from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.tables import (
    CampaignState,
    PaymentState,
    TaskState,
    payments,
    raters,
    submissions,
)
from pairgauge.campaign.platform import Listing
from pairgauge.money import to_decimal

SETTLED = (PaymentState.PAID, PaymentState.OWED)
UNSENT = (PaymentState.DUE, PaymentState.UNFUNDED)


@dataclass(frozen=True)
class Finding:
    kind: str
    detail: str
    listing: Listing | None = None
    """Set where `repair` can bring the ledger up to the platform's listing."""


@dataclass(frozen=True)
class Audit:
    findings: Sequence[Finding]
    tasks: int
    submissions: int
    to_hand_over: Counter[str]
    """Cents by worker, which the user settles outside the platform."""


def audit(context: Context) -> Audit:
    """On a busy campaign, work that is on its way in shows as a difference; pause it first."""
    campaign = context.campaign
    listings = context.platform.books()
    with campaign.ledger.read() as connection:
        totals = campaign.row(connection)
        task_rows = connection.execute(
            select(tables.tasks).filter_by(campaign_id=campaign.id)
        ).all()
        payment_rows = _payments(connection, campaign)
    findings = [
        *_compare_tasks(listings, task_rows, payment_rows, totals.state == CampaignState.RUNNING),
        *_compare_money(listings, payment_rows),
        *_compare_totals(totals, task_rows, payment_rows),
    ]
    to_hand_over: Counter[str] = Counter()
    for row in payment_rows:
        if row.state == PaymentState.OWED:
            to_hand_over[row.worker] += row.amount
    submitted = sum(len(listing.progress.submissions) for listing in listings)
    return Audit(findings, len(listings), submitted, +to_hand_over)


def _payments(connection: Connection, campaign: Campaign) -> Sequence[AnyRow]:
    query = select(payments, submissions.c.external_id, raters.c.worker)
    query = query.select_from(payments.join(submissions).join(raters))
    return connection.execute(query.where(payments.c.campaign_id == campaign.id)).all()


def _compare_tasks(
    listings: Sequence[Listing], rows: Sequence[AnyRow], paid_for: Sequence[AnyRow], running: bool
) -> Iterator[Finding]:
    unlisted = {(row.number, row.external_id): row for row in rows if row.external_id}
    by_external_id = {row.external_id: row for row in unlisted.values()}
    collected = {(row.external_id, row.worker) for row in paid_for}
    for listing in listings:
        name = f"task {listing.task.number} ({listing.task.external_id})"
        row = by_external_id.get(listing.task.external_id)
        if row is None:
            yield Finding("orphan", f"{name} is on the platform but not in the ledger", listing)
            continue
        unlisted.pop((row.number, row.external_id), None)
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


def _compare_money(listings: Sequence[Listing], rows: Sequence[AnyRow]) -> Iterator[Finding]:
    recorded: Counter[tuple[str, str]] = Counter()
    unsent: Counter[tuple[str, str]] = Counter()
    for row in rows:
        if row.state == PaymentState.PAID:
            recorded[row.external_id, row.worker] += row.amount
        elif row.state in UNSENT:
            unsent[row.external_id, row.worker] += row.amount
    for (submission, worker), cents in unsent.items():
        yield Finding("unpaid", f"{worker} is due {to_decimal(cents)} for {submission}")
    for listing in listings:
        for work in listing.progress.submissions:
            key = (work.external_id, work.worker)
            sent = listing.paid.get(key, 0)
            if not recorded[key] <= sent <= recorded[key] + unsent[key]:
                yield Finding(
                    "money differs",
                    f"{work.worker} got {to_decimal(sent)} for {work.external_id}, and the ledger "
                    f"has {to_decimal(recorded[key])}",
                )


def _compare_totals(
    totals: AnyRow, task_rows: Sequence[AnyRow], payment_rows: Sequence[AnyRow]
) -> Iterator[Finding]:
    def total(*states: PaymentState) -> int:
        return sum(row.amount + row.fee for row in payment_rows if row.state in states)

    for_places = sum(row.unfilled * row.place_cost for row in task_rows)
    reserved = for_places + total(PaymentState.DUE, PaymentState.HELD)
    for name, summed in (("spent", total(*SETTLED)), ("reserved", reserved)):
        if (kept := getattr(totals, name)) != summed:
            detail = f"{name} is {to_decimal(kept)}, but its rows add up to {to_decimal(summed)}"
            yield Finding("money differs", detail)


def repair(context: Context, found: Audit) -> None:
    """Withdraw strays, take in their work, and queue its pay. Money is never taken back."""
    campaign = context.campaign
    listings = {id(f.listing): f.listing for f in found.findings if f.listing is not None}
    for listing in sorted(listings.values(), key=lambda listing: listing.task.number):
        with campaign.write() as connection:
            row = _adopt(connection, context, listing)
            intake.store(
                connection, campaign, context.platform.terms, {row.id: listing.progress.submissions}
            )
            queue.wake(connection, campaign, "collect", [row.id])
        if listing.on_offer and not row.unfilled:
            context.platform.close(listing.task)
    with campaign.write() as connection:
        # After a restore from backup, any of these may have been sent already.
        unsent = payments.update().where(
            payments.c.campaign_id == campaign.id,
            payments.c.state.in_(UNSENT),
            payments.c.unsure_since.is_(None),
        )
        connection.execute(unsent.values(unsure_since=campaign.row(connection).created_at))
        queue.retry(connection, campaign)
        if listings:
            control.finish_again(connection, campaign)


def _adopt(connection: Connection, context: Context, listing: Listing) -> AnyRow:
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
