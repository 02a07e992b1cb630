"""The one reading of the Redis URL. Celery and redis-py each read its options differently."""

import os
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pairgauge.errors import InputError, suggestion

URL_VARIABLE = "PAIRGAUGE_BROKER_URL"
DEFAULT_URL = "redis://127.0.0.1:6379/0"
_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_CHOICES: dict[str, dict[str, Any]] = {
    "ssl_cert_reqs": {
        "required": ssl.CERT_REQUIRED,
        "optional": ssl.CERT_OPTIONAL,
        "none": ssl.CERT_NONE,
    },
    "ssl_check_hostname": {"true": True, "false": False},
}


@dataclass(frozen=True)
class Address:
    """Where Redis is, and how to trust it."""

    url: str
    """With no query."""
    tls: dict[str, Any]
    """Arguments for redis-py's TLS connection. Empty for redis://."""

    @property
    def place(self) -> str:
        """The host and the port, without any password."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


def read_address() -> Address:
    """No message repeats the URL, which may hold a password."""
    try:
        parts = urlsplit(os.environ.get(URL_VARIABLE) or DEFAULT_URL)
        _ = parts.port, int(parts.path.removeprefix("/") or 0)
    except ValueError:
        parts = None
    if parts is None or parts.scheme not in ("redis", "rediss") or parts.fragment:
        raise InputError(
            f"{URL_VARIABLE} must look like {DEFAULT_URL}, or rediss://:PASSWORD@host:6379/0 for "
            "TLS. Percent-encode any /, ? or # in the password."
        )
    url = f"{parts.scheme}://{parts.netloc}{parts.path}"
    if parts.scheme == "redis":
        if parts.query:
            raise InputError(
                f"{URL_VARIABLE} takes options only for TLS. Begin it with rediss://, or remove "
                "everything from the question mark on."
            )
        return Address(url, {})
    options = parse_qsl(parts.query, keep_blank_values=True)
    tls = {name: _option(name, value) for name, value in options}
    verified = tls.setdefault("ssl_cert_reqs", ssl.CERT_REQUIRED) != ssl.CERT_NONE
    tls["ssl_check_hostname"] = verified and tls.get("ssl_check_hostname", True)
    return Address(url, tls)


def _option(name: str, value: str) -> Any:
    if name in _FILES:
        if not Path(value).is_file():
            raise InputError(f"In {URL_VARIABLE}, {name} is {value!r}, which is not a file.")
        return value
    if name not in _CHOICES:
        known = [*_CHOICES, *_FILES]
        raise InputError(
            f"{URL_VARIABLE} has the unknown option {name!r}.{suggestion(name, known)} "
            f"It takes {', '.join(known)}."
        )
    choices, choice = _CHOICES[name], value.lower().removeprefix("cert_")
    if choice not in choices:
        raise InputError(f"In {URL_VARIABLE}, {name} is {value!r}. Give {' or '.join(choices)}.")
    return choices[choice]
