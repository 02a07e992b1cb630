"""Calls to Prolific's API, with failures sorted by whether the call can have taken effect."""

import copy
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

import httpx
from pydantic import ValidationError
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential,
)
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from pairgauge.campaign.ledger.database import Ledger
from pairgauge.campaign.platform import DeclinedError, PlatformError, RefusedError, WaitError
from pairgauge.campaign.throttle import Throttle
from pairgauge.errors import InputError
from pairgauge_tasks.prolific.options import ProlificOptions
from pairgauge_tasks.prolific.replies import Entry, Failure, Page

TOKEN_VARIABLE = "PROLIFIC_API_TOKEN"
PAGE_SIZE = 100
TIMEOUT_SECONDS = 10
LONGEST_RETRY_AFTER = 600
PATIENT_ATTEMPTS = 5
PATIENT_SECONDS = 60
Json = dict[str, Any]
_certificates = cache(httpx.create_ssl_context)


class InvalidError(DeclinedError):
    """Prolific itself turned the call down: there is no such thing, or it is in another state."""


@dataclass
class _Quiet:
    """When Prolific takes calls again. Copies of a client share it."""

    until: float = 0.0


def api_token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"Set {TOKEN_VARIABLE} to the API token from your Prolific account.")
    return token


class Client:
    """Never repeats a call that changes something: some would pay again."""

    def __init__(self, ledger: Ledger, options: ProlificOptions) -> None:
        token = api_token()
        account = hashlib.sha256(f"{options.endpoint} {token}".encode()).hexdigest()[:16]
        self._throttle = Throttle(ledger, f"prolific {account}", options.calls_per_second)
        self._throttled = True
        self._quiet = _Quiet()
        self._attempts = 1
        self._http = httpx.Client(
            base_url=options.endpoint,
            headers={"Authorization": f"Token {token}"},
            timeout=TIMEOUT_SECONDS,
            verify=_certificates(),
        )

    def unthrottled(self) -> "Client":
        """A client outside the rate limit, whose calls therefore do not touch the ledger."""
        other = copy.copy(self)
        other._throttled = False
        return other

    def patient(self) -> "Client":
        """A client that tries a failed read again, for work that would otherwise start over."""
        other = copy.copy(self)
        other._attempts = PATIENT_ATTEMPTS
        return other

    def get(self, kind: type[Entry], path: str, **query: Any) -> Entry:
        retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_attempt(self._attempts),
            wait=self._pause,
            reraise=True,
        )
        return retrying(lambda: parse(kind, self.call("GET", path, query=query)))

    def _pause(self, state: RetryCallState) -> float:
        """Sits out a short Retry-After, in which every attempt would fail."""
        asked = self._quiet.until - time.monotonic()
        return max(wait_exponential(0.1)(state), asked if asked <= PATIENT_SECONDS else 0)

    def each(self, kind: type[Entry], path: str, **query: Any) -> Iterator[Entry]:
        """Every entry of a list."""
        for page in self.pages(kind, path, **query):
            yield from page.results

    def pages(self, kind: type[Entry], path: str, **query: Any) -> Iterator[Page[Entry]]:
        """Only the next link says whether there is another page."""
        pages = Page[kind]  # type: ignore[valid-type]
        page = self.get(pages, path, page_size=PAGE_SIZE, **query)
        yield page
        while page.next_link:
            # The link's query alone is used, so that the token goes to no other host.
            page = self.get(pages, path, **dict(parse_qsl(page.next_link.partition("?")[2])))
            yield page

    def call(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        query: Json | None = None,
        just_before: Callable[[], None] | None = None,
    ) -> bytes:
        if self._throttled:
            self._throttle.wait()
        if just_before:
            just_before()
        if self._throttled and (wait := self._quiet.until - time.monotonic()) > 0:
            raise DeclinedError(f"Prolific asked for no calls in the next {wait:.0f} s.")
        try:
            response = self._http.request(method, path, json=body, params=query)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise DeclinedError(f"Cannot reach Prolific: {error}") from None
        except httpx.HTTPError as error:
            raise PlatformError(f"Prolific did not answer {method} {path}: {error}") from None
        if not response.is_success:
            with suppress(InvalidHeader):
                wait = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
                until = time.monotonic() + min(wait, LONGEST_RETRY_AFTER)
                self._quiet.until = max(self._quiet.until, until)
            raise _failure(response, f"{method} {path}")
        return response.content


def parse(kind: type[Entry], reply: bytes) -> Entry:
    """A garbled reply leaves the call's outcome unknown, as a lost one does."""
    try:
        return kind.model_validate_json(reply)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, (kind.__name__, *problem["loc"])))
        raise PlatformError(f"Prolific's reply is garbled ({where}: {problem['msg']}).") from None


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, PlatformError) and not isinstance(error, RefusedError)


def _failure(response: httpx.Response, call: str) -> PlatformError:
    status = response.status_code
    try:
        failure = Failure.model_validate_json(response.content)
    except ValidationError:
        failure = None
    detail = f"{failure.title}: {failure.detail}" if failure else response.reason_phrase
    said = f"Prolific answered {call} with {status} ({detail[:500]})."
    if not response.is_client_error or status == HTTPStatus.REQUEST_TIMEOUT:
        return PlatformError(said)
    # A refusal in any other form comes from a proxy or a firewall, and passes.
    if failure is None or status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.CONFLICT):
        return DeclinedError(said)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return RefusedError(f"{said} Check {TOKEN_VARIABLE}.")
    if any(word in detail.lower() for word in ("funds", "balance")):
        return WaitError(f"{said} Add funds on Prolific, and the campaign goes on.")
    # A study or submission may have moved on since it was read, so even a 400 is tried again.
    return InvalidError(said)
