"""Why a campaign is not making progress, and whatever else its owner should know."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, Connection, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import (
    IN_FLIGHT,
    CampaignRow,
    CampaignState,
    PaymentState,
    RoundRow,
    StepRow,
    TaskState,
    changes,
    items,
    payments,
    skips,
    submissions,
    tasks,
)
from pairgauge.campaign.ledger.visits import WAITING, visits
from pairgauge.campaign.records import budget
from pairgauge.items import MEDIA_KINDS, Item, is_url
from pairgauge.money import to_decimal

UNATTENDED_SECONDS = 30
QUIET_SECONDS = 30 * 60
UNFILLED_IN_A_ROW = 3
FAILED_ITEMS_NAMED = 5
LATE_RATERS_NAMED = 10
UNATTENDED = "Nothing is running the steps."
"""Its remedy depends on the runner, which whoever shows the note adds."""
_HELD_UP = {
    "post": "Tasks cannot be offered.",
    "collect": "Work cannot be brought in, nor tasks withdrawn.",
    "pay": "Raters are waiting for their pay.",
    "bar": "The platform cannot be told who may take tasks.",
    "plan": "Nothing more can be planned, nor results written.",
}
_FAILURE = re.compile(r"(.*? steps? (?:is|are) (?:being retried|parked \(.*?\))): (.*)")

UNREADABLE = submissions.c.problem.is_not(None) & (submissions.c.raw != b"")
"""Picks the submissions whose answers could not all be read."""


def without_answers(reward: PaymentState) -> ColumnElement[bool]:
    """Picks the submissions that came with no answers, and whose reward is in this state."""
    theirs = (payments.c.submission_id == submissions.c.id) & (payments.c.kind == "reward")
    state = select(payments.c.state).where(theirs).scalar_subquery()
    return submissions.c.problem.is_not(None) & (submissions.c.raw == b"") & (state == reward)


def obstacles(
    connection: Connection, campaign: Campaign, row: CampaignRow, backlog: Sequence[StepRow]
) -> Iterator[str]:
    yield from _failures(backlog)
    now = time.time()
    if backlog and all(step.leased_until < now for step in backlog):
        waited = now - min(step.due_at for step in backlog)
        if waited > UNATTENDED_SECONDS:
            yield UNATTENDED
    if row.state == CampaignState.NEW:
        yield "The platform has not answered yet. Repeat `pairgauge run` or `pairgauge launch`."
    elif row.state == CampaignState.PAUSED:
        paused = _last_pause(connection, campaign)
        yield f"The campaign is {paused}. `pairgauge resume` goes on."
    elif row.state == CampaignState.RUNNING:
        yield from _lack_of_raters(connection, campaign, row)


def notes(connection: Connection, campaign: Campaign, last_round: RoundRow | None) -> Iterator[str]:
    if excess := budget.excess(campaign.row(connection)):
        yield (
            f"Money found in the platform's books puts the campaign {to_decimal(excess)} over its "
            "budget, so nothing more is offered."
        )
    if unread := campaign.count(connection, submissions, UNREADABLE):
        yield (
            f"{unread} of the submissions could not be read in full. They are paid, and kept in "
            "unreadable.csv."
        )
    if empty := campaign.count(connection, submissions, without_answers(PaymentState.OWED)):
        yield (
            f"{empty} of the submissions have no answers, and are not approved. Review them on the "
            "platform; payments.csv lists them as owed."
        )
    if lost := campaign.count(connection, submissions, without_answers(PaymentState.PAID)):
        yield (
            f"{lost} of the submissions were paid on the platform, but the ledger has no answers "
            "for them: they were approved by hand, or came after the backup that was restored."
        )
    if late := campaign.count(connection, visits, WAITING):
        yield (
            f"{late} of the tasks came late, when the budget or raters.max_tasks had no room. They "
            "are kept, but not used or paid until that limit is raised. late.csv lists them."
        )
    yield from _skips(connection, campaign)
    if last_round is not None:
        yield from last_round.notes


def awaiting_pay(connection: Connection, campaign: Campaign) -> Iterator[str]:
    """Names people, so it is for the owner alone."""
    late = select(visits.c.worker).where(visits.c.campaign_id == campaign.id, WAITING)
    if names := list(dict.fromkeys(connection.scalars(late.order_by(visits.c.submitted_at)))):
        more = len(names) - LATE_RATERS_NAMED
        rest = f" and {more:,} more" if more > 0 else ""
        yield f"Waiting with late work: {', '.join(names[:LATE_RATERS_NAMED])}{rest}."


def with_reason_apart(note: str) -> tuple[str, str]:
    """Our own words, and those of the error that a failing step met, if the note is about one."""
    found = _FAILURE.fullmatch(note)
    return (f"{found[1]}.", found[2]) if found else (note, "")


def _last_pause(connection: Connection, campaign: Campaign) -> str:
    """The latest pause as the history has it: "paused", and the reason if it was not asked for."""
    history = select(changes.c.what).filter_by(campaign_id=campaign.id)
    pauses = history.where(changes.c.what.startswith(CampaignState.PAUSED))
    return connection.scalar(pauses.order_by(changes.c.id.desc()).limit(1)) or CampaignState.PAUSED


def _skips(connection: Connection, campaign: Campaign) -> Iterator[str]:
    skipped = connection.scalars(select(skips.c.failed).filter_by(campaign_id=campaign.id)).all()
    if not skipped:
        return
    yield f"Raters skipped {len(skipped):,} of the questions."
    failures = Counter(position for failed in skipped for position in failed)
    for position, count in failures.most_common(FAILED_ITEMS_NAMED):
        stored = select(items.c.item).filter_by(campaign_id=campaign.id, position=position)
        item = Item(**connection.execute(stored).scalar_one())
        sources = (getattr(item, kind) for kind in MEDIA_KINDS)
        # A query may hold a signature, and this goes into summary.json.
        links = [source.partition("?")[0] for source in sources if is_url(source)]
        source = f" ({', '.join(links)})" if links else ""
        yield f"The media of item {item.id!r}{source} failed to load in {count:,} of the skips."
    if (unnamed := len(failures) - FAILED_ITEMS_NAMED) > 0:
        yield f"So did the media of {unnamed:,} more of the items."


def _failures(backlog: Sequence[StepRow]) -> Iterator[str]:
    failing = [step for step in backlog if step.error is not None]
    reasons = {(step.parked, step.kind): step.error for step in failing}
    for (parked, kind), count in Counter((step.parked, step.kind) for step in failing).items():
        which = f"The {kind} step is" if count == 1 else f"{count} {kind} steps are"
        state = "parked (`pairgauge retry` tries again)" if parked else "being retried"
        yield f"{_HELD_UP[kind]} {which} {state}: {reasons[parked, kind]}"


def _lack_of_raters(connection: Connection, campaign: Campaign, row: CampaignRow) -> Iterator[str]:
    # What a pause withdrew, and the quiet that it caused, say nothing about raters.
    starts = select(func.max(changes.c.at)).filter_by(campaign_id=campaign.id)
    since = connection.scalar(starts.filter_by(what=CampaignState.RUNNING)) or row.created_at
    ended = select(tasks.c.state).where(
        tasks.c.campaign_id == campaign.id,
        tasks.c.state.not_in(IN_FLIGHT),
        tasks.c.created_at >= since,
    )
    latest = connection.scalars(ended.order_by(tasks.c.number.desc()).limit(UNFILLED_IN_A_ROW))
    mine = submissions.c.campaign_id == campaign.id
    last_work = connection.scalar(select(func.max(submissions.c.received_at)).where(mine))
    quiet = time.time() - max(last_work or 0, since)
    advice = "Check that raters can reach the task, and that the pay and requirements attract them."
    if list(latest) == [TaskState.UNFILLED] * UNFILLED_IN_A_ROW:
        yield f"The latest tasks ended unfilled, and are planned again. {advice}"
    elif quiet > QUIET_SECONDS:
        yield f"No work has come in for {quiet / 60:.0f} minutes. {advice}"
