"""Sends the ids of due steps through Redis. Any number of dispatchers may run at once."""

import os
import sys
import time
from contextlib import suppress
from functools import cache

import structlog
from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError
from sqlalchemy.exc import OperationalError as LedgerError

from pairgauge.campaign.ledger.database import Ledger
from pairgauge.campaign.records import queue
from pairgauge_workers.celery import broker
from pairgauge_workers.celery.app import FITS, LEDGER_URL, STEPS, run_steps
from pairgauge_workers.logs import configure_logs

# Steps follow each other closely, so it looks often just after sending one, and rarely otherwise.
SHORTEST_SLEEP, LONGEST_SLEEP = 0.01, 0.25
OUTAGE_SLEEP = 1
log = structlog.get_logger()


def dispatch_while_alive(worker: str, worker_pid: int) -> None:
    redis = broker.connect(timeout=5)
    sleep, announced_at = SHORTEST_SLEEP, float("-inf")
    while os.getppid() == worker_pid:
        try:
            if time.monotonic() - announced_at > broker.HEARTBEAT_SECONDS:
                broker.announce(redis, LEDGER_URL, worker)
                announced_at = time.monotonic()
            batches = queue.dispatch(_ledger())
            for batch in batches:
                arguments = (batch.campaign_id, batch.kind, list(batch.step_ids))
                run_steps.apply_async(arguments, queue=FITS if batch.kind == "plan" else STEPS)
            sleep = SHORTEST_SLEEP if batches else min(1.2 * sleep, LONGEST_SLEEP)
        except (RedisError, BrokerError, LedgerError) as error:
            log.warning("cannot dispatch; trying again", reason=str(error))
            # The heartbeat goes first next time, so no step is marked sent while Redis is down.
            sleep, announced_at = OUTAGE_SLEEP, float("-inf")
        time.sleep(sleep)


@cache
def _ledger() -> Ledger:
    """Opened on first use, because the database may start after the worker."""
    ledger = Ledger(LEDGER_URL)
    queue.worker_started(ledger)
    return ledger


if __name__ == "__main__":
    configure_logs()
    with suppress(KeyboardInterrupt):
        dispatch_while_alive(sys.argv[1], int(sys.argv[2]))
