"""A campaign's ledger as a `Dataset`."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.standings import checks
from pairgauge.campaign.ledger.tables import ITEM_COLUMNS, answers, raters
from pairgauge.campaign.platform import SIMULATED_PREFIX
from pairgauge.campaign.records import rounds
from pairgauge.campaign.study_cache import study_arguments
from pairgauge.campaign.views import frames, participation
from pairgauge.campaign.views.export import named_answers
from pairgauge.features.features import Features
from pairgauge.items import Item
from pairgauge.sharing.dataset import Dataset


def dataset(
    connection: Connection, campaign: Campaign, features: Features | None, free_text: bool
) -> Dataset:
    """As the ledger has it in this one transaction."""
    settings = study_arguments(campaign.config, campaign.items)
    named = zip(settings.pop("item_ids"), settings.pop("texts"), strict=True)
    if not campaign.config.kind.rated:
        del settings["scale"], settings["high"]
    ends = rounds.last_answer_ids(connection, campaign)
    ids = select(answers.c.id).filter_by(campaign_id=campaign.id).order_by(answers.c.id)
    given = named_answers(connection, campaign, frames.every_answer(connection, campaign))
    simulated = select(raters.c.pseudonym).filter_by(campaign_id=campaign.id)
    simulated = simulated.where(raters.c.worker.startswith(SIMULATED_PREFIX))
    return Dataset(
        name=campaign.config.name,
        items=[Item(item_id, text=text) for item_id, text in named],
        settings=settings,
        features=features,
        answers=given.assign(round=np.searchsorted(ends, connection.scalars(ids).all())),
        checks=_checks(connection, campaign, ends),
        survey=participation.survey_table(connection, campaign, free_text),
        simulated=sorted(connection.scalars(simulated)),
    )


def _checks(connection: Connection, campaign: Campaign, ends: list[int]) -> pd.DataFrame:
    """A check counts once the fit has an answer from its submission."""
    arrivals = (
        select(answers.c.submission_id, func.min(answers.c.id).label("first"))
        .filter_by(campaign_id=campaign.id)
        .group_by(answers.c.submission_id)
        .subquery()
    )
    kind = campaign.config.kind
    stored = dict(zip(kind.item_columns, ITEM_COLUMNS, strict=False))
    own = checks.c["kind", *stored.values(), "rating", "passed"]
    query = (
        select(raters.c.pseudonym.label("worker"), arrivals.c.first, *own)
        .select_from(checks.join(raters))
        .outerjoin(arrivals, arrivals.c.submission_id == checks.c.submission_id)
        .where(checks.c.campaign_id == campaign.id)
        .order_by(checks.c.id)
    )
    found = frames.read(connection, query, first="float", passed="bool")
    ids, first = pd.Series([item.id for item in campaign.items]), found["first"]
    batch = np.where(first.isna(), -1, np.searchsorted(ends, first))
    named = found.assign(round=batch, **{role: found[at].map(ids) for role, at in stored.items()})
    return named[["worker", "round", "kind", *stored, *["rating"] * kind.rated, "passed"]]
