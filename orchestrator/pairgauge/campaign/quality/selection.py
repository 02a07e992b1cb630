"""Deciding, each round, who gets no further tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import upsert
from pairgauge.campaign.ledger.standings import barred_workers, standings
from pairgauge.campaign.quality import evidence, siblings
from pairgauge.campaign.quality.notes import add_notes, bar_notes
from pairgauge.campaign.records import queue
from pairgauge.errors import InputError
from pairgauge.raters.selection import whom_to_bar
from pairgauge.results.estimate import Estimate


@dataclass(frozen=True)
class Review:
    """The outcome of one round's selection of raters."""

    changes: Mapping[str, bool]
    """By worker id, the bars of which the platform must be told."""
    lifts_a_bar: bool
    notes: Sequence[str]


def review(campaign: Campaign, estimate: Estimate) -> Review:
    """Everyone is judged afresh, so a bar is lifted when a later estimate scores the rater higher.

    With selection switched off, the standings are kept, and the bar step lifts them all.
    """
    selecting = campaign.config.raters.select
    with campaign.ledger.read() as connection:
        switched = campaign.row(connection).selecting != selecting
        was = (
            set(connection.scalars(barred_workers(campaign.id))) if selecting or switched else set()
        )
    barred, notes = _judge(campaign, estimate) if selecting else (was, [])
    changed = was | barred if switched else was ^ barred
    changes = {worker: worker in barred for worker in sorted(changed)}
    return Review(changes, not all(selecting and bar for bar in changes.values()), notes)


def enforce(connection: Connection, campaign: Campaign, found: Review) -> None:
    """Record the bars that have changed, and have the platform told."""
    insert = upsert(connection, standings).values(campaign_id=campaign.id)
    key = [standings.c.campaign_id, standings.c.worker]
    for worker, barred in found.changes.items():
        row = insert.values(worker=worker, barred=barred)
        written = row.on_conflict_do_update(index_elements=key, set_={"barred": barred})
        ids = connection.scalars(written.returning(standings.c.id)).all()
        queue.wake(connection, campaign, "bar", ids)
    if found.changes:
        campaign.update(connection, selecting=campaign.config.raters.select)
    add_notes(connection, campaign, [*found.notes, *bar_notes(connection, campaign)])


def _judge(campaign: Campaign, estimate: Estimate) -> tuple[set[str], list[str]]:
    """Who is to be barred, and what the owner should know."""
    options = campaign.config.raters
    shared: dict[str, list[dict[str, Any]]] = {"rewards": [], "choices": []}
    notes = []
    for sibling in options.siblings:
        try:
            shared[sibling.share].append(siblings.scores(campaign, sibling))
        except InputError as error:
            notes.append(f"Nothing is learnt from the sibling {sibling}: {error}.")
    poor = whom_to_bar(
        evidence.collect(campaign, estimate),
        shared["rewards"],
        shared["choices"],
        uniform=options.sibling_groups == "uniform",
    )
    here = evidence.rater_rows(campaign)
    return poor | {row.worker for row in here if row.excluded and not row.imported}, notes
