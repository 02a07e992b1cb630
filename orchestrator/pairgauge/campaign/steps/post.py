"""The post step: offer planned tasks on the platform."""

from sqlalchemy import bindparam

from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.tables import CampaignState, TaskState
from pairgauge.campaign.records import queue, tasks
from pairgauge.campaign.steps import intent

_OPEN = (
    tables.tasks.update()
    .where(tables.tasks.c.id == bindparam("task"))
    .values(state=TaskState.OPEN, unsure_since=None)
)


def post(context: Context, lease: queue.Lease) -> None:
    campaign = context.campaign
    with lease.write() as connection:
        rows = [r for r in tasks.load(connection, lease.subjects) if r.state == TaskState.PLANNED]
        if (now := campaign.row(connection)).state != CampaignState.RUNNING:
            # A task that may already be on offer has to be found before it can be withdrawn.
            tasks.end(connection, campaign, [row.id for row in rows if row.unsure_since is None])
            rows = [row for row in rows if row.unsure_since is not None]
        elif now.books_check:  # It was resumed or restarted a moment ago, so the books come first.
            lease.settle(connection, dict.fromkeys(lease.subjects, 0))
            return
        intent.declare(connection, tables.tasks, rows)

    planned = {row.id: tasks.as_task(campaign, row) for row in rows}
    posted, failures = context.call_each(context.platform.post, planned)

    with lease.write() as connection:
        if opened := [
            {"task": task_id, "external_id": result.external_id, "pairs": result.pairs}
            for task_id, result in posted.items()
        ]:
            connection.execute(_OPEN, opened)
        queue.wake(connection, campaign, "collect", list(posted))
        intent.retract(connection, tables.tasks, rows, failures)
        lease.settle(connection, failures)
