"""Deciding, each round, who gets no further tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import upsert
from pairgauge.campaign.ledger.standings import standings
from pairgauge.campaign.raters import record, screening, siblings
from pairgauge.campaign.raters.notes import add_notes
from pairgauge.campaign.steps import queue
from pairgauge.errors import InputError
from pairgauge.estimate import Estimate
from pairgauge.raters.bandits import Experience
from pairgauge.raters.roster import unwanted


@dataclass(frozen=True)
class Review:
    barred: set[str]
    """Worker ids."""
    notes: Sequence[str]


def review(campaign: Campaign, estimate: Estimate) -> Review | None:
    """Everyone is judged afresh, so a bar is lifted when a better estimate speaks for the rater."""
    options = campaign.config.raters
    if not options.select:
        return None
    from pairgauge.raters.groups import find_groups

    lessons: dict[str, list[dict[str, list[float]]]] = {"rewards": [], "choices": []}
    notes = []
    for sibling in options.siblings:
        try:
            lessons[sibling.share].append(siblings.lesson(campaign, sibling))
        except InputError as error:
            notes.append(f"Nothing is learnt from the sibling {sibling}: {error}.")
    own = record.rewards(campaign, estimate)
    workers = sorted({worker for found in (own, *lessons["rewards"]) for worker in found})
    poor = unwanted(
        _experience(workers, own),
        screening.ordinary_per_task(campaign.config),
        [_experience(workers, found) for found in lessons["rewards"]],
        [np.array([found.get(w, np.nan) for w in workers]) for found in lessons["choices"]],
        uniform=options.sibling_groups == "uniform",
    )
    groups = dict(zip(estimate.workers, find_groups(estimate.answers), strict=True))
    here = [row for row in record.everyone(campaign) if not row.imported]
    minority = {row.worker for row in here if groups.get(row.pseudonym, 0) > 1}
    excluded = {row.worker for row in here if row.excluded}
    return Review({workers[n] for n in np.flatnonzero(poor)} - minority | excluded, notes)


def enforce(connection: Connection, campaign: Campaign, found: Review | None) -> None:
    """Record the bars that have changed, and have the platform told."""
    if found is None:
        return
    was = set(
        connection.scalars(
            select(standings.c.worker).filter_by(campaign_id=campaign.id, barred=True)
        )
    )
    insert = upsert(connection, standings).values(campaign_id=campaign.id)
    changed = []
    for worker in sorted(was ^ found.barred):
        standing = {"barred": worker in found.barred}
        statement = insert.values(worker=worker, **standing).on_conflict_do_update(
            index_elements=[standings.c.campaign_id, standings.c.worker], set_=standing
        )
        changed.append(connection.execute(statement.returning(standings.c.id)).scalar_one())
    queue.wake(connection, campaign, "bar", changed)
    add_notes(connection, campaign, found.notes)


def _experience(workers: Sequence[str], rewards: Mapping[str, Sequence[float]]) -> Experience:
    each = [rewards.get(worker, ()) for worker in workers]
    option = np.repeat(np.arange(len(workers)), [len(own) for own in each])
    return Experience(len(workers), option, np.array([r for own in each for r in own], dtype=float))
