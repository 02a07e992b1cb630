"""The ledger's summary for a campaign's owner: with its files, its workers and exact remedies."""

import os
import re
import shlex
import time
from pathlib import Path

from sqlalchemy import func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import URL_VARIABLE, Ledger
from pairgauge.campaign.ledger.tables import CampaignState, TaskState, steps, tasks
from pairgauge.campaign.views.attention import UNATTENDED
from pairgauge.campaign.views.status import current_summary
from pairgauge.errors import PairgaugeError
from pairgauge.results.summary import ResultFiles, Summary, stored_summary
from pairgauge_tasks.platforms import platform_type

# A worker's heartbeat finds a restarted Redis well within this time.
RECONNECT_SECONDS = 15
_COMMAND = re.compile(r"`pairgauge (\w+)(.*?)`")
_IN_RESULTS = (
    *("name", "state", "answers", "excluded", "spent", "items"),
    *("estimator", "population", "features", "seed"),
)


class LedgerGoneError(PairgaugeError):
    """The ledger's file has been deleted or moved."""


class Follower:
    """Keeps a long-lived process on whichever SQLite file now has the ledger's name.

    Open connections would otherwise go on reading a file that has been deleted.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._inode = self._current_inode()

    def __call__(self) -> Ledger:
        if (inode := self._current_inode()) != self._inode:
            self._ledger.close()
            self._inode = inode
        return self._ledger

    def _current_inode(self) -> int | None:
        try:
            return self._ledger.file.stat().st_ino if self._ledger.file else None
        except FileNotFoundError:
            raise LedgerGoneError(f"{self._ledger.file} has been deleted or moved.") from None


def observe(campaign: Campaign, file: Path | None = None) -> Summary:
    """The summary for `status` and the dashboard. `file` completes the commands in its advice."""
    summary = current_summary(campaign)
    notes = [note for note in summary["attention"] if note != UNATTENDED]
    is_stalled = UNATTENDED in summary["attention"]
    if campaign.peek().runner == "celery" and summary["state"] != "finished":
        from pairgauge_workers.celery.broker import live_workers

        summary["workers"] = live_workers(campaign.ledger.url)
        advice = _celery_advice(summary["workers"], is_stalled)
    else:
        advice = f"{UNATTENDED} Start `pairgauge run`." if is_stalled else None
    summary["attention"] = [
        _COMMAND.sub(lambda found: f"`{command_line(campaign, found[1], file)}{found[2]}`", note)
        for note in (still_on_offer(campaign), advice, *notes)
        if note
    ]
    summary["results"] = result_files(campaign, summary, file)
    return summary


def command_line(campaign: Campaign, command: str, file: Path | None) -> str:
    """A command for this campaign, to be run where this process runs."""
    words = ["pairgauge", command, *([] if command == "worker" else [str(file or "FILE")])]
    if not os.environ.get(URL_VARIABLE):  # Otherwise the ledger knows the folder.
        words += ["--out", str(campaign.base_folder)]
    return shlex.join(words)


def result_files(campaign: Campaign, summary: Summary, file: Path | None) -> ResultFiles:
    report, stored = campaign.folder / "report.html", stored_summary(campaign.folder)
    # An older file is that of a campaign which has been deleted from the ledger.
    is_written = report.is_file() and report.stat().st_mtime >= campaign.peek().created_at - 1
    return {
        "folder": str(campaign.folder),
        "report": str(report) if is_written else None,
        "is_current": is_written and all(stored.get(k) == summary.get(k) for k in _IN_RESULTS),
        "command": command_line(campaign, "export", file),
    }


def _celery_advice(workers: list[str] | None, is_stalled: bool) -> str | None:
    from pairgauge_workers.celery import address, broker

    place = address.read_address().place
    if workers is None:
        return (
            f"Redis cannot be reached at {place}, so no step runs. Start it there, or correct "
            f"{address.URL_VARIABLE}; workers then go on by themselves. These figures are from "
            "the ledger."
        )
    if not workers and (up := broker.seconds_up()) is not None and up < RECONNECT_SECONDS:
        return (
            f"Redis at {place} has only just started, and no worker has reported to it yet. One "
            "that is running will within seconds. If none is, start `pairgauge worker`."
        )
    if not workers:
        return f"No Celery worker is alive on the Redis at {place}. Start `pairgauge worker`."
    if is_stalled:
        return (
            "Steps are waiting, although a worker is alive. It may be busy, be catching up after "
            "an outage, or have been started with --only for the other kind of step."
        )
    return None


def still_on_offer(campaign: Campaign) -> str | None:
    """A warning, if a pause or a stop has not yet reached all of the tasks on the platform."""
    cut_short = steps.c.lease.is_not(None) & (steps.c.leased_until < time.time())
    pending = select(steps.c.subject).where(
        steps.c.campaign_id == campaign.id,
        steps.c.kind == "collect",
        steps.c.woken | steps.c.error.is_not(None) | cut_short,
    )
    query = select(func.count()).where(
        tasks.c.campaign_id == campaign.id,
        ((tasks.c.state == TaskState.OPEN) & tasks.c.id.in_(pending))
        | ((tasks.c.state == TaskState.PLANNED) & tasks.c.unsure_since.is_not(None)),
    )
    with campaign.ledger.read() as connection:
        halted = campaign.row(connection).state in (CampaignState.PAUSED, CampaignState.STOPPING)
        count = connection.scalar(query) if halted else 0
    # A task that is made on demand is created when a rater starts it, and is never on offer.
    if not count or platform_type(campaign.config.platform.kind).on_demand:
        return None
    return f"Tasks that may still be on offer, because they are not withdrawn yet: {count:,}."
