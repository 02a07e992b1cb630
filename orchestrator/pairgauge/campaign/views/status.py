"""A campaign at a glance, from the ledger alone: the object in summary.json."""

import time
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import FORMAT_VERSION
from pairgauge.campaign.ledger.participation import IS_ERASED, erasures
from pairgauge.campaign.ledger.tables import (
    UNSENT,
    CampaignState,
    PaymentState,
    StepRow,
    TaskState,
    answers,
    items,
    payments,
    raters,
    steps,
    tasks,
)
from pairgauge.campaign.records import features, rounds
from pairgauge.campaign.views import attention, projection
from pairgauge.money import to_decimal
from pairgauge.results.summary import Queue, Share, Summary, build_summary

if TYPE_CHECKING:
    from pairgauge.results.estimate import Estimate

CURVE_POINTS = 60
_TASK_STAGES = {
    "planned": tasks.c.state == TaskState.PLANNED,
    "open": (tasks.c.state == TaskState.OPEN) & (tasks.c.at_work == 0),
    "in_progress": (tasks.c.state == TaskState.OPEN) & (tasks.c.at_work > 0),
    "done": tasks.c.state == TaskState.DONE,
    "unfilled": tasks.c.state == TaskState.UNFILLED,
}
# A count for each stage and no GROUP BY, so that the index alone serves for ended tasks.
_TASK_COUNTS = select(
    *(
        select(func.count())
        .where(tasks.c.campaign_id == bindparam("campaign"), stage)
        .scalar_subquery()
        for stage in _TASK_STAGES.values()
    )
)


def summarise(
    connection: Connection,
    campaign: Campaign,
    finishing: bool = False,
    estimate: "Estimate | None" = None,
) -> Summary:
    """What is safe to share: no link, and no platform's error, which may name a person.

    `finishing` describes the campaign as it will be once its last step has committed.
    The measures are those of `estimate`, or else of the latest round.
    """
    config, row = campaign.config, campaign.row(connection)
    state = CampaignState.FINISHED if finishing and estimate else row.state
    history = rounds.outline(connection, campaign, CURVE_POINTS)
    last = history[-1] if history else None
    busy = state != CampaignState.FINISHED
    backlog = _backlog(connection, campaign) if busy else []
    money = None if row.budget is None else to_decimal(row.budget)
    measures: dict[str, Any] = {name: last and getattr(last, name) for name in rounds.MEASURES}
    if estimate:
        measures = rounds.measure(estimate)
    aliases = select(erasures.c.alias).filter_by(campaign_id=campaign.id)
    erased = campaign.count(connection, raters, raters.c.worker.in_(aliases))
    n_raters = campaign.count(connection, raters) - erased
    excluded = _share(connection, campaign, raters.c.excluded)
    counted = n_raters - excluded["raters"]
    summary = build_summary(
        name=config.name,
        state=str(state),
        stopped_because=row.stopped_because,
        attention=list(attention.notes(connection, campaign, last)),
        platform=config.platform.kind,
        simulated=row.simulated,
        mode=config.mode,
        kind=config.question.kind,
        estimator=config.estimator,
        population=config.population,
        features=features.description(connection, campaign),
        seed=config.seed,
        items=campaign.count(connection, items),
        raters=n_raters,
        answers=row.answers,
        earlier=_share(connection, campaign, raters.c.imported),
        excluded=excluded,
        round=last.number if last else 0,
        currency=row.currency,
        spent=to_decimal(row.spent),
        reserved=to_decimal(row.reserved),
        left=None if row.budget is None else to_decimal(row.budget - row.spent - row.reserved),
        owed=to_decimal(_owed(connection, campaign)),
        budget=config.budget.model_dump() | {"money": money},
        tasks=_tasks(connection, campaign),
        queue=_queue(backlog),
        **measures,
        target=config.target.model_dump() if config.target else None,
        to_target=None,
        raters_needed=projection.raters_needed(config, counted, measures["crowd_variance"]),
        curve=[
            {"answers": r.answers, "spent": to_decimal(r.spent), "variance": r.variance}
            for r in history
        ],
        ledger_format=FORMAT_VERSION,
    )
    if projection.lacks_people(config, summary):
        summary["attention"].append(projection.MORE_PEOPLE)
    elif busy and config.target:
        summary["to_target"] = projection.project(history, config.target.variance)
    return summary


def current_summary(campaign: Campaign) -> Summary:
    """The summary for the campaign's owner, with the raters' link and what holds it up."""
    with campaign.ledger.read() as connection:
        summary, row = summarise(connection, campaign), campaign.row(connection)
        summary["join_url"] = row.join_url
        summary["attention"] += attention.awaiting_pay(connection, campaign)
        if summary["state"] != CampaignState.FINISHED:
            backlog = _backlog(connection, campaign)
            summary["attention"][:0] = attention.obstacles(connection, campaign, row, backlog)
        return summary


def _share(connection: Connection, campaign: Campaign, chosen: ColumnElement[bool]) -> Share:
    people = select(raters.c.id).where(raters.c.campaign_id == campaign.id, chosen)
    count = campaign.count(connection, raters, chosen, ~IS_ERASED)
    theirs = count and campaign.count(connection, answers, answers.c.rater_id.in_(people))
    return {"raters": count, "answers": theirs}


def _owed(connection: Connection, campaign: Campaign) -> int:
    query = select(func.sum(payments.c.amount)).filter_by(campaign_id=campaign.id)
    unpaid = payments.c.state.in_([*UNSENT, PaymentState.OWED])
    return int(connection.scalar(query.where(unpaid)) or 0)


def _tasks(connection: Connection, campaign: Campaign) -> dict[str, int]:
    counts = connection.execute(_TASK_COUNTS, {"campaign": campaign.id}).one()
    return dict(zip(_TASK_STAGES, counts, strict=True))


def _backlog(connection: Connection, campaign: Campaign) -> list[StepRow]:
    """Steps that are due, running or failing."""
    waiting = (steps.c.due_at <= time.time()) | steps.c.error.is_not(None)
    return list(
        connection.execute(select(steps).where(steps.c.campaign_id == campaign.id, waiting))
    )


def _queue(backlog: list[StepRow]) -> Queue:
    now = time.time()
    waiting = [step.due_at for step in backlog if step.due_at <= now and step.leased_until < now]
    return {
        "depth": len(waiting),
        "oldest_seconds": round(now - min(waiting, default=now), 1),
        "running": sum(step.leased_until >= now for step in backlog),
        "failing": sum(step.error is not None and not step.parked for step in backlog),
        "parked": sum(step.parked for step in backlog),
    }
