"""The Celery application. A message holds only step ids, and the ledger decides what runs."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import structlog
from celery import Celery, signals
from filelock import FileLock, Timeout
from kombu import Queue
from sqlalchemy.exc import NoResultFound, OperationalError

from pairgauge.campaign.ledger.database import Ledger, ledger_url
from pairgauge.campaign.records import queue
from pairgauge.campaign.steps.executor import Executor
from pairgauge_tasks.platforms import platform_type
from pairgauge_workers.celery.address import read_address
from pairgauge_workers.celery.broker import queue_name
from pairgauge_workers.celery.supervisor import DispatcherSupervisor
from pairgauge_workers.logs import configure_logs

LEDGER_URL, BROKER = ledger_url(None), read_address()
STEPS, FITS = queue_name("steps", LEDGER_URL), queue_name("fits", LEDGER_URL)
log = structlog.get_logger()

app = Celery("pairgauge", broker=BROKER.url)
app.conf.update(
    # These outrank a CELERY_BROKER_URL that is set for some other application.
    broker_read_url=BROKER.url,
    broker_write_url=BROKER.url,
    broker_use_ssl=BROKER.tls,
    task_queues=[Queue(name, routing_key=name) for name in (STEPS, FITS)],
    task_default_queue=STEPS,
    task_ignore_result=True,
    # Leases recover lost work. Late acknowledgement would only run a crashing step in a loop.
    task_acks_late=False,
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_send_task_events=True,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 5},
)
app.steps["worker"].add(DispatcherSupervisor)
_fit_slots: list[Path] = []


@app.task(name="pairgauge.run_steps")
def run_steps(campaign_id: int, kind: queue.Kind, step_ids: list[int]) -> None:
    batch = queue.Batch(campaign_id, kind, step_ids)
    try:
        with _fit_slot(kind) as granted:
            _executor().run(batch) if granted else queue.resend_soon(_executor().ledger, batch)
    except NoResultFound:
        log.warning("message for a campaign that this ledger does not have", campaign=campaign_id)
    except OperationalError as error:
        log.warning("the ledger is unavailable", reason=str(error.orig))


@cache
def _executor() -> Executor:
    """Made in each pool process: a database connection must not cross a fork."""
    return Executor(Ledger(LEDGER_URL), platform_type)


@contextmanager
def _fit_slot(kind: queue.Kind) -> Iterator[bool]:
    if kind != "plan" or not _fit_slots:
        yield True
        return
    for slot in _fit_slots:
        with suppress(Timeout), FileLock(slot, timeout=0):
            yield True
            return
    yield False


@signals.celeryd_after_setup.connect
def _keep_a_process_free_of_fits(instance: Any, **_: object) -> None:
    """On a worker that takes both queues, fits may never fill the whole pool."""
    if STEPS in app.amqp.queues.consume_from:
        instance.fit_locks = tempfile.TemporaryDirectory(prefix="pairgauge-fits-")
        folder = Path(instance.fit_locks.name)
        _fit_slots.extend(folder / str(slot) for slot in range(instance.concurrency - 1))


@signals.setup_logging.connect
def _log_as_json(logfile: str | None, **_: object) -> None:
    configure_logs(Path(logfile) if logfile else None)
