"""Running a campaign's steps in this process, with no broker."""

import time
from contextlib import ExitStack, suppress

import typer
from filelock import FileLock, Timeout
from sqlalchemy.exc import OperationalError, SQLAlchemyError
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from pairgauge.campaign import queue
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import CampaignState, steps
from pairgauge.campaign.status import Summary, current_summary
from pairgauge.campaign.steps.executor import Executor
from pairgauge.errors import PairgaugeError
from pairgauge_tasks.page.hosting import host_page
from pairgauge_tasks.platforms import platform_type
from pairgauge_workers.display import Watch
from pairgauge_workers.logs import configure_logs

LOG_NAME = "pairgauge.log"
IDLE_SECONDS = 0.05
REFRESH_SECONDS = 0.5
DATABASE_RESTART_SECONDS = 120
CATCH_UP_SECONDS = 10


def run_to_end(campaign: Campaign) -> None:
    with ExitStack() as stack:
        _take_over(stack, campaign)
        configure_logs(campaign.folder / LOG_NAME)
        summary = current_summary(campaign)
        if summary["state"] != CampaignState.FINISHED and (page := host_page(campaign)):
            stack.enter_context(page)
            link = summary["join_url"]  # Invitations and Prolific have no link for everybody.
            typer.echo(f"Raters join at {link}" if link else f"The rating page is on {page.url}")
        # A pause is waited out, unless it was there before this run began.
        summary = _loop(campaign, stack.enter_context(Watch()), summary["state"] == "paused")
    if summary["state"] == CampaignState.FINISHED:
        typer.echo(f"The results are in {campaign.folder}")
    elif summary["state"] != CampaignState.PAUSED:
        raise PairgaugeError(
            f"The campaign cannot go on. {' '.join(summary['attention'])} "
            "Nothing is lost: remove the cause, and run the same command again."
        )


def catch_up(campaign: Campaign) -> None:
    """Run what is due, and wait briefly for retries and other processes. Plans nothing new."""
    configure_logs(campaign.folder / LOG_NAME if campaign.folder.is_dir() else None)
    executor = Executor(campaign.ledger, platform_type)
    began = time.time()
    deadline = time.monotonic() + CATCH_UP_SECONDS
    mine = steps.c.campaign_id == campaign.id
    while True:
        running = campaign.peek().state == CampaignState.RUNNING
        # A task is polled once; polling it again is the runner's work.
        wanted = (steps.c.kind != "collect") | (steps.c.due_at <= began) | steps.c.woken
        wanted = (wanted | steps.c.error.is_not(None)) & steps.c.kind.not_in(["plan"] * running)
        with campaign.ledger.read() as connection:
            batches = queue.due(connection, mine, wanted)
        if batches:
            executor.run(batches[0])
            continue
        backlog = current_summary(campaign)["queue"]
        if not backlog["running"] + backlog["failing"] or time.monotonic() > deadline:
            return
        time.sleep(IDLE_SECONDS)


def _take_over(stack: ExitStack, campaign: Campaign) -> None:
    campaign.folder.mkdir(parents=True, exist_ok=True)
    try:
        stack.enter_context(FileLock(campaign.folder / ".run.lock", timeout=0))
    except Timeout:
        raise PairgaugeError(
            f"Another `pairgauge run` is at work in {campaign.folder}. "
            "`pairgauge status --watch` follows it."
        ) from None

    def free_the_steps() -> None:
        with campaign.write() as connection:
            queue.break_leases(connection, campaign)
            queue.retry(connection, campaign)

    def on_interrupt(kind: type[BaseException] | None, *_: object) -> None:
        if kind is KeyboardInterrupt:
            with suppress(SQLAlchemyError):
                free_the_steps()

    free_the_steps()
    stack.push(on_interrupt)


def _loop(campaign: Campaign, screen: Watch, end_on_pause: bool) -> Summary:
    executor = Executor(campaign.ledger, platform_type)
    # A database server may be restarting. A file that cannot be written will stay so.
    patiently = Retrying(
        retry=retry_if_exception_type(OperationalError),
        stop=stop_after_delay(0 if campaign.ledger.file else DATABASE_RESTART_SECONDS),
        wait=wait_fixed(0.5),
        reraise=True,
    )

    def look() -> Summary:
        return current_summary(executor.context(campaign.id).campaign)

    shown_at = -REFRESH_SECONDS
    while True:
        ran = patiently(_run_each_kind, executor, campaign)
        if "plan" in ran or time.monotonic() - shown_at >= REFRESH_SECONDS:
            summary, shown_at = patiently(look), time.monotonic()
            screen.show(summary)
            paused = end_on_pause and summary["state"] == CampaignState.PAUSED
            if summary["state"] == CampaignState.FINISHED or (
                (paused or summary["queue"]["parked"]) and patiently(_is_idle, campaign)
            ):
                return summary
        if not ran:
            time.sleep(IDLE_SECONDS)


def _run_each_kind(executor: Executor, campaign: Campaign) -> list[queue.Kind]:
    """One turn for each, so that endless polling never holds up pay. Gives the kinds that ran."""
    ran: list[queue.Kind] = []
    while True:
        later = queue.KINDS[queue.KINDS.index(ran[-1]) + 1 :] if ran else queue.KINDS
        with campaign.ledger.read() as connection:
            due = queue.due(connection, steps.c.campaign_id == campaign.id, steps.c.kind.in_(later))
        if not due:
            return ran
        ran.append(due[0].kind)
        for batch in due:
            if batch.kind == ran[-1]:
                executor.run(batch)


def _is_idle(campaign: Campaign) -> bool:
    """Whether every step that is left is parked."""
    live = steps.select().where(steps.c.campaign_id == campaign.id, ~steps.c.parked)
    with campaign.ledger.read() as connection:
        return connection.execute(live.limit(1)).first() is None
