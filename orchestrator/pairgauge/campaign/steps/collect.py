"""The collect step: bring in the work on open tasks, and end those that can get no more."""

import time

from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.tables import CampaignState, TaskState
from pairgauge.campaign.platform import Progress, Task
from pairgauge.campaign.records import intake, queue, skipping, tasks


def collect(context: Context, lease: queue.Lease) -> None:
    campaign, platform = context.campaign, context.platform
    with campaign.ledger.read() as connection:
        running = campaign.row(connection).state == CampaignState.RUNNING
        rows = {
            r.id: r for r in tasks.load(connection, lease.subjects) if r.state == TaskState.OPEN
        }

    def look(task: Task) -> Progress:
        if not running:
            platform.close(task)
        return platform.collect(task)

    open_tasks = {task_id: tasks.as_task(campaign, row) for task_id, row in rows.items()}
    progress, failures = context.call_each(look, open_tasks)

    # The raw work and the debt for it are committed before anything tries to read it.
    work = {task_id: seen.submissions for task_id, seen in progress.items() if seen.submissions}
    began = time.time()
    if work:
        with lease.write() as connection:
            intake.store(connection, campaign, context.platform.terms, work)

    with lease.write() as connection:
        intake.parse(connection, campaign, platform.parse, list(rows))
        for task, seen in progress.items():
            if seen.at_work != rows[task].at_work:
                this = tables.tasks.update().where(tables.tasks.c.id == task)
                connection.execute(this.values(at_work=seen.at_work))
        tasks.end(connection, campaign, [task for task, seen in progress.items() if seen.finished])
        # New tasks are polled often, and old ones rarely.
        ages = {t: time.time() - rows[t].created_at for t in progress if not progress[t].finished}
        shortest, longest = platform.shortest_poll, platform.poll_seconds
        waits = {task: max(shortest, min(age / 4, longest)) for task, age in ages.items()}
        lease.settle(connection, {**waits, **failures})
    if work:
        skipping.pause_if_mostly_skipped(campaign, since=began)
