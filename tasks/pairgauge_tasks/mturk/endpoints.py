"""What an endpoint's address says about it, and boto3 sessions and S3 clients for it."""

import os
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError
from botocore.utils import is_valid_endpoint_url, is_valid_ipv6_endpoint_url

from pairgauge.errors import InputError
from pairgauge_tasks.mturk.options import AMAZON_SANDBOX

REGION = "us-east-1"
CONNECT_SECONDS = 5
READ_SECONDS = 30
CLOSED = (
    "Amazon closed Mechanical Turk on 30 September 2026. Set platform.kind to sandbox (simulated "
    "raters), panel (your own raters) or prolific."
)


def host(url: str) -> str:
    return (urlsplit(url).hostname or "").rstrip(".")


def is_loopback(url: str) -> bool:
    try:
        return ip_address(host(url)).is_loopback
    except ValueError:
        return host(url) == "localhost"


def is_amazon(url: str) -> bool:
    return host(url).endswith((".amazonaws.com", ".api.aws"))


def is_amazon_sandbox(url: str) -> bool:
    return host(url) == host(AMAZON_SANDBOX)


def check_endpoint(setting: str, url: str) -> None:
    try:
        _ = urlsplit(url).port
    except ValueError as error:
        raise InputError(f"{setting} is {url!r}, which is no address: {error}.") from None
    if not (is_valid_endpoint_url(url) or is_valid_ipv6_endpoint_url(url)):
        raise InputError(f"{setting} is {url!r}, which is no address. Check the host's name.")
    if url.startswith("http://") and not is_loopback(url):
        raise InputError(
            f"{setting} is {url!r}. Plain http would expose signed requests and raters' answers, "
            "so it is allowed on this machine only. Use https."
        )


def open_session(endpoint: str | None) -> boto3.Session:
    """Loopback needs no credentials, so none are looked for beyond the environment."""
    try:
        if endpoint and is_loopback(endpoint):
            return boto3.Session(
                aws_access_key_id=os.environ.get("AWS_ACCESS_KEY_ID") or "loopback",
                aws_secret_access_key=os.environ.get("AWS_SECRET_ACCESS_KEY") or "loopback",
            )
        session = boto3.Session()
        if session.get_credentials() is not None:
            return session
        problem = "There are no AWS credentials"
    except BotoCoreError as error:
        problem = str(error).rstrip(".")
    raise InputError(
        f"{problem}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, to reach "
        f"{endpoint or 'S3'}."
    )


def open_s3(
    session: boto3.Session,
    endpoint: str | None,
    connections: int,
    region: str = REGION,
) -> Any:
    config = Config(
        # A silent retry would hide that the first attempt may have taken effect.
        retries={"total_max_attempts": 1, "mode": "standard"},
        connect_timeout=CONNECT_SECONDS,
        read_timeout=READ_SECONDS,
        max_pool_connections=connections,
        # The mode "auto" would ask the instance metadata service. The stubs mistype this.
        defaults_mode="legacy",  # type: ignore[arg-type]
        proxies={} if endpoint and is_loopback(endpoint) else None,
        signature_version="s3v4",
        # Otherwise presigned links name S3's global host, which newer regions do not answer at.
        s3={"addressing_style": "virtual" if not endpoint or is_amazon(endpoint) else "path"},
    )
    return session.client("s3", region_name=region, endpoint_url=endpoint, config=config)
