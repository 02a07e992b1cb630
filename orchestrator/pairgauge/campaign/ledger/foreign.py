"""Reading another campaign's SQLite ledger, which an older pairgauge may still be using."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pairgauge.campaign.ledger.database import FILE_NAME, FORMAT_VERSION, Ledger, embedded_url


def is_current(file: Path) -> bool:
    """Whether opening it would change nothing. Raises sqlite3.DatabaseError if it is no ledger."""
    with _connect(file) as database:
        stored = database.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
    return stored not in (None, *map(str, range(FORMAT_VERSION)))


@contextmanager
def without_upgrading(file: Path) -> Iterator[Ledger]:
    """The ledger, or an upgraded copy if it has an older format."""
    with ExitStack() as stack:
        folder = file.parent
        if not is_current(file):
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="pairgauge-ledger-")))
            with _connect(file) as source, _connect(folder / FILE_NAME) as copy:
                source.backup(copy)
        yield stack.enter_context(closing(Ledger(embedded_url(folder))))


def _connect(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(file, timeout=60))
