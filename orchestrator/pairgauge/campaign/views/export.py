"""The ledger as result files, at any moment of a campaign."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform
from sqlalchemy import Connection, select

from pairgauge.answers import UNNAMED
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger.tables import (
    ITEM_COLUMNS,
    PaymentState,
    payments,
    raters,
    submissions,
    tasks,
)
from pairgauge.campaign.records import rounds
from pairgauge.campaign.views import attention, frames, participation
from pairgauge.campaign.views.amendments import amendments
from pairgauge.campaign.views.raters import rater_notes, rater_overview
from pairgauge.campaign.views.status import summarise
from pairgauge.errors import InputError
from pairgauge.estimators.overall import SAMPLED
from pairgauge.money import to_decimal
from pairgauge.results.contents import Results
from pairgauge.results.distances import LEVEL
from pairgauge.results.estimate import Estimate
from pairgauge.results.folder import UNREADABLE_FILE, rewrite_payments, write_results
from pairgauge.results.summary import RealError
from pairgauge.results.tables import ANSWER_COLUMNS
from pairgauge.results.writing import from_frame, write_csv


def export(
    context: Context, folder: Path, formats: Sequence[str] = ("csv",), finishing: bool = False
) -> list[str]:
    """Write the result files, and nothing to the ledger. Gives the notes that it made on raters.

    If the fit fails, the answers and payments are written all the same.
    """
    campaign, estimate, crowd = context.campaign, None, context.campaign.config.crowd
    with campaign.ledger.read() as connection:
        answers = frames.every_answer(connection, campaign)
        known = frames.reader(connection, campaign, answers)
    try:
        estimate = context.study_cache.study(known).estimate()
    finally:
        items, real = campaign.items, _real_error(context, estimate) if estimate else None
        with campaign.ledger.read() as connection:
            if not frames.is_current(connection, campaign, answers):
                answers = frames.every_answer(connection, campaign)
            overview = rater_overview(connection, campaign, answers, estimate)
            notes = rater_notes(connection, campaign, overview)
            summary = summarise(connection, campaign, finishing, estimate)
            summary["attention"] += [note for note in notes if note not in summary["attention"]]
            if real:
                summary["real"] = real
            results = Results(
                name=campaign.config.name,
                items=items,
                prompt=campaign.config.question.prompt,
                amendments=amendments(connection, campaign),
                names_earlier=_names_earlier(connection, campaign),
                is_made_up=summary["simulated"] and not (crowd and (crowd.replay or crowd.truth)),
                is_play_money=summary["simulated"] or _is_play_money(context),
                estimate=estimate,
                answers=named_answers(connection, campaign, answers),
                payments=_payments(connection, campaign),
                rounds=_rounds(connection, campaign),
                raters=overview,
                summary=summary,
                trials=participation.trial_table(connection, campaign),
                read_media=campaign.read_media,
            )
            private = participation.private_tables(connection, campaign)
            private[UNREADABLE_FILE] = _unreadable(connection, campaign)
        write_results(folder, results, formats)
        for name, frame in private.items():
            if len(frame):
                (folder / name).parent.mkdir(exist_ok=True)
                write_csv(folder / name, [from_frame(frame)], private=True)
            else:
                (folder / name).unlink(missing_ok=True)
    return notes


def export_payments(campaign: Campaign) -> None:
    """Bring only the table of payments up to date, in the campaign's own folder."""
    with campaign.ledger.read() as connection:
        rewrite_payments(campaign.folder, _payments(connection, campaign))


def _real_error(context: Context, estimate: Estimate) -> RealError | None:
    if (square := context.platform.truth()) is None:
        return None
    truth, fit = squareform(square, checks=False), estimate.fit
    answers, kind = estimate.answers, context.campaign.config.kind
    known = np.flatnonzero(~np.isnan(truth))
    if estimate.compact and len(known) > SAMPLED:
        known = np.sort(np.random.default_rng(0).choice(known, SAMPLED, replace=False))
    truth, (mean, variance, _) = truth[known], fit.marginals(known)
    low, high = fit.interval(LEVEL, known)
    return {
        "error": float(np.mean((mean - truth) ** 2) ** 0.5),
        "claimed": float(variance.mean() ** 0.5),
        "coverage": float(np.mean((low <= truth) & (truth <= high))),
        "share_asked": len(np.unique(answers.questions())) / kind.count(answers.n_items),
    }


def _is_play_money(context: Context) -> bool:
    with suppress(InputError):  # Settings that a later release refuses must not stop an export.
        return not context.platform.terms.real_money
    return False


def _names_earlier(connection: Connection, campaign: Campaign) -> bool:
    named = ~raters.c.worker.startswith(UNNAMED)
    return bool(campaign.count(connection, raters, raters.c.imported, named))


def named_answers(connection: Connection, campaign: Campaign, given: pd.DataFrame) -> pd.DataFrame:
    """What `frames.every_answer` gave, as answers.csv has it."""
    people = select(raters.c.id, raters.c.pseudonym.label("worker"), raters.c.excluded)
    people = people.where(raters.c.campaign_id == campaign.id)
    by_id = frames.read(connection, people, id="int", excluded="bool").set_index("id")
    ids = pd.Series([item.id for item in campaign.items])
    kind = campaign.config.kind
    stored = zip(kind.item_columns, ITEM_COLUMNS, strict=False)
    named = given.join(by_id, on="rater_id").assign(**{k: given[v].map(ids) for k, v in stored})
    return named[
        [*(ANSWER_COLUMNS if kind.rated else kind.columns()), "seconds", "task", "excluded"]
    ]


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
    frame = frames.read(connection, query)
    return frame.assign(
        amount=frame["amount"].map(to_decimal),
        fee=frame["fee"].map(to_decimal),
        settled_at=frames.times(frame["settled_at"]),
    )


def _unreadable(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    query = (
        select(raters.c.pseudonym.label("worker"), submissions.c.problem, submissions.c.raw)
        .select_from(submissions.join(raters))
        .where(submissions.c.campaign_id == campaign.id)
        .where(attention.UNREADABLE | attention.without_answers(PaymentState.OWED))
        .order_by(submissions.c.id)
    )
    frame = frames.read(connection, query)
    return frame.assign(raw=[raw.decode(errors="backslashreplace") for raw in frame["raw"]])


def _rounds(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    rows = [
        (row.number, row.answers, row.spent / 100, *(getattr(row, m) for m in rounds.MEASURES))
        for row in rounds.history(connection, campaign)
    ]
    return pd.DataFrame(rows, columns=["round", "answers", "spent", *rounds.MEASURES])
