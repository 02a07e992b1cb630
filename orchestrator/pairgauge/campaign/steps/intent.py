"""Recording that a paid call is about to be made, so that a crash leaves a trace."""

import time
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, Table

from pairgauge.campaign.ledger.tables import PaymentRow, TaskRow
from pairgauge.campaign.platform import DeclinedError


def declare(connection: Connection, table: Table, rows: Sequence[TaskRow | PaymentRow]) -> None:
    first_attempts = [row.id for row in rows if row.unsure_since is None]
    _mark(connection, table, first_attempts, time.time())


def retract(
    connection: Connection,
    table: Table,
    rows: Sequence[TaskRow | PaymentRow],
    failures: Mapping[int, Exception],
) -> None:
    """Clear the trace where every attempt so far certainly had no effect."""
    declined = [
        row.id
        for row in rows
        if row.unsure_since is None and isinstance(failures.get(row.id), DeclinedError)
    ]
    _mark(connection, table, declined, None)


def _mark(connection: Connection, table: Table, ids: list[int], since: float | None) -> None:
    if ids:
        connection.execute(table.update().where(table.c.id.in_(ids)).values(unsure_since=since))
