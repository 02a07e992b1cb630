"""`pairgauge run`: the folder's lock, the rating page, and when to return."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import typer
from filelock import FileLock, Timeout
from sqlalchemy.exc import SQLAlchemyError

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import CampaignState, steps
from pairgauge.campaign.records import queue, rounds
from pairgauge.campaign.views.status import current_summary
from pairgauge.errors import InputError, PairgaugeError
from pairgauge.results.summary import Summary
from pairgauge_tasks.hosting import PageServer, host_page, linger_seconds
from pairgauge_workers.display import Watch
from pairgauge_workers.facts import against_truth, duration
from pairgauge_workers.logs import configure_logs, log_in_folder
from pairgauge_workers.step_loop import StepLoop, run_due_steps


def run_to_end(campaign: Campaign) -> None:
    """Run the steps, and serve any rating page until a while after the campaign has finished."""
    with ExitStack() as stack:
        _take_over(stack, campaign)
        log_in_folder(campaign.folder)
        loop, at_start = StepLoop(campaign), current_summary(campaign)
        if page := _host(campaign, at_start):
            stack.enter_context(page)
        ends = _ending(campaign, at_start, serving=page is not None)
        passed = _seconds_since_end(campaign) if _is_finished(at_start) else 0
        try:
            while _is_finished(summary := _watch(loop, ends)):
                _announce(campaign.folder)
                if not (page and _reopens_within(_linger_seconds(campaign) - passed, loop)):
                    return
                passed = 0
        except KeyboardInterrupt:
            if campaign.peek().state == CampaignState.FINISHED:
                return
            raise
    if summary["state"] != CampaignState.PAUSED:
        raise PairgaugeError(
            f"The campaign cannot go on. {' '.join(summary['attention'])} "
            "Nothing is lost: remove the cause, and run the same command again."
        )


def catch_up(campaign: Campaign) -> None:
    """`run_due_steps` for a command, which logs to the campaign's folder if it is on this disk."""
    log_in_folder(campaign.folder) if campaign.folder.is_dir() else configure_logs()
    run_due_steps(campaign)


@contextmanager
def run_lock(folder: Path) -> Iterator[None]:
    """Held by the one `pairgauge run` of a folder. The file stays empty."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".run.lock").acquire(timeout=0)
    except Timeout:
        raise PairgaugeError(
            f"Another `pairgauge run` is at work in {folder}. "
            "`pairgauge status --watch` follows it."
        ) from None
    with held:
        yield


def _announce(folder: Path) -> None:
    with suppress(OSError, ValueError):  # A finished campaign's files may have been removed.
        if real := json.loads((folder / "summary.json").read_bytes()).get("real"):
            typer.echo(against_truth(real))
    typer.echo(f"The results are in {folder}")
    if (report := folder / "report.html").exists():
        typer.echo(f"Open {report}")


def _take_over(stack: ExitStack, campaign: Campaign) -> None:
    stack.enter_context(run_lock(campaign.folder))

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


def _host(campaign: Campaign, summary: Summary) -> PageServer | None:
    if _is_finished(summary):
        if _seconds_since_end(campaign) < _linger_seconds(campaign):
            with suppress(InputError):  # `pairgauge serve` may have the port.
                return host_page(campaign)
        return None
    if page := host_page(campaign):
        link = summary["join_url"]  # Invitations and Prolific have no link for everybody.
        typer.echo(f"Raters join at {link}" if link else f"The rating page is on {page.url}")
    return page


def _ending(campaign: Campaign, at_start: Summary, serving: bool) -> Callable[[Summary], bool]:
    """The test of whether a run has no more to do."""

    def ends(summary: Summary) -> bool:
        if _is_finished(summary):
            return True
        paused, tasks = summary["state"] == CampaignState.PAUSED, summary["tasks"]
        if serving and (paused or tasks["open"] or tasks["in_progress"]):
            return False  # People may be on the page, or be sent to it.
        # A pause is waited out, unless it was there before this run began.
        still_paused = paused and at_start["state"] == CampaignState.PAUSED
        return (still_paused or summary["queue"]["parked"] > 0) and _is_idle(campaign)

    return ends


def _watch(loop: StepLoop, ends: Callable[[Summary], bool]) -> Summary:
    with Watch() as screen:
        return loop.run_until(ends, screen.show)


def _reopens_within(seconds: float, loop: StepLoop) -> bool:
    """Keep the page up for latecomers, and for raters who reload it or never got our reply."""
    if seconds <= 0:
        return False
    typer.echo(
        f"The rating page stays up for {duration(seconds)} more (platform.linger_minutes). "
        "Ctrl-C closes it now."
    )
    deadline = time.monotonic() + seconds
    last = loop.run_until(lambda now: not _is_finished(now) or time.monotonic() > deadline)
    return not _is_finished(last)


def _is_finished(summary: Summary) -> bool:
    return summary["state"] == CampaignState.FINISHED


def _linger_seconds(campaign: Campaign) -> float:
    return linger_seconds(campaign.refreshed(), attended=sys.stdout.isatty())


def _seconds_since_end(campaign: Campaign) -> float:
    with campaign.ledger.read() as connection:
        last = rounds.latest(connection, campaign)  # Recorded just before the results are written.
    return max(0.0, time.time() - last.at) if last else 0.0


def _is_idle(campaign: Campaign) -> bool:
    """Whether every step that is left is parked."""
    live = steps.select().where(steps.c.campaign_id == campaign.id, ~steps.c.parked)
    with campaign.ledger.read() as connection:
        return connection.execute(live.limit(1)).first() is None
