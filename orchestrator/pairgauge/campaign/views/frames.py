"""The ledger's rows as data frames."""

from typing import Literal

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Executable, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import ITEM_COLUMNS, answers, submissions, tasks

_ROWS_AT_ONCE = 100_000


def read(connection: Connection, query: Executable, **types: str) -> pd.DataFrame:
    """A piece at a time, because a row takes ten times the memory before it is in a frame."""
    with connection.execute(query, execution_options={"yield_per": _ROWS_AT_ONCE}) as result:
        columns = list(result.keys())
        pieces = [
            pd.DataFrame(map(tuple, rows), columns=columns).astype(types)
            for rows in result.partitions()
        ]
    return pd.concat(pieces or [pd.DataFrame(columns=columns).astype(types)], ignore_index=True)


def times(seconds: "pd.Series[float]", unit: Literal["s", "ms"] = "s") -> "pd.Series[str]":
    """Epoch seconds in ISO 8601, in UTC, to the `unit`."""
    moments = pd.to_datetime(seconds.astype(float), unit="s").dt.round("ms").to_numpy()
    written = np.datetime_as_string(moments, unit, timezone="UTC")
    return pd.Series(written, seconds.index, "string", seconds.name).mask(seconds.isna())


def every_answer(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    """In order of arrival, with the `task` that each came in and the whole `task_seconds`."""
    numbers = dict.fromkeys(["rater_id", *ITEM_COLUMNS[: campaign.config.kind.size]], "int")
    numbers |= dict.fromkeys(["submission_id", "rating", "low", "high", "seconds"], "float")
    given = select(*answers.c[*numbers, "histogram"]).filter_by(campaign_id=campaign.id)
    work = (
        select(
            submissions.c.id,
            tasks.c.number.label("task"),
            submissions.c.seconds.label("task_seconds"),
        )
        .join(tasks)
        .where(submissions.c.campaign_id == campaign.id)
    )
    # Joined here: the database would read each submission once for each of its answers.
    by_id = read(connection, work, id="float", task="Int64", task_seconds="float").set_index("id")
    found = read(connection, given.order_by(answers.c.id), **numbers)
    return found.join(by_id, on="submission_id")
