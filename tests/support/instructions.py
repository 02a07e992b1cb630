"""Work in the database, counted in SQLite's own instructions and so never timed."""

from contextlib import contextmanager
from itertools import count

from sqlalchemy import Engine, event


@contextmanager
def counting_instructions():
    """Gives a counter, which runs for the connections that are opened meanwhile."""
    executed = count()

    def watch(connection, _record):
        connection.set_progress_handler(lambda: next(executed) < 0, 1)

    event.listen(Engine, "connect", watch)
    try:
        yield executed
    finally:
        event.remove(Engine, "connect", watch)
