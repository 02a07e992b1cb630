"""The plan step: fit the answers so far, then stop or choose the next questions."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from sqlalchemy import Connection

from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.tables import CampaignRow, CampaignState, RoundRow, raters
from pairgauge.campaign.quality import selection
from pairgauge.campaign.records import budget, control, questions, queue, rounds, tasks
from pairgauge.campaign.records.control import StopReason
from pairgauge.campaign.records.screening import without_checks
from pairgauge.campaign.steps.finish import finish
from pairgauge.questions.base import Key
from pairgauge.results.estimate import Estimate
from pairgauge.settings import MOST_EXCESS
from pairgauge.study import Study

# The next round does not wait for the slowest fifth of the last.
STRAGGLER_SHARE = 0.2
# On demand, the queue must not run empty while the next fit runs.
ROUNDS_QUEUED_AHEAD = 4
# A variance within this many times the target is near it.
NEAR_TARGET = 2
# An offline plan is made this many questions at a time, as the queue runs out.
PLANNED_AT_ONCE = 100_000


@dataclass(frozen=True)
class Situation:
    """What the planner reads from the ledger before it decides."""

    totals: CampaignRow
    unpaid: int
    last_round: RoundRow | None
    in_flight: int
    affordable: int
    """Further tasks that the whole budget allows."""
    round_size: int
    queued: int


def plan(context: Context, lease: queue.Lease) -> None:
    campaign = context.campaign
    with campaign.ledger.read() as connection:
        now = _situation(connection, context)
    if now.totals.state == CampaignState.STOPPING:
        finish(context, lease, now.totals)
    elif now.totals.state == CampaignState.RUNNING and _is_time(context, now):
        _plan_round(context, lease, now)
    else:
        with lease.write() as connection:
            lease.settle(connection, {})


def _plan_round(context: Context, lease: queue.Lease, now: Situation) -> None:
    campaign = context.campaign
    study = context.study_cache.study()
    estimate = study.estimate()
    review = selection.review(campaign, estimate)
    reason = _reason_to_stop(context, estimate, now)
    if reason == "exhausted" and review.lifts_a_bar:
        reason = None
    chosen = [] if reason or estimate.fit.settled else _choose(context, study, estimate, now)
    snapshot = context.study_cache.snapshot(study)
    rounds.measure(estimate)  # The estimate keeps its variances, so the transaction stays short.

    with lease.write() as connection:
        totals = campaign.row(connection)
        # Whatever paused, stopped or changed the campaign meanwhile has woken this step again.
        if (totals.state, totals.revision) == (CampaignState.RUNNING, campaign.revision):
            context.study_cache.save(connection, snapshot)
            if campaign.config.mode != "offline":
                questions.clear(connection, campaign)
            questions.add(connection, campaign, chosen)
            opened = 0 if reason else _open_tasks(connection, context, now.round_size)
            rounds.record(
                connection,
                campaign,
                now.totals,
                estimate,
                snapshot["last_answer_id"],
                opened,
                now.unpaid,
            )
            selection.enforce(connection, campaign, review)
            if reason:
                control.begin_stopping(connection, campaign, reason)
        lease.settle(connection, {})


def _places(context: Context) -> int:
    return context.platform.places_per_task(context.campaign.config)


def _situation(connection: Connection, context: Context) -> Situation:
    """What the planner reads from the ledger before it decides."""

    campaign, places = context.campaign, _places(context)
    totals = campaign.row(connection)
    affordable = _affordable(connection, context)
    total_tasks = totals.places // places + affordable
    return Situation(
        totals=totals,
        unpaid=budget.unsent(connection, campaign),
        last_round=rounds.latest(connection, campaign),
        in_flight=tasks.count_in_flight(connection, campaign),
        affordable=affordable,
        round_size=rounds.size(
            campaign.config, len(campaign.items), totals.answers, total_tasks, places
        ),
        queued=campaign.count(connection, tables.questions),
    )


def _affordable(connection: Connection, context: Context) -> int:
    campaign, places = context.campaign, _places(context)
    affordable = tasks.affordable(connection, campaign, context.platform.terms, places)
    most_raters = campaign.config.budget.raters
    if most_raters is None or context.platform.on_demand:
        return affordable
    # Anyone may take an open place, so each one counts as a new rater until it is filled.
    seen = campaign.count(connection, raters, ~raters.c.imported)
    open_places = sum(task.unfilled for task in tasks.in_flight(connection, campaign))
    room = most_raters - seen - open_places
    return max(0, min(affordable, room // places))


def _is_time(context: Context, now: Situation) -> bool:
    if now.last_round is None or not now.in_flight:
        return True
    if context.platform.on_demand:
        one_round = now.round_size * context.campaign.config.pay.pairs_per_task
        running_low = now.affordable > 0 and now.queued < one_round
        return running_low or now.totals.answers - now.last_round.answers >= one_round
    return now.affordable > 0 and now.in_flight <= STRAGGLER_SHARE * now.last_round.tasks


def _reason_to_stop(context: Context, estimate: Estimate, now: Situation) -> StopReason | None:
    target = context.campaign.config.target
    if target and estimate.meets(target.variance, target.over):
        return "target"
    if estimate.fit.settled and context.platform.on_demand:
        return "target"  # Raters may keep arriving, so there may always be a task in flight.
    if now.in_flight:
        return None  # Those tasks may yet expire and free their money.
    if estimate.fit.settled:
        return "target"
    if not now.affordable:
        return "budget"
    return "exhausted" if context.platform.exhausted() else None


def _choose(context: Context, study: Study, estimate: Estimate, now: Situation) -> list[Key]:
    """The questions to add to the queue."""
    campaign, config = context.campaign, context.campaign.config
    on_demand, page = context.platform.on_demand, config.pay.pairs_per_task
    wanted = page * min(now.affordable, now.round_size * (ROUNDS_QUEUED_AHEAD if on_demand else 1))
    with campaign.ledger.read() as connection:
        flying = tasks.in_flight(connection, campaign)
        expected = [p for t in flying for p in without_checks(campaign, t.pairs) * t.unfilled]
        if config.mode == "offline":
            if now.queued >= wanted:
                return []
            expected += questions.queued(connection, campaign) * _places(context)
            wanted = min(page * now.affordable - now.queued, max(wanted, PLANNED_AT_ONCE))
    # A task with one place needs a queue entry for each rater of a pair.
    entries = config.raters_per_pair // _places(context)
    count = -(-wanted // entries)
    if config.mode == "offline" and now.last_round is not None:
        keys = _blind(context, estimate, expected, count)
        return [key for key in keys for _ in range(entries)]
    ids = study.item_ids
    study.expect(tuple(ids[at] for at in key) for key in expected)
    repeats = _repeats(context, estimate, count)
    asked = study.ask(count - len(repeats), config.raters_per_pair)
    position = {item_id: number for number, item_id in enumerate(ids)}
    keys = [tuple(map(position.__getitem__, named)) for named in asked]
    mixed = [key for both in zip_longest(keys, repeats) for key in both if key is not None]
    return [key for key in mixed for _ in range(entries)]


def _repeats(context: Context, estimate: Estimate, count: int) -> list[Key]:
    """Near a target, questions to ask again while too few repeats leave the real error in doubt."""
    config, answers = context.campaign.config, estimate.answers
    target, kind = config.target, config.kind
    if not target or estimate.fit.margin <= MOST_EXCESS or config.raters_per_pair > 1:
        return []
    if estimate.variance(target.over) > NEAR_TARGET * target.variance:
        return []
    rng = np.random.default_rng([config.seed, len(answers)])
    again = estimate.fit.repeats(count // 2, rng)
    return [*map(tuple, kind.keys(answers.n_items, again).tolist())]


def _blind(context: Context, estimate: Estimate, expected: list[Key], count: int) -> list[Key]:
    """More of an offline plan. It depends on which questions were asked, and on no answer."""
    config, answers = context.campaign.config, estimate.answers
    kind, n_items = config.kind, answers.n_items
    answered = answers.pair if kind.rated else kind.numbers(n_items, answers.choices)
    to_come = kind.numbers(n_items, np.array(expected, np.int64).reshape(-1, kind.size))
    asked = np.sort(np.append(answered, to_come))
    rng = np.random.default_rng([config.seed, len(asked)])
    if config.selection == "random":
        chosen = kind.least_asked(n_items, count, asked, rng)
    else:
        unanswered = context.study_cache.blank().estimate().fit
        chosen = unanswered.choose(count, asked, config.raters_per_pair, rng)
    return [*map(tuple, kind.keys(n_items, chosen).tolist())]


def _open_tasks(connection: Connection, context: Context, round_size: int) -> int:
    if context.platform.on_demand:
        return 0
    campaign = context.campaign
    pages = questions.take_pages(
        connection, campaign, min(round_size, _affordable(connection, context))
    )
    return len(tasks.create(connection, campaign, context.platform.terms, pages, _places(context)))
