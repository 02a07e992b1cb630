"""From one request's target and body to its reply, with the faults that strike on the way."""

import json
from contextlib import suppress
from dataclasses import dataclass

from botocore import xform_name
from pydantic import ValidationError

from pairgauge.errors import PairgaugeError
from pairgauge_tasks.sandbox.api import assignments, hits, qualifications  # noqa: F401
from pairgauge_tasks.sandbox.api.wire import OPERATIONS, Json
from pairgauge_tasks.sandbox.errors import ApiError, ParameterError, TurkError
from pairgauge_tasks.sandbox.market import Market
from pairgauge_tasks.sandbox.simulation import open_market
from pairgauge_tasks.sandbox.state import State

SERVICE = "MTurkRequesterServiceV20170117"
LONGEST_NAME = 64


@dataclass(frozen=True)
class Outcome:
    """The reply to one call, and how long to delay it."""

    status: int
    body: Json
    latency: float


def dispatch(state: State, target: str, body: bytes, faulty: bool) -> Outcome:
    try:
        return _with_faults(state, target, body, faulty)
    except PairgaugeError as error:  # A full disk, say.
        return Outcome(500, {"__type": "ServiceFault", "Message": str(error)}, 0)


def _with_faults(state: State, target: str, body: bytes, faulty: bool) -> Outcome:
    with open_market(state, faulty) as market:
        faults = market.faults
        try:
            if market.strikes(faults.throttling):
                raise ApiError("ThrottlingException", "Rate exceeded")
            if market.strikes(faults.server_errors):
                raise ApiError("ServiceFault", "The service is unavailable.", 500)
            lost = market.strikes(faults.lost_replies)
            reply = _all_or_nothing(market, target, body)
            if lost:
                raise ApiError("GatewayTimeout", "The reply did not arrive in time.", 504)
        except ApiError as error:
            if isinstance(error, TurkError) and error.code == "InsufficientFunds":
                market.run("UPDATE account SET short_since = coalesce(short_since, ?)", market.now)
            return Outcome(error.status, dict(error.body), faults.latency_seconds)
        return Outcome(200, reply, faults.latency_seconds)


def _all_or_nothing(market: Market, target: str, body: bytes) -> Json:
    service, _, name = target.partition(".")
    function = OPERATIONS.get(xform_name(name[:LONGEST_NAME])) if service == SERVICE else None
    if function is None:
        raise ApiError("UnknownOperationException", f"The sandbox has no operation {target!r}.")
    parameters = _parameters(body)
    names = {xform_name(key[:LONGEST_NAME]): key for key in parameters}
    market.run("SAVEPOINT operation")
    try:
        return function(market, **{name: parameters[key] for name, key in names.items()})
    except (ApiError, ValidationError) as error:
        market.run("ROLLBACK TO operation")
        if isinstance(error, ApiError):
            raise
        problem = error.errors()[0]
        name = str(problem["loc"][0]) if problem["loc"] else ""
        raise ParameterError(f"{names.get(name, name)} is invalid: {problem['msg']}.") from None


def _parameters(body: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(parameters := json.loads(body or b"{}"), dict):
            return parameters
    raise ApiError("SerializationException", "The body is not a JSON object.")
