"""What a place costs, how many the budget allows, and every movement of money.

A place is one person's turn at a task. Its full cost is reserved before it is offered, and moves
to `spent` only as each payment settles. The ledger's own constraint refuses any overspend,
unless it is entered as an overdraft: money that the platform turns out to have taken already.
"""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, case, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.tables import (
    UNSENT,
    CampaignRow,
    PaymentKind,
    PaymentState,
    campaigns,
    payments,
)
from pairgauge.campaign.platform import Terms
from pairgauge.money import to_cents

_EXCESS = campaigns.c.spent + campaigns.c.reserved + bindparam("tolerated") - campaigns.c.budget
_MOVE = (
    campaigns.update()
    .where(campaigns.c.id == bindparam("campaign"))
    .values(
        spent=campaigns.c.spent + bindparam("more_spent"),
        reserved=campaigns.c.reserved + bindparam("more_reserved"),
        places=campaigns.c.places + bindparam("more_places"),
        overdraft=case((_EXCESS > 0, _EXCESS), else_=0),
    )
)
_UNFUNDED = select(func.sum(payments.c.amount + payments.c.fee)).where(
    payments.c.campaign_id == bindparam("campaign"), payments.c.state == PaymentState.UNFUNDED
)


@dataclass(frozen=True)
class Charge:
    """One payment's amount and fee, in cents."""

    kind: PaymentKind
    amount: int
    fee: int

    @property
    def total(self) -> int:
        return self.amount + self.fee


def charges(config: Config, terms: Terms, places: int) -> list[Charge]:
    """The payments for one filled place in a task of `places` places."""
    amounts: dict[PaymentKind, int] = {
        "reward": config.pay.reward_cents,
        "bonus": config.pay.bonus_cents,
        "top-up": terms.top_up,
    }
    return [
        Charge(kind, amount, terms.fee(kind, amount, places))
        for kind, amount in amounts.items()
        if amount or kind == "reward"  # Unpaid work is still approved.
    ]


def place_cost(config: Config, terms: Terms, places: int) -> int:
    return sum(charge.total for charge in charges(config, terms, places))


def money_limit(config: Config) -> int | None:
    return None if config.budget.money is None else to_cents(config.budget.money)


def places_left(config: Config, cost: int, committed: int = 0, places: int = 0) -> int:
    """How many more places at `cost` fit, after `committed` cents and `places` places."""
    limits = []
    if (money := money_limit(config)) is not None and cost:
        limits.append((money - committed) // cost)
    if config.budget.answers is not None:
        limits.append(config.budget.answers // config.pay.pairs_per_task - places)
    if not limits and config.budget.raters is not None:
        # The same few people could otherwise go on for ever.
        limits.append(config.budget.raters * config.raters.max_tasks - places)
    return max(0, min(limits, default=0))


def unfunded(connection: Connection, campaign: Campaign) -> int:
    """The cents for work that no reservation covered, which come before any new task."""
    return int(connection.scalar(_UNFUNDED, {"campaign": campaign.id}) or 0)


def unsent(connection: Connection, campaign: Campaign) -> int:
    """The cents, with fees, that have been earned and are still to be sent."""
    query = select(func.sum(payments.c.amount + payments.c.fee)).filter_by(campaign_id=campaign.id)
    return int(connection.scalar(query.where(payments.c.state.in_(UNSENT))) or 0)


def has_room(row: CampaignRow, cents: int) -> bool:
    return row.budget is None or row.spent + row.reserved + cents <= row.budget


def excess(row: CampaignRow, more: int = 0) -> int:
    """By how much the money that is spent or reserved, and `more` cents, pass the budget."""
    return 0 if row.budget is None else max(0, row.spent + row.reserved + more - row.budget)


def reserve(connection: Connection, campaign: Campaign, cents: int, places: int = 0) -> None:
    _move(connection, campaign, 0, cents, places)


def release(connection: Connection, campaign: Campaign, cents: int, places: int = 0) -> None:
    _move(connection, campaign, 0, -cents, -places)


def spend(connection: Connection, campaign: Campaign, cents: int) -> None:
    _move(connection, campaign, cents, -cents, 0)


def refund(connection: Connection, campaign: Campaign, cents: int, places: int) -> None:
    """Take back money that was counted as spent, and that will never be sent."""
    _move(connection, campaign, -cents, 0, -places)


def overdraw(connection: Connection, campaign: Campaign, spent: int = 0, reserved: int = 0) -> None:
    """Enter money that the platform has taken already, whether or not the budget has room."""
    _move(connection, campaign, spent, reserved, 0, forced=True)


def _move(
    connection: Connection,
    campaign: Campaign,
    spent: int,
    reserved: int,
    places: int,
    forced: bool = False,
) -> None:
    if spent or reserved or places:
        more = {"more_spent": spent, "more_reserved": reserved, "more_places": places}
        # Money that comes free pays off the overdraft, and only a forced move adds to it.
        tolerated = spent + reserved if forced else min(0, spent + reserved)
        connection.execute(_MOVE, {"campaign": campaign.id, "tolerated": tolerated, **more})
