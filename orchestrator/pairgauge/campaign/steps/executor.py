"""Running a batch of steps. The embedded loop and the Celery task both come here."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import AbstractContextManager, suppress
from itertools import chain, islice

import structlog
from sqlalchemy.exc import SQLAlchemyError

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.context import Context
from pairgauge.campaign.ledger.database import Ledger
from pairgauge.campaign.platform import PlatformType, WaitError
from pairgauge.campaign.records import queue
from pairgauge.campaign.records.queue import Batch, Kind, Lease, LeaseLostError
from pairgauge.campaign.steps.bar import after_bars, bar
from pairgauge.campaign.steps.collect import collect
from pairgauge.campaign.steps.pay import pay
from pairgauge.campaign.steps.plan import plan
from pairgauge.campaign.steps.post import post
from pairgauge.campaign.steps.verify import after_reconciling
from pairgauge.campaign.threads import thread_pool
from pairgauge.progress import every

STEPS: dict[Kind, Callable[[Context, Lease], None]] = {
    "plan": after_reconciling(plan),
    "post": after_bars(after_reconciling(post)),
    "collect": collect,
    "pay": pay,
    "bar": bar,
}
log = structlog.get_logger()


class Executor:
    """Runs batches of steps for any campaign in a ledger, keeping a `Context` for each."""

    def __init__(self, ledger: Ledger, platform_type: PlatformType) -> None:
        self.ledger = ledger
        self._platform_type = platform_type
        self._contexts: dict[int, Context] = {}

    def context(self, campaign_id: int) -> Context:
        known = self._contexts.get(campaign_id)
        campaign = known.campaign.refreshed() if known else Campaign.load(self.ledger, campaign_id)
        if known is None or campaign is not known.campaign:
            self._contexts[campaign_id] = Context(campaign, self._platform_type)
        return self._contexts[campaign_id]

    def run_all(self, batches: Iterable[Batch]) -> None:
        """Batches of one campaign, two at a time: one commits while the other's calls are out.

        Each is drawn only when there is room for it.
        """
        batches = iter(batches)
        first = list(islice(batches, 2))
        context = self.context(first[0].campaign_id)
        if len(first) == 1 or context.platform.concurrency == 1:
            for batch in chain(first, batches):
                self.run(batch)
            return
        with thread_pool(2) as pool:
            try:
                running = {pool.submit(self.run, batch) for batch in first}
                while running:
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    for future in done:
                        future.result()
                    running |= {pool.submit(self.run, each) for each in islice(batches, len(done))}
            except KeyboardInterrupt:
                # The calls that are out are still recorded, and no other is made.
                (halted := self._contexts[context.campaign.id].halted).set()
                pool.shutdown(cancel_futures=True)
                halted.clear()
                raise

    def run(self, batch: Batch) -> None:
        """Safe to call with a batch that is stale, or that someone else is running."""
        lease = Lease.claim(self.context(batch.campaign_id).campaign, batch)
        if not lease.subjects:
            return
        # Read after the claim: a later change to the campaign then wakes the step again.
        context = self.context(batch.campaign_id)
        facts = {"campaign": context.campaign.config.name, "step": batch.kind}
        try:
            with _kept_alive(lease):
                # Backed off but not parked: the crashes may have had another cause.
                if min(lease.attempts.values()) > queue.MAX_ATTEMPTS:
                    raise WaitError("The process dies each time it runs this step. Out of memory?")
                STEPS[batch.kind](context, lease)
            log.info("steps ran", count=len(lease.subjects), **facts)
        except LeaseLostError:
            log.warning("lease lost", **facts)
        except Exception as error:
            context.log_failure(error, step=batch.kind)
            with suppress(LeaseLostError), lease.write() as connection:
                lease.settle(connection, dict.fromkeys(lease.subjects, error))


def _kept_alive(lease: Lease) -> AbstractContextManager[None]:
    """Leases are short, so that a dead process is noticed soon; a live one renews its own."""

    def renew() -> None:
        with suppress(SQLAlchemyError):
            lease.renew()

    return every(queue.LEASE_SECONDS / 4, renew)
