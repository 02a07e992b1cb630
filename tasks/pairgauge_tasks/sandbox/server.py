"""The sandbox as a web application: the requester API at POST /, and the worker site."""

import asyncio
import json
import uuid

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from pairgauge_tasks.sandbox.api.dispatch import dispatch
from pairgauge_tasks.sandbox.site import Site, show_error
from pairgauge_tasks.sandbox.state import State

MAX_BODY_BYTES = 1_000_000


def create_app(state: State, faulty: bool = True) -> Starlette:
    """Without `faulty`, calls meet none of the crowd's faults, as an audit needs."""

    async def api(request: Request) -> Response:
        try:
            body = await request.body()
        except ClientDisconnect:
            return Response(status_code=400)
        # No thread: calls take turns at the database anyway, and most need under a millisecond.
        outcome = dispatch(state, request.headers.get("x-amz-target", ""), body, faulty)
        if outcome.latency:
            await asyncio.sleep(outcome.latency)
        headers = {"x-amzn-RequestId": str(uuid.uuid4())}
        return Response(
            json.dumps(outcome.body), outcome.status, headers, "application/x-amz-json-1.1"
        )

    # It checks no signature, so a web page must not reach it under a name of its own.
    own_names = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return Starlette(
        routes=[Route("/", api, methods=["POST"]), *Site(state).routes()],
        middleware=[own_names],
        exception_handlers={HTTPException: show_error},
        max_body_size=MAX_BODY_BYTES,
    )
