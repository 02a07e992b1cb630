"""Signed requests to the requester API, through botocore's signer and transport.

A boto3 client would spend as long again on each call, on hooks and on checking and converting
values that are plain JSON already. So times are epoch seconds here, as they are on the wire.
"""

import json
import os
import socket
from dataclasses import dataclass
from typing import Any

import botocore.session
from botocore import xform_name
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import ReadOnlyCredentials
from botocore.exceptions import BotoCoreError, ClientError
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies

from pairgauge.campaign.platform import DeclinedError
from pairgauge_tasks.mturk import endpoints

Json = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """`body` is None unless it is a JSON object."""

    operation: str
    status: int
    date: str | None
    body: Json | None


class Wire:
    """Sends each request once, since a retry would hide that the first may have taken effect."""

    def __init__(self, endpoint: str, connections: int) -> None:
        self._endpoint = endpoint
        credentials = endpoints.open_session(endpoint).get_credentials()
        assert credentials is not None
        self._credentials = credentials
        settings = botocore.session.get_session()
        self._service = settings.get_service_model("mturk")
        self._operations = {xform_name(name): name for name in self._service.operation_names}
        authorities = settings.get_config_variable("ca_bundle")
        options: dict[str, Any] = {  # The stubs mistype the first two.
            "verify": authorities or os.environ.get("REQUESTS_CA_BUNDLE") or True,
            "timeout": (endpoints.CONNECT_SECONDS, endpoints.READ_SECONDS),
            "proxies": {} if endpoints.is_loopback(endpoint) else get_environ_proxies(endpoint),
            # Otherwise each body waits 40 ms for its headers to be acknowledged.
            "socket_options": [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        }
        self._transport = URLLib3Session(max_pool_connections=connections, **options)

    def send(self, operation: str, parameters: Json) -> Reply:
        """The operation has its boto3 name. Raises BotoCoreError if there is no reply."""
        name, about = self._operations[operation], self._service.metadata
        headers = {
            "X-Amz-Target": f"{about['targetPrefix']}.{name}",
            "Content-Type": f"application/x-amz-json-{about['jsonVersion']}",
        }
        request = AWSRequest("POST", self._endpoint, headers, json.dumps(parameters).encode())
        SigV4Auth(self._keys(), self._service.signing_name, endpoints.REGION).add_auth(request)
        response = self._transport.send(request.prepare())
        try:
            body = json.loads(response.content or b"{}")
        except ValueError:
            body = None
        body = body if isinstance(body, dict) else None
        return Reply(name, response.status_code, response.headers.get("date"), body)

    def _keys(self) -> ReadOnlyCredentials:
        """Temporary ones are renewed here, before anything is sent."""
        try:
            return self._credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError, RuntimeError) as error:  # The last: still expired.
            raise DeclinedError(f"The AWS credentials could not be renewed: {error}") from None
