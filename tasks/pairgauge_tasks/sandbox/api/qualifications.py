"""Custom qualifications, and blocks."""

import json
from typing import Annotated, Literal

from pydantic import Field

from pairgauge_tasks.mturk.options import Score
from pairgauge_tasks.sandbox.api.wire import (
    Id,
    Json,
    PageSize,
    PageToken,
    Text,
    WorkerId,
    operation,
    page,
)
from pairgauge_tasks.sandbox.errors import TurkError
from pairgauge_tasks.sandbox.market import Market, Row, new_id
from pairgauge_tasks.sandbox.simulation import recruit_everywhere


def find_type(market: Market, type_id: str) -> Row:
    found: Row | None = market.one("SELECT * FROM qualification_types WHERE id = ?", type_id)
    if found is None:
        message = f"QualificationType {type_id} does not exist."
        raise TurkError("QualificationTypeDoesNotExist", message)
    return found


def _show_type(row: Row) -> Json:
    known = {"QualificationTypeId": row["id"], "Name": row["name"], "CreationTime": row["created"]}
    return {**known, "IsRequestable": True, "AutoGranted": False, **json.loads(row["properties"])}


def _find_grant(market: Market, type_id: str, worker: str) -> Row:
    sql = "SELECT * FROM qualifications WHERE type_id = ? AND worker = ? AND status = 'Granted'"
    found: Row | None = market.one(sql, find_type(market, type_id)["id"], worker)
    if found is None:
        raise TurkError("QualificationDoesNotExist", f"{worker} does not have this Qualification.")
    return found


def _show_grant(row: Row) -> Json:
    return {
        "QualificationTypeId": row["type_id"],
        "WorkerId": row["worker"],
        "GrantTime": row["granted"],
        "IntegerValue": row["value"],
        "Status": row["status"],
    }


@operation
def create_qualification_type(
    market: Market,
    /,
    *,
    name: Annotated[Text, Field(min_length=1)],
    description: Annotated[Text, Field(max_length=2000)],
    qualification_type_status: Literal["Active", "Inactive"],
    keywords: Annotated[Text, Field(max_length=1000)] = "",
    auto_granted: Literal[False] = False,
) -> Json:
    if market.one("SELECT 1 FROM qualification_types WHERE name = ?", name):
        message = "You have already created a QualificationType with this name."
        raise TurkError("QualificationTypeAlreadyExists", message)
    properties = {
        "Description": description,
        "Keywords": keywords,
        "QualificationTypeStatus": qualification_type_status,
    }
    row = {"id": new_id(), "name": name, "created": market.now}
    market.insert("qualification_types", **row, properties=json.dumps(properties))
    return get_qualification_type(market, qualification_type_id=str(row["id"]))


@operation
def get_qualification_type(market: Market, /, *, qualification_type_id: Id) -> Json:
    return {"QualificationType": _show_type(find_type(market, qualification_type_id))}


@operation
def list_qualification_types(
    market: Market,
    /,
    *,
    must_be_requestable: bool,
    must_be_owned_by_caller: bool = False,
    query: Text = "",
    next_token: PageToken | None = None,
    max_results: PageSize = 10,
) -> Json:
    """Every type here is requestable and the caller's own, so neither filter removes any."""
    sql = "SELECT * FROM qualification_types WHERE instr(lower(name), lower(?)) AND created <= ?"
    values = [query, market.visible_before]
    return page(market, "QualificationTypes", _show_type, sql, values, next_token, max_results)


@operation
def associate_qualification_with_worker(
    market: Market,
    /,
    *,
    qualification_type_id: Id,
    worker_id: WorkerId,
    integer_value: Score = 1,
    send_notification: bool = True,
) -> Json:
    find_type(market, qualification_type_id)
    grant = qualification_type_id, worker_id, integer_value, market.now, send_notification
    market.run("REPLACE INTO qualifications VALUES (NULL, ?, ?, ?, 'Granted', ?, ?)", *grant)
    recruit_everywhere(market)
    return {}


@operation
def disassociate_qualification_from_worker(
    market: Market, /, *, qualification_type_id: Id, worker_id: WorkerId, reason: Text = ""
) -> Json:
    grant = _find_grant(market, qualification_type_id, worker_id)
    market.run("UPDATE qualifications SET status = 'Revoked' WHERE number = ?", grant["number"])
    recruit_everywhere(market)
    return {}


@operation
def get_qualification_score(
    market: Market, /, *, qualification_type_id: Id, worker_id: WorkerId
) -> Json:
    return {"Qualification": _show_grant(_find_grant(market, qualification_type_id, worker_id))}


@operation
def list_workers_with_qualification_type(
    market: Market,
    /,
    *,
    qualification_type_id: Id,
    status: Literal["Granted", "Revoked"] | None = None,
    next_token: PageToken | None = None,
    max_results: PageSize = 10,
) -> Json:
    query = "SELECT * FROM qualifications WHERE type_id = ? AND status = coalesce(?, status)"
    values = [find_type(market, qualification_type_id)["id"], status]
    return page(market, "Qualifications", _show_grant, query, values, next_token, max_results)


@operation
def create_worker_block(market: Market, /, *, worker_id: WorkerId, reason: Text) -> Json:
    market.run("REPLACE INTO blocks VALUES (NULL, ?, ?)", worker_id, reason)
    return {}


@operation
def delete_worker_block(market: Market, /, *, worker_id: WorkerId, reason: Text = "") -> Json:
    market.run("DELETE FROM blocks WHERE worker = ?", worker_id)
    recruit_everywhere(market)
    return {}


@operation
def list_worker_blocks(
    market: Market, /, *, next_token: PageToken | None = None, max_results: PageSize = 10
) -> Json:
    def show(block: Row) -> Json:
        return {"WorkerId": block["worker"], "Reason": block["reason"]}

    query = "SELECT * FROM blocks WHERE true"
    return page(market, "WorkerBlocks", show, query, [], next_token, max_results)
