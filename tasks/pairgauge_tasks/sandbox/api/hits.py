"""Creating, reading, changing and deleting HITs."""

import json
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from pairgauge_tasks.mturk import documents
from pairgauge_tasks.sandbox.api.hit_types import Seconds
from pairgauge_tasks.sandbox.api.wire import (
    OPERATIONS,
    Id,
    Json,
    PageSize,
    PageToken,
    RequestToken,
    Text,
    operation,
    page,
)
from pairgauge_tasks.sandbox.errors import ParameterError, TurkError
from pairgauge_tasks.sandbox.market import Market, Row, new_id, requirements_of, with_fees
from pairgauge_tasks.sandbox.simulation import recruit

Places = Annotated[int, Field(ge=1, le=10**9)]
OF_THE_HIT = (
    "lifetime_in_seconds",
    "question",
    "max_assignments",
    "requester_annotation",
    "unique_request_token",
)


def find_hit(market: Market, hit_id: str) -> Row:
    hit: Row | None = market.one("SELECT * FROM typed_hits WHERE id = ?", hit_id)
    if hit is None:
        raise TurkError("HITDoesNotExist", f"Hit {hit_id} does not exist.")
    return hit


def show_hit(market: Market, hit: Row) -> Json:
    annotation = {} if hit["annotation"] is None else {"RequesterAnnotation": hit["annotation"]}
    return {
        "HITId": hit["id"],
        "HITTypeId": hit["type_id"],
        "HITGroupId": hit["type_id"],
        "CreationTime": hit["created"],
        "Expiration": hit["expires"],
        "Question": market.question(hit),
        "HITStatus": hit["status"],
        "HITReviewStatus": "NotReviewed",
        "MaxAssignments": hit["places"],
        "NumberOfAssignmentsPending": hit["pending"],
        "NumberOfAssignmentsAvailable": hit["places"] - hit["taken"],
        "NumberOfAssignmentsCompleted": hit["reviewed"],
        **json.loads(hit["properties"]),
        **annotation,
    }


def _require_status(hit: Row, *allowed: str, holds: bool = True) -> None:
    if hit["status"] not in allowed or not holds:
        raise TurkError(
            "InvalidHITState",
            f"This HIT is currently in the state '{hit['status']}'.  This operation can be called "
            f"with a status of: {', '.join(allowed)}",
        )


def _require_undeleted(hit: Row) -> None:
    _require_status(hit, "Assignable", "Unassignable", "Reviewable", "Reviewing")


def _check_question(question: str) -> None:
    if len(question.encode()) > documents.MAX_QUESTION_BYTES:
        raise ParameterError("The value of Question is longer than 65535 bytes.")
    try:
        root = documents.parse_xml(question)
    except ValueError as error:
        raise TurkError("XMLParseError", str(error)) from None
    parts = [child.tag.rpartition("}")[2] for child in root]
    valid = {
        f"{{{documents.HTML_QUESTION}}}HTMLQuestion": parts == ["HTMLContent", "FrameHeight"],
        f"{{{documents.EXTERNAL_QUESTION}}}ExternalQuestion": (
            parts == ["ExternalURL", "FrameHeight"]
            and (root[0].text or "").strip().startswith("https://")
        ),
        f"{{{documents.QUESTION_FORM}}}QuestionForm": "Question" in parts,
    }
    if not valid.get(root.tag):
        raise TurkError("XMLParseError", "The question does not follow any of the schemas.")


@operation
def create_hit(market: Market, /, **parameters: Any) -> Json:
    own = {name: parameters.pop(name) for name in OF_THE_HIT if name in parameters}
    type_id = OPERATIONS["create_hit_type"](market, **parameters)["HITTypeId"]
    return OPERATIONS["create_hit_with_hit_type"](market, hit_type_id=type_id, **own)


