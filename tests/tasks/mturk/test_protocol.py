"""The sandbox's requester API, as an unmodified boto3 sees it."""

import re
from datetime import UTC, datetime

import httpx
import pytest
from botocore.exceptions import ClientError
from hypothesis import given, settings
from hypothesis import strategies as st

from pairgauge.campaign.setup.config_file import read_config
from pairgauge.inputs.items import read_items
from pairgauge.money import to_cents
from pairgauge_tasks.mturk import hit_type
from pairgauge_tasks.mturk.documents import read_answers, write_answers, write_question
from pairgauge_tasks.page.hit import hit_page
from pairgauge_tasks.platforms import platform_type
from pairgauge_tasks.sandbox.market import with_fees
from tests.support.campaigns import write_campaign
from tests.support.sandbox import OPENING_BALANCE, everything, new_state, outside

FOREIGN = write_question("<!DOCTYPE html><p>Somebody else's task")
TYPE = {"Title": "T", "Description": "D", "Reward": "0.50", "AssignmentDurationInSeconds": 60}
DAY = 86_400


@pytest.fixture
def api(tmp_path):
    new_state(write_campaign(tmp_path, n_items=4), tmp_path / "state")
    with outside(tmp_path / "state") as client:
        yield client


@pytest.fixture
def ours(api, tmp_path):
    config = read_config(tmp_path / "campaign.yaml", platform_type)
    return write_question(hit_page(config, read_items(config.items), [(0, 1)], str))


def create(api, question=FOREIGN, **more):
    given = {**TYPE, "LifetimeInSeconds": 600, "Question": question, **more}
    return api.create_hit(**given)["HIT"]["HITId"]


def work_on(api, hit_id):
    return everything(api, "list_assignments_for_hit", "Assignments", HITId=hit_id)


def status(api, hit_id):
    return api.get_hit(HITId=hit_id)["HIT"]["HITStatus"]


def fallen(api):
    return OPENING_BALANCE - to_cents(api.get_account_balance()["AvailableBalance"])


def refusal(call, *arguments, **parameters):
    with pytest.raises(ClientError) as caught:
        call(*arguments, **parameters)
    reply = caught.value.response
    assert reply["ResponseMetadata"]["HTTPStatusCode"] == 400
    code = reply.get("TurkErrorCode", reply["Error"]["Code"])
    return f"{code.removeprefix('AWS.MechanicalTurk.')}: {reply['Error']['Message']}"


def test_money_is_held_at_creation_with_fees_and_released_on_expiry(api, skip_ahead):
    assert api.get_account_balance()["AvailableBalance"] == "10000.00"
    masters = [{"QualificationTypeId": hit_type.MASTERS, "Comparator": "Exists"}]
    held = 0
    for terms, cents in [
        ({"MaxAssignments": 9}, 9 * 60),
        ({"MaxAssignments": 10}, 10 * 70),
        ({"Reward": "0.01"}, 2),
        ({"Reward": "0"}, 1),
        ({"Reward": "0.13"}, 16),
        ({"QualificationRequirements": masters}, 63),
    ]:
        hit_id, held = create(api, **terms), held + cents
        assert fallen(api) == held
    assert (status(api, hit_id), work_on(api, hit_id)) == ("Assignable", [])
    assert "InsufficientFunds" in refusal(create, api, Reward="9999")
    skip_ahead(601)
    assert (fallen(api), status(api, hit_id)) == (0, "Reviewable")
    assert api.get_hit(HITId=hit_id)["HIT"]["NumberOfAssignmentsAvailable"] == 1
    api.update_expiration_for_hit(HITId=hit_id, ExpireAt=datetime(2100, 1, 1, tzinfo=UTC))
    assert (fallen(api), status(api, hit_id)) == (63, "Assignable")


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 100), st.booleans())
def test_the_client_and_the_sandbox_reach_the_same_fee(cents, places, masters):
    wanted = [{"QualificationTypeId": hit_type.MASTERS}] * masters
    assert cents + hit_type.fee("reward", cents, places, masters) == with_fees(
        cents, places, wanted
    )
    assert cents + hit_type.fee("bonus", cents, places, masters) == with_fees(cents)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(*[st.text(st.characters(exclude_categories=["C"]))] * 2))
