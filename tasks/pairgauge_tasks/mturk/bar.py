"""Withholding HITs through a qualification. Unlike a block, it leaves no mark and sends no mail."""

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.platforms import mturk_state
from pairgauge.campaign.platform import DeclinedError
from pairgauge_tasks.mturk.client import Client, RequestError


def qualification_id(client: Client, campaign: Campaign) -> str:
    """The campaign's own qualification, which is created on first use."""
    with campaign.ledger.read() as connection:
        type_id = mturk_state.read(connection, campaign.id).qualification_id
    if type_id is None:
        type_id = _create_or_find(client, f"pairgauge {campaign.key}")
        with campaign.write() as connection:
            mturk_state.write(connection, campaign.id, qualification_id=type_id)
    return type_id


def _create_or_find(client: Client, name: str) -> str:
    try:
        found = client.retrying(
            "create_qualification_type",
            Name=name,
            Description="Has done their share of one rating study. It affects no other work.",
            QualificationTypeStatus="Active",
        )["QualificationType"]
    except RequestError as error:
        if error.code != "QualificationTypeAlreadyExists":
            raise
        search = {"Query": name, "MustBeRequestable": False, "MustBeOwnedByCaller": True}
        matches = client.each("list_qualification_types", "QualificationTypes", **search)
        found = next((match for match in matches if match["Name"] == name), None)
        if found is None:
            raise DeclinedError(f"The qualification {name!r} is not listed yet.") from None
    return str(found["QualificationTypeId"])


def set_barred(client: Client, type_id: str, worker: str, barred: bool) -> None:
    whose = {"QualificationTypeId": type_id, "WorkerId": worker}
    if barred:
        quietly = {"IntegerValue": 1, "SendNotification": False}
        client.retrying("associate_qualification_with_worker", **whose, **quietly)
        return
    try:
        client.retrying("disassociate_qualification_from_worker", **whose)
    except RequestError:
        # The code for a qualification that is not held is undocumented, so see who holds it.
        granted = {"QualificationTypeId": type_id, "Status": "Granted"}
        holders = client.each("list_workers_with_qualification_type", "Qualifications", **granted)
        if any(holder["WorkerId"] == worker for holder in holders):
            raise
