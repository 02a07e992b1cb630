"""The record of each fit, and how large the next round should be."""

import math
import time
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.tables import CampaignRow, RoundRow, answers, rounds

if TYPE_CHECKING:
    from pairgauge.results.estimate import Estimate

FEWEST_ROUNDS = 5
MOST_TASKS = 1000
MEASURES = (
    *("variance", "unasked_variance", "forecast_error", "forecast_expected"),
    *("crowd_variance", "r_hat", "feature_share"),
)


def size(config: Config, n_items: int, answers: int, total_tasks: int, places: int) -> int:
    """Tasks in the next round. Small rounds adapt sooner; large ones wait less for people."""
    if config.mode == "online":
        return 1
    if config.tasks_per_round:
        return config.tasks_per_round
    tasks = config.kind.round_size(n_items, answers) / (config.pay.pairs_per_task * places)
    return max(2, math.ceil(min(tasks, total_tasks / FEWEST_ROUNDS, MOST_TASKS)))


def latest(connection: Connection, campaign: Campaign) -> RoundRow | None:
    query = select(rounds).filter_by(campaign_id=campaign.id).order_by(rounds.c.number.desc())
    return connection.execute(query.limit(1)).first()


def history(connection: Connection, campaign: Campaign) -> list[RoundRow]:
    query = select(rounds).filter_by(campaign_id=campaign.id).order_by(rounds.c.number)
    return list(connection.execute(query))


def outline(connection: Connection, campaign: Campaign, most: int) -> list[RoundRow]:
    """Evenly spaced rounds that end with the latest, however many there have been."""
    last = latest(connection, campaign)
    if last is None:
        return []
    numbers = range(last.number, -1, -(last.number // most + 1))
    query = select(rounds).filter_by(campaign_id=campaign.id).where(rounds.c.number.in_(numbers))
    return list(connection.execute(query.order_by(rounds.c.number)))


def last_answer_ids(connection: Connection, campaign: Campaign, after: int = 0) -> list[int]:
    """In order, the last answer of each round that went beyond the answer `after`."""
    newest = select(func.max(answers.c.id)).filter_by(campaign_id=campaign.id).scalar_subquery()
    column = rounds.c.last_answer_id
    query = (
        select(column).filter_by(campaign_id=campaign.id).where(column > after, column <= newest)
    )
    return list(connection.scalars(query.distinct().order_by(column)))


def measure(estimate: "Estimate") -> dict[str, Any]:
    over, forecast = estimate.settings.over, estimate.forecast
    return {
        "variance": estimate.variance(over),
        "unasked_variance": estimate.unasked_variance(over),
        "forecast_error": forecast and forecast.error,
        "forecast_expected": forecast and forecast.expected,
        "crowd_variance": estimate.crowd_variance(over),
        "r_hat": estimate.r_hat,
        "feature_share": estimate.feature_share,
    }


def record(
    connection: Connection,
    campaign: Campaign,
    totals: CampaignRow,
    estimate: "Estimate",
    last_answer_id: int,
    tasks: int = 0,
    unpaid: int = 0,
) -> None:
    """Add a round, or bring the last one up to date if no answer has come since.

    `unpaid` is the pay for the answers in `totals` that is not among its `spent` yet.
    """
    last = latest(connection, campaign)
    number = 0 if last is None else last.number + (last.answers != totals.answers)
    if last is not None and number == last.number:
        last_answer_id = max(last_answer_id, last.last_answer_id)
    connection.execute(rounds.delete().filter_by(campaign_id=campaign.id, number=number))
    row = {
        "at": time.time(),
        "answers": totals.answers,
        "last_answer_id": last_answer_id,
        "spent": totals.spent + unpaid,
        "tasks": tasks,
        "notes": [*estimate.fit.notes, *_doubts(campaign.config, totals, estimate)],
    }
    connection.execute(
        rounds.insert().values(campaign_id=campaign.id, number=number, **row, **measure(estimate))
    )


def _doubts(config: Config, totals: CampaignRow, estimate: "Estimate") -> list[str]:
    """Why a variance that is within the target has not stopped the campaign."""
    target = config.target
    if not target or totals.stopped_because == "target":
        return []
    if estimate.variance(target.over) > target.variance or not estimate.fit.converged:
        return []  # A fit that has not converged says so in its own notes.
    doubt = estimate.shortfall(target.variance, target.over)
    return [f"The variance is within the target, but {doubt}."] if doubt else []
