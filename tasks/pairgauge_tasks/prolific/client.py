"""Calls to Prolific's API, with failures sorted by whether the call can have taken effect."""

import hashlib
import os
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any

import httpx

from pairgauge.campaign.ledger.database import Ledger
from pairgauge.campaign.platform import DeclinedError, PlatformError, RefusedError, WaitError
from pairgauge.campaign.throttle import Throttle
from pairgauge.errors import InputError
from pairgauge_tasks.prolific.options import ProlificOptions

TOKEN_VARIABLE = "PROLIFIC_API_TOKEN"
PAGE_SIZE = 100
TIMEOUT_SECONDS = 10
Json = dict[str, Any]


class NotFoundError(DeclinedError):
    """Prolific has no such thing, or not yet."""


def api_token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"Set {TOKEN_VARIABLE} to the API token from your Prolific account.")
    return token


class Client:
    """Never retries by itself: some calls pay again when they are repeated."""

    def __init__(self, ledger: Ledger, options: ProlificOptions) -> None:
        token = api_token()
        account = hashlib.sha256(f"{options.endpoint} {token}".encode()).hexdigest()[:16]
        self._throttle = Throttle(ledger, f"prolific {account}", options.calls_per_second)
        self._http = httpx.Client(
            base_url=options.endpoint,
            headers={"Authorization": f"Token {token}"},
            timeout=TIMEOUT_SECONDS,
        )

    def get(self, path: str, **query: Any) -> Json:
        return self.call("GET", path, query=query)

    def each(self, path: str, **query: Any) -> Iterator[Json]:
        """Every entry of a list. Only the next link says whether there is another page."""
        page = self.get(path, page_size=PAGE_SIZE, **query)
        yield from page["results"]
        while link := (page.get("_links", {}).get("next") or {}).get("href"):
            # The link's query alone is used, so that the token goes to no other host.
            page = self.get(path, **httpx.URL(link).params)
            yield from page["results"]

    def call(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        query: Json | None = None,
        just_before: Callable[[], None] | None = None,
    ) -> Json:
        self._throttle.wait()
        if just_before:
            just_before()
        return self.send(method, path, body, query)

    def send(self, method: str, path: str, body: Json | None, query: Json | None = None) -> Json:
        """Outside the rate limit, and so without touching the ledger."""
        try:
            response = self._http.request(method, path, json=body, params=query)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise DeclinedError(f"Cannot reach Prolific: {error}") from None
        except httpx.HTTPError as error:
            raise PlatformError(f"Prolific did not answer {method} {path}: {error}") from None
        if not response.is_success:
            raise _failure(response, f"{method} {path}")
        try:
            reply = response.json() if response.content else {}
        except ValueError:
            raise PlatformError(f"Prolific's reply to {method} {path} is not JSON.") from None
        return reply if isinstance(reply, dict) else {}


def _failure(response: httpx.Response, call: str) -> PlatformError:
    status = response.status_code
    try:
        error = response.json()["error"]
        detail = f"{error['title']}: {error['detail']}"
    except (ValueError, LookupError, TypeError):
        detail = response.reason_phrase
    said = f"Prolific answered {call} with {status} ({detail[:500]})."
    if not response.is_client_error or status == HTTPStatus.REQUEST_TIMEOUT:
        return PlatformError(said)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return RefusedError(f"{said} Check {TOKEN_VARIABLE}.")
    if status == HTTPStatus.NOT_FOUND:
        return NotFoundError(said)
    if any(word in detail.lower() for word in ("funds", "balance")):
        return WaitError(f"{said} Add funds on Prolific, and the campaign goes on.")
    # A study or submission may have moved on since it was read, so even a 400 is tried again.
    return DeclinedError(said)