@operation
def create_hit_with_hit_type(
    market: Market,
    /,
    *,
    hit_type_id: Id,
    lifetime_in_seconds: Seconds,
    question: Text,
    max_assignments: Places = 1,
    requester_annotation: Annotated[Text, Field(max_length=255)] | None = None,
    unique_request_token: RequestToken | None = None,
) -> Json:
    if earlier := market.earlier_result("hit", unique_request_token):
        raise TurkError("HitAlreadyExists", f'The HIT with ID "{earlier}" already exists.')
    hit_type = market.one("SELECT * FROM hit_types WHERE id = ?", hit_type_id)
    if hit_type is None:
        raise TurkError("HITTypeDoesNotExist", f"HIT type {hit_type_id} does not exist.")
    _check_question(question)
    cost, hit_id = (
        with_fees(hit_type["reward"], max_assignments, requirements_of(hit_type)),
        new_id(),
    )
    market.debit(cost * max_assignments)
    number = market.insert(
        "hits",
        id=hit_id,
        type_id=hit_type_id,
        annotation=requester_annotation,
        created=market.now,
        aged=not market.remember_token("hit", unique_request_token, hit_id),
        expires=market.now + lifetime_in_seconds,
        cost=cost,
        places=max_assignments,
    )
    market.insert("questions", hit=number, xml=question)
    created = show_hit(market, market.hit(number))
    recruit(market, number, market.now)
    return {"HIT": created}


@operation
def get_hit(market: Market, /, *, hit_id: Id) -> Json:
    return {"HIT": show_hit(market, find_hit(market, hit_id))}


@operation
def list_hits(
    market: Market, /, *, next_token: PageToken | None = None, max_results: PageSize = 10
) -> Json:
    query = "SELECT * FROM typed_hits WHERE status != 'Disposed' AND (aged OR created <= ?)"
    show, values = partial(show_hit, market), [market.visible_before]
    return page(market, "HITs", show, query, values, next_token, max_results, newest_first=True)


@operation
def list_reviewable_hits(
    market: Market,
    /,
    *,
    hit_type_id: Id | None = None,
    status: Literal["Reviewable", "Reviewing"] = "Reviewable",
    next_token: PageToken | None = None,
    max_results: PageSize = 10,
) -> Json:
    query = "SELECT * FROM typed_hits WHERE status = ? AND type_id = coalesce(?, type_id)"
    show = partial(show_hit, market)
    return page(market, "HITs", show, query, [status, hit_type_id], next_token, max_results)


@operation
def update_hit_review_status(market: Market, /, *, hit_id: Id, revert: bool = False) -> Json:
    _require_status(find_hit(market, hit_id), "Reviewing" if revert else "Reviewable")
    market.run("UPDATE hits SET shelf = ? WHERE id = ?", None if revert else "Reviewing", hit_id)
    return {}


@operation
def update_expiration_for_hit(
    market: Market, /, *, hit_id: Id, expire_at: Annotated[float, Field(ge=-1e11, le=1e11)]
) -> Json:
    _require_undeleted(hit := find_hit(market, hit_id))
    if expire_at <= market.now:
        market.expire(hit)
        return {}
    if not hit["live"]:
        market.debit((hit["places"] - hit["taken"]) * hit["cost"])
    market.run(
        "UPDATE hits SET live = 1, expires = ?, shelf = NULL WHERE id = ?", expire_at, hit_id
    )
    recruit(market, hit["number"], market.now)
    return {}


@operation
def create_additional_assignments_for_hit(
    market: Market,
    /,
    *,
    hit_id: Id,
    number_of_additional_assignments: Places,
    unique_request_token: RequestToken | None = None,
) -> Json:
    market.refuse_repeat("extension", unique_request_token)
    _require_undeleted(hit := find_hit(market, hit_id))
    _require_status(hit, hit["status"], holds=hit["created"] <= market.visible_before)
    places = hit["places"] + number_of_additional_assignments
    if hit["places"] < 10 <= places or places > 10**9:
        raise TurkError(
            "InvalidMaximumAssignmentsIncrease",
            "A HIT created with fewer than 10 assignments cannot be extended to 10 or more.",
        )
    if hit["live"]:
        market.debit(number_of_additional_assignments * hit["cost"])
    market.remember_token("extension", unique_request_token, new_id())
    market.run("UPDATE hits SET places = ?, shelf = NULL WHERE id = ?", places, hit_id)
    recruit(market, hit["number"], market.now)
    return {}


@operation
def delete_hit(market: Market, /, *, hit_id: Id) -> Json:
    hit = find_hit(market, hit_id)
    _require_status(hit, "Reviewing", "Reviewable", holds=hit["reviewed"] == hit["taken"])
    market.expire(hit)
    market.run("UPDATE hits SET shelf = 'Disposed' WHERE id = ?", hit_id)
    return {}