def test_any_text_survives_the_answer_document(fields):
    assert read_answers(write_answers(fields)) == fields


def test_review_moves_the_money_and_is_final(api, ours, skip_ahead):
    hit_id = create(api, ours, MaxAssignments=3, AutoApprovalDelayInSeconds=DAY)
    first, second, third = ({"AssignmentId": w["AssignmentId"]} for w in work_on(api, hit_id))
    assert api.get_hit(HITId=hit_id)["HIT"]["NumberOfAssignmentsCompleted"] == 0
    api.approve_assignment(**first)
    assert "InvalidAssignmentState" in refusal(api.approve_assignment, **first)
    assert "InvalidAssignmentState" in refusal(api.reject_assignment, **first, RequesterFeedback="")
    api.reject_assignment(**second, RequesterFeedback="No")
    assert fallen(api) == 120
    assert "InvalidAssignmentState" in refusal(api.approve_assignment, **second)
    api.approve_assignment(**second, OverrideRejection=True)
    assert re.search("'Reviewable'.*Reviewable", refusal(api.delete_hit, HITId=hit_id))
    skip_ahead(DAY)
    assert api.get_assignment(**third)["Assignment"]["AssignmentStatus"] == "Approved"
    assert [hit["HITId"] for hit in api.list_reviewable_hits()["HITs"]] == [hit_id]
    api.update_hit_review_status(HITId=hit_id)
    api.delete_hit(HITId=hit_id)
    assert "'Disposed'" in refusal(api.delete_hit, HITId=hit_id)
    assert (fallen(api), work_on(api, hit_id), api.list_hits()["HITs"]) == (180, [], [])


def test_a_repeated_token_gets_an_error_for_a_day(api, ours, skip_ahead):
    hit_id = create(api, ours, UniqueRequestToken="t")
    message = refusal(create, api, UniqueRequestToken="t")
    assert re.fullmatch(
        rf'HitAlreadyExists: The HIT with ID "{hit_id}" already exists. \(\d+\)', message
    )
    (work,) = work_on(api, hit_id)
    bonus = {key: work[key] for key in ("WorkerId", "AssignmentId")}
    bonus |= {"BonusAmount": "0.10", "Reason": "R", "UniqueRequestToken": "t"}
    assert "InvalidParameterValue" in refusal(api.send_bonus, **{**bonus, "WorkerId": "AOTHER"})
    api.send_bonus(**bonus)
    assert "idempotency" in refusal(api.send_bonus, **bonus)
    assert fallen(api) == 72
    skip_ahead(DAY + 1)
    api.send_bonus(**bonus)
    assert create(api, UniqueRequestToken="t") != hit_id
    assert len(everything(api, "list_bonus_payments", "BonusPayments", HITId=hit_id)) == 2


def test_a_hit_below_ten_places_never_reaches_ten(api, ours):
    extend, hit = api.create_additional_assignments_for_hit, {"HITId": create(api, ours)}
    extend(**hit, NumberOfAdditionalAssignments=8, UniqueRequestToken="t")
    assert "idempotency" in refusal(
        extend, **hit, NumberOfAdditionalAssignments=8, UniqueRequestToken="t"
    )
    assert "InvalidMaximumAssignments" in refusal(extend, **hit, NumberOfAdditionalAssignments=1)
    assert len({work["WorkerId"] for work in work_on(api, hit["HITId"])}) == 9
    assert fallen(api) == 9 * 60


def test_only_an_empty_page_ends_a_listing(api):
    created = [create(api) for _ in range(12)]
    pages = list(api.get_paginator("list_hits").paginate())
    shape = [(page["NumResults"], "NextToken" in page) for page in pages]
    assert shape == [(10, True), (2, True), (0, False)]
    assert [hit["HITId"] for page in pages for hit in page["HITs"]] == created[::-1]
    assert api.create_hit_type(**TYPE)["HITTypeId"] == pages[0]["HITs"][0]["HITTypeId"]


