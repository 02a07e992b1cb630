"""Paying through Prolific: by approval where it can, and otherwise by a bonus that is sent once."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import upsert
from pairgauge.campaign.ledger.platforms import BonusRow, bonuses
from pairgauge.campaign.ledger.tables import CampaignState, PaymentState, payments
from pairgauge.campaign.platform import (
    DeclinedError,
    Payment,
    PlatformError,
    RefusedError,
    WaitError,
)
from pairgauge.money import to_decimal
from pairgauge_tasks.page import visits
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.client import Client, InvalidError, parse
from pairgauge_tasks.prolific.replies import LIVE, OVERDUE, Approval, BonusOrder, Submission
from pairgauge_tasks.prolific.stamps import Stamp
from pairgauge_tasks.prolific.submissions import Submissions

Outcome = Literal["paid", "owed"]
UNSETTLED = (*LIVE, "PROCESSING", "UNKNOWN")


@dataclass(frozen=True)
class Payer:
    """Makes one payment, or finds that it has been made."""

    campaign: Campaign
    client: Client

    def pay(self, payment: Payment) -> Outcome:
        submission = self._read(payment)
        status = submission.status
        if submission.participant != payment.worker:
            return "owed"  # The money would go to somebody who did not do the work.
        by_bonus = payment.kind == "bonus" or status in ("TIMED-OUT", "RETURNED")
        if self._entered(payment) or (by_bonus and self._sent_unentered(payment, submission)):
            return self._bonus(payment, submission)
        if status == "APPROVED" and payment.kind == "reward":
            return "paid"
        if status == "APPROVED" and payment.kind == "top-up":
            # Prolific asks for an adjustment payment, which only its website can make. A bonus
            # might not count as one, and the shortfall would then be paid twice.
            return "owed"
        stopping = self.campaign.peek().state == CampaignState.STOPPING
        if status in UNSETTLED or (status == OVERDUE and not stopping):
            raise WaitError(f"{payment.worker} has yet to press Finish. They are paid afterwards.")
        if not self._has_answers(payment) or status == "REJECTED":
            return "owed"  # Whether to pay is the researcher's decision.
        if status == OVERDUE:
            return self._pay_overdue(payment, submission)
        if by_bonus:
            return self._bonus(payment, submission)
        approvable = status == "AWAITING REVIEW" and payment.kind == "reward"
        return self._approve(payment) if approvable else "owed"

    def _pay_overdue(self, payment: Payment, submission: Submission) -> Outcome:
        """They may yet press Finish and be approved, so the reward never goes as a bonus."""
        try:
            if payment.kind == "bonus":
                return self._bonus(payment, submission)
            return self._approve(payment) if payment.kind == "reward" else "owed"
        except InvalidError:
            return "owed"

    def _read(self, payment: Payment) -> Submission:
        return Submissions(self.campaign, self.client).read(payment.submission_id)

    def _approve(self, payment: Payment) -> Outcome:
        path = f"submissions/{payment.submission_id}/transition/"
        reply = parse(Approval, self.client.call("POST", path, {"action": "APPROVE"}))
        if reply.status != "APPROVED":
            raise WaitError(f"Prolific has yet to confirm its approval of {payment.submission_id}.")
        return "paid"

    def _bonus(self, payment: Payment, submission: Submission) -> Outcome:
        """Prolific shows only amounts, so the n-th bonus of an amount is confirmed by n of them."""
        alike = self._alike(payment)
        earlier = list(takewhile(lambda row: row.token != payment.token, alike))
        entered = len(earlier) < len(alike)
        # An owed one may never show, or may show and must then not stand in for an unsent one.
        rank = len(earlier) - self._count_owed(earlier)
        if submission.bonuses.count(payment.amount) > (rank if entered else len(earlier)):
            # With no entry, it was sent by hand or before a backup was restored.
            with self.campaign.write() as connection:
                self._enter(connection, payment)
            return "paid"
        if not entered:
            self._send(payment, submission.study_id)
            if self._read(payment).bonuses.count(payment.amount) > rank:
                return "paid"
        elif self._never_showed(alike[len(earlier)]):
            return "owed"
        raise WaitError(
            f"Prolific does not show the bonus for {payment.submission_id} yet. It is never sent "
            "twice: if it does not appear, payments.csv will list it as owed."
        )

    def _send(self, payment: Payment, study_id: str) -> None:
        stamp = Stamp.following(self.campaign, self.client, study_id, payment.amount)
        # The order is in pounds or dollars, and its total comes back in pence or cents.
        line = f"{payment.submission_id},{to_decimal(payment.amount)}"
        request = {"study_id": study_id, "csv_bonuses": line}
        order = parse(BonusOrder, self.client.call("POST", "submissions/bonus-payments/", request))
        total = round(order.total_amount)
        reserved = payment.amount + quoting.fee(self.campaign.config, payment.amount)
        if not payment.amount <= total <= reserved:
            raise RefusedError(
                f"Prolific would charge {to_decimal(total)} for a bonus of "
                f"{to_decimal(payment.amount)}, where {to_decimal(reserved)} is reserved, so it "
                f"was not sent. Pay that bonus for {payment.submission_id} by hand, then retry."
            )

        def claim() -> None:
            with self.campaign.write() as connection:
                if not (stamp.is_latest(connection) and self._enter(connection, payment)):
                    raise PlatformError("Another process is sending a bonus.")
                stamp.enter(connection)

        try:
            stamp.put_on_study()
            self._pay_order(payment, order, claim)
        finally:  # A failed attempt must not pass for one that a restore has lost.
            with self.campaign.write() as connection:
                stamp.enter(connection)

    def _pay_order(self, payment: Payment, order: BonusOrder, claim: Callable[[], None]) -> None:
        entry = bonuses.c.token == payment.token
        try:
            self.client.call("POST", f"bulk-bonus-payments/{order.id}/pay/", just_before=claim)
        except DeclinedError:
            with self.campaign.write() as connection:
                connection.execute(bonuses.delete().where(entry))
            raise
        finally:  # The process may have slept between the entry and the call.
            with self.campaign.write() as connection:
                connection.execute(bonuses.update().where(entry).values(sent_at=time.time()))

    def _enter(self, connection: Connection, payment: Payment) -> bool:
        """Gives False if it was entered before."""
        insert = upsert(connection, bonuses).values(
            campaign_id=self.campaign.id,
            token=payment.token,
            submission=payment.submission_id,
            amount=payment.amount,
            sent_at=time.time(),
        )
        new = connection.execute(insert.on_conflict_do_nothing().returning(bonuses.c.id))
        return new.first() is not None

    def _entered(self, payment: Payment) -> bool:
        return any(row.token == payment.token for row in self._alike(payment))

    def _sent_unentered(self, payment: Payment, submission: Submission) -> bool:
        return submission.bonuses.count(payment.amount) > len(self._alike(payment))

    def _alike(self, payment: Payment) -> list[BonusRow]:
        query = select(bonuses).filter_by(
            campaign_id=self.campaign.id, submission=payment.submission_id, amount=payment.amount
        )
        with self.campaign.ledger.read() as connection:
            return list(connection.execute(query.order_by(bonuses.c.id)))

    def _count_owed(self, entries: list[BonusRow]) -> int:
        theirs = payments.c.token.in_([row.token for row in entries])
        with self.campaign.ledger.read() as connection:
            owed = payments.c.state == PaymentState.OWED
            return self.campaign.count(connection, payments, theirs & owed)

    def _never_showed(self, entry: BonusRow) -> bool:
        patience = 60 * quoting.options_of(self.campaign.config).bonus_wait_minutes
        return time.time() - entry.sent_at > patience

    def _has_answers(self, payment: Payment) -> bool:
        with self.campaign.ledger.read() as connection:
            history = visits.of_person(connection, self.campaign, payment.worker)
        return any(visit.raw and visit.external_id == payment.submission_id for visit in history)
