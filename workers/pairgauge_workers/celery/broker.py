"""What is kept in Redis: two queues of step ids, and the workers' heartbeats. All can be lost."""

import hashlib

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry
from sqlalchemy import URL

from pairgauge.campaign.ledger.database import sqlite_file
from pairgauge_workers.celery.address import read_address

HEARTBEAT_SECONDS = 2
MISSED_HEARTBEATS = 4


def queue_name(queue: str, ledger: URL) -> str:
    """Folders on one machine often share a Redis, so each SQLite ledger has names of its own."""
    file = sqlite_file(ledger)
    return f"{queue}-{hashlib.sha256(bytes(file)).hexdigest()[:8]}" if file else queue


def connect(timeout: float) -> Redis:
    address = read_address()
    return Redis.from_url(
        address.url,
        **address.tls,
        socket_timeout=timeout,
        socket_connect_timeout=timeout,
        retry=Retry(NoBackoff(), 0),
        decode_responses=True,
    )


def announce(client: Redis, ledger: URL, worker: str) -> None:
    key = f"{queue_name('alive', ledger)}:{worker}"
    client.set(key, 1, ex=HEARTBEAT_SECONDS * MISSED_HEARTBEATS)


def seconds_up() -> int | None:
    """How long Redis has been running. None if it does not say."""
    try:
        with connect(timeout=0.5) as client:
            return int(client.info("server")["uptime_in_seconds"])
    except (RedisError, KeyError):
        return None


def live_workers(ledger: URL) -> list[str] | None:
    """None if Redis does not answer."""
    try:
        with connect(timeout=0.5) as client:
            keys = client.scan_iter(f"{queue_name('alive', ledger)}:*", count=1000)
            return sorted({key.partition(":")[2] for key in keys})
    except RedisError:
        return None
