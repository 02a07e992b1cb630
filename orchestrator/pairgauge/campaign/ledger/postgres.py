"""Transactions on PostgreSQL, where a frozen process must not keep its locks."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Engine, Executable, create_engine, event, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError

from pairgauge.campaign.ledger.database import NOT_PURGED
from pairgauge.campaign.ledger.schema import metadata
from pairgauge.errors import PairgaugeError
from pairgauge.progress import every

SILENT_SECONDS = 8.0
"""A writer that says nothing for this long is cut off, well within a step's lease."""
UPLOAD_SECONDS = 600
"""Instead, once it stores media: the server hears nothing until a whole file has arrived."""
LOCK_SECONDS = 60

_WRITER = "pairgauge writer"
_LIMIT = text(
    "SELECT set_config('idle_in_transaction_session_timeout', :silent, true),"
    " set_config('lock_timeout', :lock, true), set_config('application_name', :name, true)"
)
# The server's idle timeout misses a client that stops in the middle of a batch of statements.
_END_STALLED = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE datname = current_database() AND usename = current_user AND application_name = :name"
    " AND wait_event_type = 'Client' AND state_change < now() - make_interval(secs => :silent)"
)

_OLDER_READERS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    " AND backend_type = 'client backend' AND backend_xmin IS NOT NULL AND xact_start < :began"
)
# These are large, and hold nothing about people.
_NOT_REWRITTEN = ("media", "items", "features", "questions", "tasks")


def open_engine(url: URL) -> Engine:
    engine = create_engine(
        url, hide_parameters=True, pool_pre_ping=True, connect_args={"connect_timeout": 10}
    )
    event.listen(engine, "before_cursor_execute", _allow_for_uploads)
    event.listen(engine, "handle_error", _as_outage)
    return engine


@contextmanager
def write(engine: Engine, lock: Executable | None) -> Iterator[Connection]:
    """A transaction that may last as long as its process is alive."""
    with engine.connect() as connection:
        if lock is not None:
            _acquire(connection, lock)
        _limit(connection, SILENT_SECONDS, LOCK_SECONDS)
        with _kept_alive(connection):
            yield connection
        connection.commit()


def purge(engine: Engine) -> None:
    """Rewrite the tables and their statistics, once nobody can still see the deleted rows."""
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.detach()  # Its settings are for this use alone.
        began = connection.scalar(text("SELECT now()"))
        deadline = time.monotonic() + LOCK_SECONDS
        while connection.scalar(_OLDER_READERS, {"began": began}):
            if time.monotonic() > deadline:
                raise PairgaugeError(
                    f"The database {NOT_PURGED}, since a long transaction is reading it. "
                    "Run the same command again."
                )
            time.sleep(0.05)
        connection.execute(text(f"SET lock_timeout = '{LOCK_SECONDS}s'"))
        for name in sorted(metadata.tables.keys() - _NOT_REWRITTEN):
            connection.execute(text(f"VACUUM (FULL, ANALYZE) {name}"))


def _acquire(connection: Connection, lock: Executable) -> None:
    """Wait in short turns, so that frozen waiters drop out of the queue and are not granted it."""
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        _limit(connection, SILENT_SECONDS, SILENT_SECONDS / 8)
        try:
            connection.execute(lock)
        except OperationalError as error:
            timed_out = isinstance(error.orig, psycopg.errors.LockNotAvailable)
            if not timed_out or time.monotonic() > deadline:
                raise
            connection.rollback()
            connection.execute(_END_STALLED, {"name": _WRITER, "silent": SILENT_SECONDS})
        else:
            return


def _limit(connection: Connection, silent: float, lock: float, name: str = _WRITER) -> None:
    """For this transaction alone, so that readers have no limit and a pooler passes none on."""
    connection.execute(_LIMIT, {"silent": f"{silent}s", "lock": f"{lock}s", "name": name})


def _kept_alive(connection: Connection) -> AbstractContextManager[None]:
    """It must end before the commit, after which a ping would begin another transaction."""
    driver: Any = connection.connection.driver_connection  # Unlike `connection`, it is thread-safe.

    def ping() -> None:
        with suppress(psycopg.Error):  # The transaction's next statement meets the same error.
            driver.execute("SELECT 1")

    return every(SILENT_SECONDS / 4, ping)


def _allow_for_uploads(connection: Connection, _cursor: object, statement: str, *_: object) -> None:
    if statement.startswith("INSERT INTO media "):
        _limit(connection, UPLOAD_SECONDS, LOCK_SECONDS, "pairgauge upload")


def _as_outage(context: ExceptionContext) -> OperationalError | None:
    """The driver calls a session that timed out an internal error, but it passes like an outage."""
    error = context.original_exception
    if isinstance(error, psycopg.errors.IdleInTransactionSessionTimeout):
        return OperationalError(context.statement, None, error)
    return None
