"""The result files about how each person took part."""

from collections.abc import Iterable

import pandas as pd
from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.participation import consents, responses, trials, wordings
from pairgauge.campaign.ledger.tables import ITEM_COLUMNS, raters, submissions, tasks
from pairgauge.campaign.ledger.visits import WAITING, visits
from pairgauge.campaign.views import frames
from pairgauge.money import to_decimal
from pairgauge.results.folder import LATE_FILE, PARTICIPANTS_FOLDER

SIDES = ("first", "second", "third")
MOST_DIGITS = 4
"""Enough for a year, and too few for a postcode or a telephone number."""


def trial_table(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    """Every screen of every submission, under pseudonyms. It has no free text."""
    kind, ids = campaign.config.kind, pd.Series([item.id for item in campaign.items])
    stored, sides = list(ITEM_COLUMNS[: kind.size]), SIDES[: kind.size]
    has_clips = any(item.audio or item.video for item in campaign.items)
    types = {"submission_id": "int", "position": "Int64", "role": "string"}
    types |= dict.fromkeys(stored, "int") | dict.fromkeys(["seconds", "answered_at"], "float")
    types |= {"skipped": "bool", "counted": "bool", "passed": "boolean"}
    types |= dict.fromkeys(["rating", "low", "high"], "float") if kind.rated else {}
    lists = ["choice"] * (not kind.rated) + ["plays"] * has_clips
    query = select(*trials.c[*types, *lists]).filter_by(campaign_id=campaign.id)
    found = frames.read(connection, query.order_by(trials.c.id), **types)
    found = found.sort_values(["submission_id", "position"], kind="stable", ignore_index=True)
    found = found.join(_work(connection, campaign), on="submission_id")
    answer = (
        found[["rating", "low", "high"]]
        if kind.rated
        else _spread(found["choice"], kind.item_columns).apply(lambda at: at.map(ids))
    )
    parts = [
        found[["worker", "task", "position", "role"]],
        pd.DataFrame({side: found[at].map(ids) for side, at in zip(sides, stored, strict=True)}),
        answer,
        found[["skipped", "counted", "passed", "seconds"]],
        frames.times(found["answered_at"], "ms"),
        *([_spread(found["plays"], tuple(f"{side}_plays" for side in sides))] if has_clips else []),
        found["excluded"],
    ]
    return pd.concat(parts, axis=1)


def survey_table(
    connection: Connection, campaign: Campaign, free_text: bool = True
) -> pd.DataFrame:
    """A row for each pseudonym, with the first answer that they gave to each question.

    A question with a long number among its answers counts as `free_text`: it may ask for an id.
    """
    given = _responses(connection, campaign).query("kind != 'comment'")
    given["name"] = given["name"].mask(given["kind"] == "sound_check", "sound_check_tries")
    first = given.drop_duplicates(["worker", "name"])
    names = [asked.name for asked in campaign.config.question.survey]
    table = first.pivot(index="worker", columns="name", values="value")
    table = table.reindex(columns=list(dict.fromkeys([*names, *first["name"]])))
    if not free_text:
        is_long = (first["kind"] == "number") & (first["value"].str.count(r"\d") > MOST_DIGITS)
        typed = first["name"][is_long | (first["kind"] == "text")]
        table = table.drop(columns=typed.unique()).dropna(axis=1, how="all")
    return table.reset_index()


def comment_table(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    comments = _responses(connection, campaign).query("kind == 'comment'")
    return comments[["worker", "task", "value"]].rename(columns={"value": "comment"})


def private_tables(connection: Connection, campaign: Campaign) -> dict[str, pd.DataFrame]:
    """The tables that can name people, by their paths in the results folder."""
    named = {
        f"{PARTICIPANTS_FOLDER}/{name}.csv": table(connection, campaign)
        for name, table in PARTICIPANT_TABLES.items()
    }
    return named | {LATE_FILE: _late(connection, campaign)}


def _work(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    """By submission: whose it is, and its task."""
    query = (
        select(
            submissions.c.id,
            raters.c.pseudonym.label("worker"),
            tasks.c.number.label("task"),
            raters.c.excluded,
        )
        .select_from(submissions.join(raters).join(tasks))
        .where(submissions.c.campaign_id == campaign.id)
    )
    return frames.read(connection, query, id="int", task="int", excluded="bool").set_index("id")


def _spread(lists: Iterable[object], columns: tuple[str, ...]) -> pd.DataFrame:
    rows = [each if isinstance(each, list) else [None] * len(columns) for each in lists]
    return pd.DataFrame(rows, columns=list(columns), dtype="Int64")


def _responses(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    query = (
        select(
            raters.c.pseudonym.label("worker"),
            tasks.c.number.label("task"),
            *responses.c["kind", "name", "value"],
        )
        .select_from(responses.join(submissions).join(raters).join(tasks))
        .where(responses.c.campaign_id == campaign.id)
    )
    return frames.read(connection, query.order_by(responses.c.id))


def _with_pseudonyms(
    connection: Connection, campaign: Campaign, rows: pd.DataFrame
) -> pd.DataFrame:
    """Adds `rater` after `worker`. Somebody who has submitted nothing has none."""
    query = select(raters.c.worker, raters.c.pseudonym)
    known = dict(connection.execute(query.filter_by(campaign_id=campaign.id, imported=False)).all())
    rows.insert(1, "rater", rows["worker"].map(known).astype("string"))
    return rows


def _consents(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    query = select(*consents.c["worker", "wording", "agreed_at"]).filter_by(campaign_id=campaign.id)
    rows = frames.read(connection, query.order_by(consents.c.id))
    return _with_pseudonyms(
        connection, campaign, rows.assign(agreed_at=frames.times(rows["agreed_at"]))
    )


def _wordings(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    agreed = select(consents.c.wording).filter_by(campaign_id=campaign.id)
    query = select(wordings.c.digest.label("wording"), wordings.c.text)
    query = query.filter_by(campaign_id=campaign.id).where(wordings.c.digest.in_(agreed))
    return frames.read(connection, query.order_by(wordings.c.digest))


def _link_parameters(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    query = select(visits.c.worker, visits.c.parameters).filter_by(campaign_id=campaign.id)
    rows = connection.execute(query.where(visits.c.parameters.is_not(None)).order_by(visits.c.id))
    table = pd.DataFrame([{"worker": row.worker, **row.parameters} for row in rows])
    return _with_pseudonyms(connection, campaign, table.drop_duplicates()) if len(table) else table


def _late(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    query = select(visits.c.worker, visits.c.external_id.label("submission"), visits.c.submitted_at)
    query = query.where(visits.c.campaign_id == campaign.id, WAITING).order_by(visits.c.id)
    frame, pay = frames.read(connection, query), campaign.config.pay
    amount = to_decimal(pay.reward_cents + pay.bonus_cents)
    return frame.assign(submitted_at=frames.times(frame["submitted_at"]), amount=amount)


PARTICIPANT_TABLES = {
    "survey": survey_table,
    "comments": comment_table,
    "consents": _consents,
    "consent-wordings": _wordings,
    "link-parameters": _link_parameters,
}
