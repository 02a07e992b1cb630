"""Opening a ledger, and its transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Executable,
    Table,
    create_engine,
    event,
    inspect,
    make_url,
    text,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError

from pairgauge.errors import InputError, PairgaugeError

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

FORMAT_VERSION = 3
"""Also the name of the latest Alembic revision."""
URL_VARIABLE = "PAIRGAUGE_DATABASE_URL"
FILE_NAME = "ledger.sqlite"
OLDEST_SQLITE = (3, 35)
"""The first with RETURNING."""
NOT_PURGED = "may still hold deleted rows"
_ROWS_PER_INSERT = 100
_MIGRATION_LOCK = text(f"SELECT pg_advisory_xact_lock({0x70616972})")


def ledger_url(folder: Path | None) -> URL:
    """The ledger that the environment names, or else the one in `folder`."""
    if named := os.environ.get(URL_VARIABLE):
        return _parse_url(named)
    if folder is None:
        raise InputError(f"Which ledger? Give --out DIR, or set {URL_VARIABLE}.")
    return embedded_url(folder)


def embedded_url(folder: Path) -> URL:
    return URL.create("sqlite", database=str(folder.resolve() / FILE_NAME))


def _parse_url(named: str) -> URL:
    advice = (
        f"{URL_VARIABLE} must look like sqlite:///ledger.sqlite or postgresql://user@host/name."
    )
    try:
        url = make_url(named)
    except (ArgumentError, ValueError):
        raise InputError(advice) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return URL.create("sqlite", database=str(Path(url.database or "").resolve()))
    raise InputError(advice)


def sqlite_file(url: URL) -> Path | None:
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise PairgaugeError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and pairgauge needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later. Install pairgauge in a Python that "
            "brings its own SQLite, such as one from uv or conda-forge."
        )


class Ledger:
    """Opening creates or upgrades the database. One from a newer version is left untouched."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.file = sqlite_file(url)
        self._reader: Engine
        self._writer: Engine
        # On SQLite threads queue here, which is far quicker than its own sleep and retry.
        self._one_writer = threading.Lock()
        if self.file is None:
            from pairgauge.campaign.ledger import postgres

            self._writer = postgres.open_engine(url)
            self._reader = self._writer.execution_options(isolation_level="REPEATABLE READ")
        else:
            require_sqlite()
            self.file.parent.mkdir(parents=True, exist_ok=True)
            if not self.file.exists():
                self.file.touch(mode=0o600)  # It holds raters' platform ids and the links' secrets.
            engine = create_engine(url, hide_parameters=True, connect_args={"timeout": 60})
            event.listen(engine, "connect", _configure_sqlite)
            event.listen(engine, "begin", _begin_sqlite)
            self._reader, self._writer = engine, engine.execution_options(writes=True)
        if self._stored_version() != FORMAT_VERSION:
            self._upgrade()

    def read(self) -> AbstractContextManager[Connection]:
        """A consistent view, which blocks nobody."""
        return self._reader.begin()

    @contextmanager
    def write(self, lock: Executable | None = None) -> Iterator[Connection]:
        """A durable transaction. Make no network call inside it, and open no second one.

        On PostgreSQL it begins by waiting for `lock`. SQLite has only one writer anyway.
        """
        if self.file is None:
            from pairgauge.campaign.ledger import postgres

            with postgres.write(self._writer, lock) as connection:
                yield connection
        else:
            with self._one_writer, self._writer.begin() as connection:
                yield connection

    def purge(self) -> None:
        """Rewrite the database's files without what has been deleted. Other writers wait."""
        if self.file is None:
            from pairgauge.campaign.ledger import postgres

            postgres.purge(self._writer)
            return
        with self._one_writer, closing(self._writer.raw_connection()) as connection:
            purge_sqlite(connection.cursor(), self.file)

    def close(self) -> None:
        self._writer.dispose()

    def _stored_version(self) -> int:
        with self.read() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return 0
            stored = str(connection.scalar(text("SELECT version_num FROM alembic_version")))
        if not stored.isdigit() or int(stored) > FORMAT_VERSION:
            self.close()
            raise InputError(
                f"The ledger {self.file or self.url} has format {stored}, from a newer pairgauge; "
                f"this one reads up to format {FORMAT_VERSION}. Upgrade pairgauge. "
                "The ledger was not changed."
            )
        return int(stored)

    def _upgrade(self) -> None:
        from alembic import command
        from alembic.config import Config
        from filelock import FileLock

        config = Config()
        config.set_main_option("script_location", "pairgauge.campaign.ledger:migrations")

        def migrate(connection: Connection) -> None:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

        if self.file is None:
            with self.write(_MIGRATION_LOCK) as connection:
                migrate(connection)
            return
        with FileLock(f"{self.file}.lock"), self._writer.connect() as connection:
            connection.detach()  # Its settings are for this use alone.
            cursor = connection.connection.cursor()
            cursor.execute("PRAGMA journal_mode=WAL")
            # SQLite changes a constraint by replacing the table, to which others refer.
            cursor.execute("PRAGMA foreign_keys=OFF")
            with connection.begin():
                migrate(connection)


def upsert(connection: Connection, table: Table) -> "sqlite.Insert | postgresql.Insert":
    """An INSERT that takes an ON CONFLICT clause."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def insert_many(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], **shared: Any
) -> None:
    """For rows by the thousand, in order. A column that is not named must have no default.

    SQLAlchemy binds each value in Python, which takes several times as long as SQLite's insert.
    """
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    columns = {name: cells for name, cells in columns.items() if cells.count(None) < len(rows)}
    columns |= {name: [value] * len(rows) for name, value in shared.items()}
    dialect = connection.dialect
    if dialect.name != "sqlite":
        named = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        connection.execute(table.insert(), named)
        return
    for name, cells in columns.items():
        if encode := table.c[name].type.dialect_impl(dialect).bind_processor(dialect):
            cells[:] = map(encode, cells)
    names = ", ".join(map(dialect.identifier_preparer.quote, columns))
    marks, values = f"({', '.join('?' * len(columns))})", zip(*columns.values(), strict=True)
    while some := list(islice(values, _ROWS_PER_INSERT)):
        statement = f"INSERT INTO {table.name} ({names}) VALUES {', '.join([marks] * len(some))}"
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(some)))


def purge_sqlite(cursor: Any, file: Path) -> None:
    """Deleted rows linger in free pages, and in the write-ahead log until it is cut off."""
    try:
        cursor.execute("VACUUM")
        is_busy = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except sqlite3.OperationalError as error:
        raise PairgaugeError(f"{file} {NOT_PURGED}: {error}. Run the same command again.") from None
    if is_busy:
        raise PairgaugeError(
            f"{file} {NOT_PURGED}, since a program is reading it. Run the same command again."
        )


def _configure_sqlite(driver_connection: Any, _record: object) -> None:
    driver_connection.isolation_level = None
    driver_connection.execute("PRAGMA synchronous=FULL")
    driver_connection.execute("PRAGMA foreign_keys=ON")


def _begin_sqlite(connection: Connection) -> None:
    # A deferred transaction would read a balance that another writer then changes.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