def test_what_botocore_lets_through_is_refused_and_costs_nothing(api):
    exists = {"QualificationTypeId": hit_type.ADULT, "Comparator": "Exists"}
    for wrong in [
        {"Title": "x" * 129},
        {"Title": "\N{GRINNING FACE}"},
        {"Reward": "0.001"},
        {"LifetimeInSeconds": 29},
        {"MaxAssignments": 0},
        {"RequesterAnnotation": "x" * 256},
        {"AutoApprovalDelayInSeconds": 30 * DAY + 1},
        {"UniqueRequestToken": "x" * 65},
        {"Question": write_question("\N{GRINNING FACE}")},
        {"Question": write_question("é" * 33_000)},
        {"QualificationRequirements": [exists] * 11},
        {"QualificationRequirements": [{**exists, "IntegerValues": [1]}]},
        {"QualificationRequirements": [{**exists, "Comparator": "EqualTo"}]},
    ]:
        assert refusal(create, api, **wrong).startswith("ParameterValidationError"), wrong
    for question in [write_question("]]>"), "<Other/>", "<!DOCTYPE a [<!ENTITY b 'c'>]><a/>"]:
        assert "XMLParseError" in refusal(create, api, question)
    assert "MaxResults" in refusal(api.list_hits, MaxResults=101)
    assert "HITDoesNotExist" in refusal(api.get_hit, HITId="NONE")
    assert "AssignmentDoesNotExist" in refusal(api.get_assignment, AssignmentId="NONE")
    assert "UnknownOperation" in refusal(api.list_qualification_requests)
    assert (fallen(api), api.list_hits()["HITs"]) == (0, [])


def test_requests_that_no_client_would_send_get_a_4xx(api):
    target = {"X-Amz-Target": "MTurkRequesterServiceV20170117.GetHIT"}
    with httpx.Client(base_url=api.meta.endpoint_url, headers=target, trust_env=False) as web:
        for body in [b"{", b"[]", b"{}", b'{"HITId": 1}', b'{"Market": 1}', b"[" * 50_000]:
            assert web.post("/", content=body).status_code == 400
        assert web.post("/", content=b" " * 1_000_001).status_code == 413
        assert web.get("/", headers={"Host": "elsewhere.invalid"}).status_code == 400


def test_simulated_raters_respect_qualifications(api, ours):
    def takers(type_id, comparator, **values):
        wanted = [{"QualificationTypeId": type_id, "Comparator": comparator, **values}]
        return create(api, ours, QualificationRequirements=wanted)

    naming = {"Name": "Trained", "Description": "D", "QualificationTypeStatus": "Active"}
    trained = api.create_qualification_type(**naming)["QualificationType"]["QualificationTypeId"]
    assert "AlreadyExists" in refusal(api.create_qualification_type, **naming)
    assert work_on(api, takers(hit_type.LOCALE, "EqualTo", LocaleValues=[{"Country": "US"}]))
    assert not work_on(api, takers(hit_type.LOCALE, "In", LocaleValues=[{"Country": "GB"}]))
    assert not work_on(api, takers(hit_type.APPROVAL_PERCENT, "LessThan", IntegerValues=[50]))
    waiting = takers(trained, "GreaterThan", IntegerValues=[5])
    for worker, score in [("ASIMULATED00001", 5), ("ASIMULATED00002", 6)]:
        assert not work_on(api, waiting)
        grant = {"QualificationTypeId": trained, "WorkerId": worker}
        api.associate_qualification_with_worker(**grant, IntegerValue=score)
        assert api.get_qualification_score(**grant)["Qualification"]["IntegerValue"] == score
    assert [work["WorkerId"] for work in work_on(api, waiting)] == ["ASIMULATED00002"]
    api.create_worker_block(WorkerId="ASIMULATED00002", Reason="R")
    blocked = takers(trained, "GreaterThan", IntegerValues=[5])
    assert not work_on(api, blocked)
    api.delete_worker_block(WorkerId="ASIMULATED00002")
    assert work_on(api, blocked)
