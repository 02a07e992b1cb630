"""Calls to the requester API, with each failure sorted by whether it may have taken effect."""

import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

import tenacity
from botocore import exceptions as boto

from pairgauge.campaign.platform import DeclinedError, PlatformError, RefusedError, WaitError
from pairgauge.campaign.throttle import Throttle
from pairgauge.errors import InputError
from pairgauge_tasks.mturk import endpoints
from pairgauge_tasks.mturk.wire import Json, Reply, Wire

PAGE_SIZE = 100
_DATE = "Date header"
THROTTLING = (
    *("ThrottlingException", "Throttling", "TooManyRequestsException"),
    *("ThrottledException", "RequestThrottled", "RequestLimitExceeded"),
)
# These may come with status 400, and the call may have taken effect.
INTERRUPTED = (
    *("ServiceFault", "ServiceUnavailable", "InternalFailure", "PriorRequestNotComplete"),
    *("RequestTimeout", "RequestTimeoutException", "RequestAbortedException"),
)
# The service is eventually consistent, so a new record may not be found at first.
NOT_YET = ("AssignmentDoesNotExist", "QualificationTypeDoesNotExist")


class Sender(Protocol):
    """What carries a call to the service."""

    def send(self, operation: str, parameters: Json) -> Reply: ...


class RequestError(RefusedError):
    """The service understood the request and said no. `code` says why."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, PlatformError) and not isinstance(error, RefusedError | WaitError)


class Client:
    """A client for one endpoint, which raises `PlatformError` and its subclasses.

    `wire` takes the place of HTTP.
    """

    def __init__(
        self, endpoint: str, connections: int, throttle: Throttle | None, wire: Sender | None = None
    ) -> None:
        self.endpoint = endpoint
        self._throttle = throttle
        self._advice = f" {endpoints.CLOSED}" if endpoints.is_amazon(endpoint) else ""
        try:
            self._wire = wire or Wire(endpoint, connections)
        except InputError as error:
            raise InputError(f"{error}{self._advice}") from None

    def call(self, operation: str, **parameters: Any) -> Json:
        """One attempt. The operation has its boto3 name."""
        if self._throttle:
            self._throttle.wait()
        try:
            reply = self._wire.send(operation, parameters)
        except (
            boto.EndpointConnectionError,
            boto.ConnectTimeoutError,
            boto.ProxyConnectionError,
        ):
            raise DeclinedError(f"Cannot connect to {self.endpoint}.{self._advice}") from None
        except boto.BotoCoreError as error:
            raise PlatformError(f"No reply from {self.endpoint}: {error}{self._advice}") from None
        if reply.status >= 300:
            raise self._answered(reply)
        if reply.body is None:
            raise PlatformError(f"The reply from {self.endpoint} is garbled.{self._advice}")
        return {**reply.body, _DATE: reply.date}

    @tenacity.retry(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(6) | tenacity.stop_after_delay(5),
        wait=tenacity.wait_random_exponential(0.05),
        reraise=True,
    )
    def retrying(self, operation: str, **parameters: Any) -> Json:
        """A few attempts at a call that is harmless to repeat, so that a long listing can end."""
        return self.call(operation, **parameters)

    def pages(self, operation: str, **parameters: Any) -> Iterator[Json]:
        parameters["MaxResults"] = PAGE_SIZE
        while True:
            page = self.retrying(operation, **parameters)
            yield page
            if not page.get("NextToken"):
                return
            parameters["NextToken"] = page["NextToken"]

    def each(self, operation: str, field: str, **parameters: Any) -> Iterator[Json]:
        for page in self.pages(operation, **parameters):
            yield from page.get(field, ())

    def _answered(self, reply: Reply) -> PlatformError:
        status, body = reply.status, reply.body or {}
        # The type may have a namespace before it, and an address after it.
        kind = str(body.get("__type") or status).partition(":")[0].rpartition("#")[2]
        code = (body.get("TurkErrorCode") or kind).rpartition(".")[2]
        said = body.get("message", body.get("Message", ""))
        message = f"{reply.operation} failed with {code}: {said}"
        if kind in THROTTLING or status == 429 or code in NOT_YET:
            return DeclinedError(message)
        # A signature lapses while a process is suspended, or until the clock is set right.
        if kind == "RequestExpired" or "Signature expired" in message:
            return DeclinedError(f"{message} Check this machine's clock.")
        if status >= 500 or status == 408 or kind in INTERRUPTED or code in INTERRUPTED:
            return PlatformError(message + self._advice)
        if code == "InsufficientFunds":
            return WaitError(f"The account is out of funds. Add some to go on. {message}")
        return RequestError(message if kind == "RequestError" else message + self._advice, code)


def server_time(reply: Json) -> float:
    """When the service answered, by its own clock: ours may jump."""
    date = reply[_DATE]
    return parsedate_to_datetime(date).timestamp() if date else time.time()
