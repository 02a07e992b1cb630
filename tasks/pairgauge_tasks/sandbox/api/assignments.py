"""Reading and reviewing work, bonuses, and the balance."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from pairgauge.money import to_cents, to_decimal
from pairgauge_tasks.sandbox.api.hits import find_hit, show_hit
from pairgauge_tasks.sandbox.api.wire import (
    Dollars,
    Feedback,
    Id,
    Json,
    PageSize,
    PageToken,
    PayeeId,
    RequestToken,
    Text,
    operation,
    page,
)
from pairgauge_tasks.sandbox.errors import ParameterError, TurkError
from pairgauge_tasks.sandbox.market import Market, Row, new_id, with_fees

Status = Literal["Submitted", "Approved", "Rejected"]
OVERRIDE_SECONDS = 30 * 86_400
BONUS_SECONDS = 183 * 86_400


def _find(market: Market, assignment_id: str, lag: float = 0) -> Row:
    sql = "SELECT * FROM assignments WHERE id = ? AND status != 'Returned' AND submitted <= ?"
    found: Row | None = market.one(sql, assignment_id, market.visible_before - lag)
    if found is None:
        raise _missing(assignment_id)
    return found


def _missing(assignment_id: str) -> TurkError:
    return TurkError("AssignmentDoesNotExist", f"Assignment {assignment_id} does not exist.")


def _wrong_state(allowed: str) -> TurkError:
    message = f"This operation can be called with a status of: {allowed}"
    return TurkError("InvalidAssignmentState", message)


def _show(hit: Row, work: Row) -> Json:
    shown = {
        "AssignmentId": work["id"],
        "WorkerId": work["worker"],
        "HITId": hit["id"],
        "AssignmentStatus": work["status"],
        "AcceptTime": work["accepted"],
        "Deadline": work["accepted"] + hit["duration"],
        "SubmitTime": work["submitted"],
        "AutoApprovalTime": work["submitted"] + hit["approval_delay"],
        "RejectionTime" if work["status"] == "Rejected" else "ApprovalTime": work["reviewed"],
        "Answer": work["answer"],
        "RequesterFeedback": work["feedback"],
    }
    return {name: value for name, value in shown.items() if value is not None}


@operation
def get_account_balance(market: Market, /) -> Json:
    return {"AvailableBalance": to_decimal(market.available())}


@operation
def get_assignment(market: Market, /, *, assignment_id: Id) -> Json:
    work = _find(market, assignment_id)
    if (hit := market.hit(work["hit"]))["status"] == "Disposed":
        raise _missing(assignment_id)
    return {"Assignment": _show(hit, work), "HIT": show_hit(market, hit)}


@operation
def list_assignments_for_hit(
    market: Market,
    /,
    *,
    hit_id: Id,
    assignment_statuses: tuple[Status, ...] = (),
    next_token: PageToken | None = None,
    max_results: PageSize = 10,
) -> Json:
    hit = find_hit(market, hit_id)
    statuses = (
        set() if hit["status"] == "Disposed" else {*(assignment_statuses or get_args(Status))}
    )
    marks = ", ".join("?" * len(statuses))
    query = f"SELECT * FROM assignments WHERE hit = ? AND submitted <= ? AND status IN ({marks})"
    values = [hit["number"], market.visible_before, *statuses]
    return page(
        market, "Assignments", lambda work: _show(hit, work), query, values, next_token, max_results
    )


@operation
def approve_assignment(
    market: Market,
    /,
    *,
    assignment_id: Id,
    requester_feedback: Feedback | None = None,
    override_rejection: bool = False,
) -> Json:
    work = _find(market, assignment_id)
    overrides = (
        override_rejection
        and work["status"] == "Rejected"
        and market.now - work["submitted"] <= OVERRIDE_SECONDS
        and market.hit(work["hit"])["status"] != "Disposed"
    )
    if work["status"] != "Submitted" and not overrides:
        raise _wrong_state("Submitted")
    market.review(work, "Approved", requester_feedback, market.now)
    return {}


@operation
def reject_assignment(
    market: Market, /, *, assignment_id: Id, requester_feedback: Feedback
) -> Json:
    if (work := _find(market, assignment_id))["status"] != "Submitted":
        raise _wrong_state("Submitted")
    market.review(work, "Rejected", requester_feedback, market.now)
    return {}


@operation
def send_bonus(
    market: Market,
    /,
    *,
    worker_id: PayeeId,
    assignment_id: Id,
    bonus_amount: Dollars,
    reason: Annotated[Text, Field(min_length=1)],
    unique_request_token: RequestToken | None = None,
) -> Json:
    market.refuse_repeat("bonus", unique_request_token)
    # A new assignment is visible in listings before it can be paid.
    work = _find(market, assignment_id, market.faults.visibility_seconds)
    amount = to_cents(bonus_amount)
    if work["worker"] != worker_id:
        raise TurkError("InvalidParameterValue", f"{worker_id} did not submit this assignment.")
    if not amount or market.now - work["submitted"] > BONUS_SECONDS:
        raise TurkError("InvalidParameterValue", "A bonus is 0.01 or more, within six months.")
    market.debit(with_fees(amount))
    market.insert(
        "bonuses",
        hit=work["hit"],
        assignment=assignment_id,
        worker=worker_id,
        amount=amount,
        reason=reason,
        created=market.now,
        aged=not market.remember_token("bonus", unique_request_token, new_id()),
    )
    return {}


@operation
def list_bonus_payments(
    market: Market,
    /,
    *,
    hit_id: Id | None = None,
    assignment_id: Id | None = None,
    next_token: PageToken | None = None,
    max_results: PageSize = 10,
) -> Json:
    if hit_id and not assignment_id:
        hit = find_hit(market, hit_id)["number"]
    elif assignment_id and not hit_id:
        hit = _find(market, assignment_id)["hit"]
    else:
        raise ParameterError("Give either HITId or AssignmentId.")
    query = (
        "SELECT * FROM bonuses WHERE hit = ? AND assignment = coalesce(?, assignment) "
        "AND (aged OR created <= ?)"
    )
    values = [hit, assignment_id, market.visible_before]
    return page(market, "BonusPayments", _show_bonus, query, values, next_token, max_results)


def _show_bonus(bonus: Row) -> Json:
    return {
        "WorkerId": bonus["worker"],
        "AssignmentId": bonus["assignment"],
        "BonusAmount": to_decimal(bonus["amount"]),
        "Reason": bonus["reason"],
        "GrantTime": bonus["created"],
    }
