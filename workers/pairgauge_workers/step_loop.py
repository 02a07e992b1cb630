"""Running a campaign's steps in this process, with no broker."""

import time
from collections.abc import Callable, Iterator, Sequence

import typer
from sqlalchemy.exc import OperationalError
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_fixed

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import CampaignState, steps
from pairgauge.campaign.records import queue
from pairgauge.campaign.steps.executor import Executor
from pairgauge.campaign.views.status import current_summary
from pairgauge.results.summary import Summary
from pairgauge_tasks.platforms import platform_type

IDLE_SECONDS = 0.05
REFRESH_SECONDS = 0.5
CATCH_UP_SECONDS = 10


class StepLoop:
    """Runs one campaign's steps as they fall due, and waits out an outage of the ledger."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self._executor = Executor(campaign.ledger, platform_type)
        self._patiently = Retrying(
            retry=retry_if_exception(self._is_passing),
            wait=wait_fixed(0.5),
            before_sleep=_report_outage,
        )

    def run_until(
        self, ends: Callable[[Summary], bool], show: Callable[[Summary], None] = lambda _: None
    ) -> Summary:
        """Gives the first summary that `ends` accepts."""
        shown_at = -REFRESH_SECONDS
        while True:
            ran = self._patiently(_run_each_kind, self._executor, self.campaign)
            if "plan" in ran or time.monotonic() - shown_at >= REFRESH_SECONDS:
                summary, shown_at = self._patiently(self._look), time.monotonic()
                show(summary)
                if self._patiently(ends, summary):
                    return summary
            if not ran:
                time.sleep(IDLE_SECONDS)

    def _look(self) -> Summary:
        return current_summary(self._executor.context(self.campaign.id).campaign)

    def _is_passing(self, error: BaseException) -> bool:
        """A server comes back and a lock is released. A file that cannot be written stays so."""
        return isinstance(error, OperationalError) and (
            self.campaign.ledger.file is None or "database is locked" in str(error.orig)
        )


def _report_outage(retry: RetryCallState) -> None:
    if retry.attempt_number == 1 and retry.outcome:
        reason = str(retry.outcome.exception()).partition("\n")[0]
        typer.echo(f"! The ledger is unavailable, so the campaign waits for it: {reason}")


def _run_each_kind(executor: Executor, campaign: Campaign) -> list[queue.Kind]:
    """One turn for each, so that endless polling never holds up pay. Gives the kinds that ran."""

    def due(*kinds: queue.Kind) -> list[queue.Batch]:
        with campaign.ledger.read() as connection:
            mine = steps.c.campaign_id == campaign.id
            return queue.due(connection, mine, steps.c.kind.in_(kinds))

    def beside_the_rest(posts: Sequence[queue.Batch]) -> Iterator[queue.Batch]:
        """The first tasks of a large round are collected and paid while the others go out."""
        yield posts[0]
        for batch in posts[1:]:
            # In this order, answers are read while the platform is busy creating tasks.
            yield from due("collect")[:1]
            yield batch
            yield from due("pay")[:1]

    ran: list[queue.Kind] = []
    while batches := due(*queue.KINDS[queue.KINDS.index(ran[-1]) + 1 if ran else 0 :]):
        ran.append(batches[0].kind)
        turn = [batch for batch in batches if batch.kind == ran[-1]]
        executor.run_all(beside_the_rest(turn) if ran[-1] == "post" else turn)
    return ran


def run_due_steps(campaign: Campaign) -> None:
    """Run what is due, and wait briefly for retries and other processes. Plans nothing new."""
    executor = Executor(campaign.ledger, platform_type)
    began = time.time()
    deadline = time.monotonic() + CATCH_UP_SECONDS
    mine = steps.c.campaign_id == campaign.id
    while True:
        running = campaign.peek().state == CampaignState.RUNNING
        # A task is polled once; polling it again is the runner's work.
        wanted = (steps.c.kind != "collect") | (steps.c.due_at <= began) | steps.c.woken
        # Past the deadline nothing is retried, or calls that time out would always be due again.
        late, failed = time.monotonic() > deadline, steps.c.error.is_not(None)
        wanted = wanted & ~failed if late else wanted | failed
        with campaign.ledger.read() as connection:
            batches = queue.due(connection, mine, wanted, steps.c.kind.not_in(["plan"] * running))
        if batches:
            executor.run(batches[0])
            continue
        backlog = current_summary(campaign)["queue"]
        if late or not backlog["running"] + backlog["failing"]:
            return
        time.sleep(IDLE_SECONDS)
