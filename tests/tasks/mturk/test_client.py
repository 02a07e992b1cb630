"""The client against scripted replies, for what our own sandbox would never say."""

import json
import socket
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest
from botocore.credentials import InstanceMetadataProvider, RefreshableCredentials
from botocore.exceptions import ClientError, EndpointConnectionError
from botocore.httpsession import URLLib3Session
from botocore.utils import IMDSRegionProvider

from pairgauge.campaign.platform import (
    DeclinedError,
    Payment,
    PlatformError,
    RefusedError,
    WaitError,
)
from pairgauge.errors import InputError
from pairgauge_tasks.mturk.client import Client
from tests.support.sandbox import a_task, requester, start
from tests.support.services import free_port

NOW = 1_000_000_000
BALANCE = (200, {"AvailableBalance": "5.00"})


class Script(HTTPServer):
    """Gives each operation its reply, or hangs up if that is None."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.calls, self.now = {"GetAccountBalance": BALANCE}, [], NOW


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.last = self.path, self.headers["Authorization"], body
        self.server.calls.append(self.headers["X-Amz-Target"].partition(".")[2])
        if reply := self.server.replies[self.server.calls[-1]]:
            self.send_response_only(reply[0])
            self.send_header("Date", formatdate(self.server.now, usegmt=True))
            self.end_headers()
            self.wfile.write(json.dumps(reply[1]).encode())


@pytest.fixture
def script():
    with Script() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def driver(script, tmp_path):
    return start(tmp_path, platform={"kind": "mturk", "endpoint": script.url})


@pytest.fixture
def no_network(monkeypatch):
    def send(_, request):
        raise EndpointConnectionError(endpoint_url=request.url)

    monkeypatch.setattr(URLLib3Session, "send", send)


@pytest.fixture
def no_credentials(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


def turk(code, message="No."):
    body = {"__type": "RequestError", "Message": message}
    return 400, {**body, "TurkErrorCode": f"AWS.MechanicalTurk.{code}"}


def sort_of(error):
    kinds = (WaitError, RefusedError, DeclinedError, PlatformError)
    return next(kind for kind in kinds if isinstance(error, kind))


def test_each_failure_is_sent_once_and_sorted_by_its_effect(script):
    client = Client(script.url, 1, None)
    cases = [
        ((400, {"__type": "ThrottlingException", "Message": "Rate exceeded"}), DeclinedError),
        ((503, {"__type": "ThrottlingException"}), DeclinedError),
        ((500, {"__type": "ServiceFault"}), PlatformError),
        ((400, {"__type": "ServiceFault"}), PlatformError),
        ((400, {"__type": "RequestLimitExceeded"}), DeclinedError),
        ((429, {}), DeclinedError),
        ((400, {"__type": "RequestExpired"}), DeclinedError),
        (
            (400, {"__type": "InvalidSignatureException", "message": "Signature expired: 2027"}),
            DeclinedError,
        ),
        ((400, {"__type": "InvalidSignatureException", "message": "No match"}), RefusedError),
        ((400, {"__type": "RequestAbortedException"}), PlatformError),
        ((400, {"__type": "RequestTimeout"}), PlatformError),
        (turk("ServiceUnavailable"), PlatformError),
        ((502, {}), PlatformError),
        (None, PlatformError),
        ((200, "Back soon"), PlatformError),
        ((400, {"__type": "com.amazon.coral#ThrottlingException:http://x"}), DeclinedError),
        (turk("InsufficientFunds"), WaitError),
        (turk("AssignmentDoesNotExist"), DeclinedError),
        (turk("HITDoesNotExist"), RefusedError),
        ((400, {"__type": "ParameterValidationError"}), RefusedError),
        ((403, {"__type": "UnrecognizedClientException"}), RefusedError),
    ]
    for script.replies["GetAccountBalance"], expected in cases:
        with pytest.raises(PlatformError) as caught:
            client.call("get_account_balance")
        assert sort_of(caught.value) is expected, script.replies
    assert len(script.calls) == len(cases)
    with pytest.raises(DeclinedError, match="Cannot connect"):
        Client(f"http://127.0.0.1:{free_port()}", 1, None).call("get_account_balance")


def test_a_request_is_signed_exactly_as_boto3_signs_it(script, monkeypatch):
    moment = datetime.fromtimestamp(NOW, UTC)
    monkeypatch.setattr("botocore.auth.get_current_datetime", lambda: moment)
    script.replies["UpdateExpirationForHIT"] = 200, {}
    parameters = {"HITId": "H", "ExpireAt": NOW}
    requester(script.url).update_expiration_for_hit(**parameters)
    theirs, script.last = script.last, None
    Client(script.url, 1, None).call("update_expiration_for_hit", **parameters)
    assert script.last == theirs


def test_credentials_are_renewed_and_a_failure_to_renew_them_sends_nothing(script, monkeypatch):
    def keys(name, seconds):
        until = (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
        return {"access_key": name, "secret_key": "secret", "token": "token", "expiry_time": until}

    denied = ClientError({"Error": {"Code": "AccessDenied"}}, "AssumeRole")
    renew = mock.Mock(side_effect=[denied, keys("STALE", -1), keys("FRESH", 3600)])
    temporary = RefreshableCredentials.create_from_metadata(keys("OLD", -1), renew, "test")
    monkeypatch.setattr("boto3.Session.get_credentials", lambda _: temporary)
    client = Client(script.url, 1, None)
    for _ in range(2):
        with pytest.raises(DeclinedError, match="could not be renewed"):
            client.call("get_account_balance")
    client.call("get_account_balance")
    assert len(script.calls) == 1
    assert "Credential=FRESH/" in script.last[1]


def test_a_closed_service_is_explained_plainly(no_network, tmp_path, monkeypatch):
    monkeypatch.setattr(Client.retrying.retry, "sleep", lambda _: None)
    with pytest.raises(DeclinedError, match=r"30 September 2026.*sandbox.*panel.*prolific"):
        start(tmp_path, platform={"kind": "mturk", "calls_per_second": 1000})


def test_missing_credentials_are_named(no_network, no_credentials):
    with pytest.raises(InputError, match=r"no AWS credentials\. Set AWS_ACCESS_KEY_ID"):
        Client("https://turk.invalid", 1, None)


def test_loopback_needs_no_credentials_and_heeds_no_redirection(
    script, no_credentials, monkeypatch
):
    looked_up, nobody = [], f"http://127.0.0.1:{free_port()}"
    monkeypatch.setattr(InstanceMetadataProvider, "load", looked_up.append)
    monkeypatch.setattr(IMDSRegionProvider, "provide", looked_up.append)
    monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
    for name in ("AWS_ENDPOINT_URL_MTURK", "http_proxy"):
        monkeypatch.setenv(name, nobody)
    monkeypatch.setenv("no_proxy", "")
    assert Client(script.url, 1, None).call("get_account_balance")["AvailableBalance"] == "5.00"
    assert not looked_up


@pytest.mark.parametrize(("pending", "wait"), [(0, 300), (1, 900)])
def test_polling_outlasts_the_last_deadline_by_the_services_clock(script, driver, pending, wait):
    hit = {"HITId": "H", "HITStatus": "Reviewable", "Expiration": 0, "MaxAssignments": 2}
    hit |= {"NumberOfAssignmentsAvailable": 0, "NumberOfAssignmentsPending": pending}
    script.replies["GetHIT"] = 200, {"HIT": {**hit, "AssignmentDurationInSeconds": 600}}
    script.replies["ListAssignmentsForHIT"] = 200, {"Assignments": []}
    task = a_task(driver, places=2, external_id="H")
    for script.now, finished in [(NOW, False), (NOW + wait - 1, False), (NOW + wait, True)]:
        assert driver.platform.collect(task).finished == finished


def test_a_hit_that_exists_but_cannot_be_read_is_never_called_unposted(script, driver):
    script.replies |= {
        "CreateHITType": (200, {"HITTypeId": "T"}),
        "CreateHITWithHITType": turk("HitAlreadyExists", 'The HIT with ID "H1" already exists.'),
        "GetHIT": turk("HITDoesNotExist"),
    }
    with pytest.raises(PlatformError) as caught:
        driver.platform.post(a_task(driver))
    assert sort_of(caught.value) is PlatformError


def test_nothing_counts_as_paid_without_the_services_word(script, driver):
    reward = Payment("token", "reward", 30, "AWORKER", "WORK", "Thanks")
    script.replies |= {
        "ApproveAssignment": turk("InvalidAssignmentState"),
        "GetAssignment": (200, {"Assignment": {"AssignmentStatus": "Rejected"}}),
        "ListBonusPayments": (200, {"BonusPayments": []}),
        "SendBonus": turk("InvalidParameterValue"),
    }
    assert driver.platform.pay(reward) == "owed"
    with pytest.raises(RefusedError):
        driver.platform.pay(replace(reward, kind="bonus"))
    script.replies["ApproveAssignment"] = turk("InsufficientFunds")
    with pytest.raises(WaitError):
        driver.platform.pay(reward)


def test_answers_with_entities_are_not_expanded(driver):
    with pytest.raises(ValueError, match="DTD"):
        driver.platform.parse("<!DOCTYPE a [<!ENTITY b '1'>]><a>&b;</a>")


def test_a_requests_body_does_not_wait_for_its_headers_to_be_acknowledged(script, monkeypatch):
    connect, prompt = socket.socket.connect, []

    def spied(self, address):
        prompt.append(bool(self.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)))
        connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", spied)
    Client(script.url, 1, None).call("get_account_balance")
    assert prompt == [True]
