"""Approvals and bonuses that can be repeated without paying twice."""

from typing import Literal

from pairgauge.campaign.platform import Payment
from pairgauge.money import to_decimal
from pairgauge_tasks.mturk.client import Client, RequestError
from pairgauge_tasks.mturk.hit_type import plain

MAX_FEEDBACK = 1024


def approve(client: Client, payment: Payment) -> Literal["paid", "owed"]:
    """Work that is approved already counts as paid, and a rejection is overridden."""
    assignment = {"AssignmentId": payment.submission_id}
    feedback = plain(payment.reason)[:MAX_FEEDBACK]
    for override in (False, True):
        try:
            client.call(
                "approve_assignment",
                **assignment,
                RequesterFeedback=feedback,
                OverrideRejection=override,
            )
        except RequestError as error:
            if error.code != "InvalidAssignmentState":
                raise
            found = client.retrying("get_assignment", **assignment)["Assignment"]
            if found["AssignmentStatus"] != "Approved":
                continue
        return "paid"
    return "owed"  # Rejected too long ago to be overridden.


def send_bonus(client: Client, payment: Payment) -> Literal["paid"]:
    reference = f"(ref {payment.token})"
    # The token lasts a day. Even a first attempt looks, as a restored ledger forgets its attempts.
    sent = client.each("list_bonus_payments", "BonusPayments", AssignmentId=payment.submission_id)
    if any(reference in bonus.get("Reason", "") for bonus in sent):
        return "paid"
    try:
        client.call(
            "send_bonus",
            WorkerId=payment.worker,
            AssignmentId=payment.submission_id,
            BonusAmount=to_decimal(payment.amount),
            Reason=f"{plain(payment.reason)[:MAX_FEEDBACK]} {reference}",
            UniqueRequestToken=payment.token,
        )
    except RequestError as error:
        # A repeated token has no documented code, only this wording.
        if "idempoten" not in str(error).lower():
            raise
    return "paid"
