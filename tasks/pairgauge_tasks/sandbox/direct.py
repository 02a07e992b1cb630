"""Calls to a sandbox whose state this process has open, without the HTTP between."""

import json
import time
from dataclasses import dataclass
from email.utils import formatdate

from pairgauge_tasks.mturk.wire import Json, Reply
from pairgauge_tasks.sandbox.api.dispatch import SERVICE, dispatch
from pairgauge_tasks.sandbox.state import State


@dataclass(frozen=True)
class Direct:
    """Stands in for `Wire`. The calls meet the same checks and faults."""

    state: State

    def send(self, operation: str, parameters: Json) -> Reply:
        date, body = formatdate(usegmt=True), json.dumps(parameters).encode()
        outcome = dispatch(self.state, f"{SERVICE}.{operation}", body, faulty=True)
        if outcome.latency:
            time.sleep(outcome.latency)
        return Reply(operation, outcome.status, date, outcome.body)
