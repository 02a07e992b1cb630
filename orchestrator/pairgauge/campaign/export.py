"""The ledger as result files, at any moment of a campaign."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Executable, select

from pairgauge.campaign import rounds
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import (
    PaymentState,
    answers,
    payments,
    raters,
    submissions,
    tasks,
)
from pairgauge.campaign.raters.overview import note_findings, rater_overview
from pairgauge.campaign.status import summarise
from pairgauge.campaign.steps.context import Context
from pairgauge.files.results import write_results
from pairgauge.files.writing import from_frame, write_csv
from pairgauge.money import to_decimal
from pairgauge.report.results import Results


def export(
    context: Context, folder: Path, formats: Sequence[str] = ("csv",), finishing: bool = False
) -> None:
    """If the fit fails, the answers and payments are written all the same."""
    campaign, estimate = context.campaign, None
    try:
        estimate = context.knowledge.study().estimate()
    finally:
        items, overview = campaign.items, rater_overview(campaign, estimate)
        note_findings(campaign, overview)
        with campaign.ledger.read() as connection:
            results = Results(
                name=campaign.config.name,
                items=items,
                scale=campaign.config.question.scale.bounds,
                prompt=campaign.config.question.prompt,
                estimate=estimate,
                answers=_answers(connection, campaign),
                payments=_payments(connection, campaign),
                rounds=_rounds(connection, campaign),
                raters=overview,
                summary=summarise(connection, campaign, finishing and estimate is not None)
                | (rounds.measure(estimate) if estimate else {}),
                read_media=campaign.read_media,
            )
            unreadable = _unreadable(connection, campaign)
        write_results(folder, results, formats)
        if len(unreadable):
            write_csv(folder / "unreadable.csv", [from_frame(unreadable)])


def _frame(connection: Connection, query: Executable) -> pd.DataFrame:
    result = connection.execute(query)
    return pd.DataFrame(map(tuple, result), columns=list(result.keys()))


def _answers(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    query = (
        select(
            raters.c.pseudonym.label("worker"),
            *answers.c["a", "b", "rating", "low", "high", "histogram", "seconds"],
            tasks.c.number.label("task"),
            raters.c.excluded,
        )
        .select_from(
            answers.join(raters)
            .outerjoin(submissions, answers.c.submission_id == submissions.c.id)
            .outerjoin(tasks)
        )
        .where(answers.c.campaign_id == campaign.id)
        .order_by(answers.c.id)
    )
    types = dict.fromkeys(["rating", "low", "high", "seconds"], "float")
    types |= {"a": "int", "b": "int", "task": "Int64", "excluded": "bool"}
    frame = _frame(connection, query).astype(types)
    ids = np.array([item.id for item in campaign.items], dtype=object)
    return frame.assign(a=ids[frame["a"]], b=ids[frame["b"]])


def _payments(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    query = (
        select(
            raters.c.worker,
            raters.c.pseudonym.label("rater"),
            *payments.c["kind", "amount", "fee", "state"],
            tasks.c.number.label("task"),
            submissions.c.external_id.label("submission"),
            payments.c.settled_at,
        )
        .select_from(payments.join(submissions).join(raters).join(tasks))
        .where(payments.c.campaign_id == campaign.id, payments.c.state != PaymentState.HELD)
        .order_by(payments.c.id)
    )
    frame = _frame(connection, query)
    settled = pd.to_datetime(frame["settled_at"].astype(float), unit="s", utc=True)
    return frame.assign(
        amount=frame["amount"].map(to_decimal),
        fee=frame["fee"].map(to_decimal),
        settled_at=settled.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    )


def _unreadable(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    query = (
        select(raters.c.pseudonym.label("worker"), submissions.c.problem, submissions.c.raw)
        .select_from(submissions.join(raters))
        .where(submissions.c.campaign_id == campaign.id, submissions.c.problem.is_not(None))
        .order_by(submissions.c.id)
    )
    frame = _frame(connection, query)
    return frame.assign(raw=[raw.decode(errors="backslashreplace") for raw in frame["raw"]])


def _rounds(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    rows = [
        (row.number, row.answers, row.spent / 100, *(getattr(row, m) for m in rounds.MEASURES))
        for row in rounds.history(connection, campaign)
    ]
    return pd.DataFrame(rows, columns=["round", "answers", "spent", *rounds.MEASURES])
