"""The ledger's rows as data frames."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Executable, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import ITEM_COLUMNS, answers, raters, submissions, tasks
from pairgauge.campaign.study_cache import TOLD_AT_ONCE, TOLD_COLUMNS, Reader

_ROWS_AT_ONCE = 50_000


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
    numbers = dict.fromkeys(["id", "rater_id", *ITEM_COLUMNS[: campaign.config.kind.size]], "int")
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


def is_current(connection: Connection, campaign: Campaign, given: pd.DataFrame) -> bool:
    """Whether no answer has come or gone since `every_answer` gave these."""
    query = select(func.count(), func.max(answers.c.id)).filter_by(campaign_id=campaign.id)
    count, newest = connection.execute(query).one()
    return bool(count == len(given) and (not count or newest == given["id"].iloc[-1]))


def reader(connection: Connection, campaign: Campaign, given: pd.DataFrame) -> Reader:
    """Lets the campaign's study take its answers from what `every_answer` gave."""
    counted = select(raters.c.id, raters.c.pseudonym).filter_by(campaign_id=campaign.id)
    names = dict(connection.execute(counted.where(~raters.c.excluded)).all())
    places = np.flatnonzero(given["rater_id"].isin(names))
    ids = given["id"].to_numpy()[places]
    columns = [*TOLD_COLUMNS, *ITEM_COLUMNS[: campaign.config.kind.size]]

    def next_answers(after: int, up_to: int) -> list[tuple[Any, ...]]:
        start, stop = np.searchsorted(ids, [after, up_to], side="right")
        piece = given.iloc[places[start:stop][:TOLD_AT_ONCE]]
        cells = (np.where(piece[name].isna(), np.array(None), piece[name]) for name in columns)
        return list(zip(map(names.get, piece["rater_id"].tolist()), *cells, strict=True))

    return next_answers
