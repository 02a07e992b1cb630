"""Who may see the dashboard: whoever has its token, even on loopback."""

import hashlib
import hmac
import os
import secrets
from urllib.parse import unquote

from starlette.requests import Request

from pairgauge.errors import InputError

TOKEN_VARIABLE = "PAIRGAUGE_DASHBOARD_TOKEN"
SHORTEST_TOKEN = 16


def dashboard_token() -> str:
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if len(token) < SHORTEST_TOKEN:
        raise InputError(f"{TOKEN_VARIABLE} must be at least {SHORTEST_TOKEN} characters long.")
    return token


class Access:
    """Checks requests for the token, or for both the cookie and the key derived from it."""

    def __init__(self, token: str) -> None:
        self._token = token
        # Browsers send a host's cookies to all of its ports, and an address can be seen or copied.
        # So neither the cookie nor the key in the links is enough without the other.
        self.cookie = self._derive("cookie")
        self.cookie_name = f"pairgauge-{self._derive('name')[:8]}"
        self.key = self._derive("key")

    def has_token(self, request: Request) -> bool:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        # A fixed token is pasted into the link as it is, where a form's "+" or "&" would split it.
        pasted = request.url.query.partition("token=")[2]
        readings = (request.query_params.get("token", bearer), pasted, unquote(pasted))
        return any(_same(reading, self._token) for reading in readings)

    def allows(self, request: Request) -> bool:
        has_cookie = _same(request.cookies.get(self.cookie_name, ""), self.cookie)
        has_key = _same(request.query_params.get("key", ""), self.key)
        return self.has_token(request) or (has_cookie and has_key)

    def _derive(self, purpose: str) -> str:
        return hmac.new(self._token.encode(), purpose.encode(), hashlib.sha256).hexdigest()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
