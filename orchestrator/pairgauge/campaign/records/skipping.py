"""Pausing a campaign whose tasks are paid for and bring next to no answers."""

from sqlalchemy import func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import raters, skips, submissions, tasks
from pairgauge.campaign.platform import SIMULATED_PREFIX
from pairgauge.campaign.records import control

TASKS_IN_A_ROW = 3
_REASON = (
    f"raters skipped most of {TASKS_IN_A_ROW} tasks in a row, which are paid in full. "
    "See with `pairgauge preview` whether the media loads"
)


def pause_if_mostly_skipped(campaign: Campaign, since: float) -> None:
    """Pause if people skipped most of each of the latest tasks, and one came `since` that time.

    Simulated raters do not count: they skip whatever their recording lacks, and cost nothing.
    """
    latest = (
        select(submissions.c.id, submissions.c.received_at, tasks.c.pairs, raters.c.worker)
        .select_from(submissions.join(tasks).join(raters))
        .where(submissions.c.campaign_id == campaign.id)
        .order_by(submissions.c.received_at.desc())
        .limit(TASKS_IN_A_ROW)
    )
    with campaign.ledger.read() as connection:
        rows = [r for r in connection.execute(latest) if not r.worker.startswith(SIMULATED_PREFIX)]
        if len(rows) < TASKS_IN_A_ROW or rows[0].received_at < since:
            return
        counts = select(skips.c.submission_id, func.count()).filter_by(campaign_id=campaign.id)
        theirs = counts.where(skips.c.submission_id.in_([row.id for row in rows]))
        skipped = dict(connection.execute(theirs.group_by(skips.c.submission_id)).all())
    if all(2 * skipped.get(row.id, 0) > len(row.pairs) for row in rows):
        control.pause(campaign, because=_REASON)
