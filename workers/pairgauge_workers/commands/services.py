"""Commands that keep running: the Celery worker and the web server."""

import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pairgauge.errors import InputError
from pairgauge_workers.commands.common import (
    RUNS,
    Out,
    open_campaign,
    open_ledger,
    sigterm_as_interrupt,
)

if TYPE_CHECKING:
    from pairgauge.campaign.campaign import Campaign

LOOK_FOR_CAMPAIGNS_SECONDS = 2


def worker(
    out: Annotated[Path | None, typer.Option(help="Serve the ledger in this folder.")] = None,
    only: Annotated[
        str | None, typer.Option(help="Take only `fits`, or only the quick `steps`.")
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Processes.")] = 3,
    name: Annotated[str | None, typer.Option(help="Its name in Celery, before the @.")] = None,
) -> None:
    """Run a Celery worker, with a dispatcher, for every campaign in the ledger."""
    from pairgauge.campaign.campaign import Campaign
    from pairgauge.campaign.ledger.database import URL_VARIABLE

    if only not in (None, "fits", "steps"):
        raise InputError(f"--only is {only!r}; give `fits` or `steps`.")
    ledger = open_ledger(out or _only_run())  # Created or refused once, before any fork.
    for campaign in Campaign.all(ledger):
        with campaign.write() as connection:
            campaign.store_folder(connection)  # The worker's processes get only the URL.
    ledger.close()
    url = ledger.url
    os.environ[URL_VARIABLE] = url.render_as_string(hide_password=False)

    from pairgauge_workers.celery.app import app
    from pairgauge_workers.celery.broker import queue_name

    arguments = ["worker", f"--concurrency={concurrency}", "--without-mingle", "--without-gossip"]
    arguments.append(f"--hostname={name or f'pairgauge-{os.getpid()}'}@%h")
    app.worker_main([*arguments, f"--queues={queue_name(only, url)}"] if only else arguments)


@sigterm_as_interrupt()
def serve(
    file: Annotated[Path | None, typer.Argument(help="By default, every campaign.")] = None,
    out: Out = None,
    host: Annotated[str, typer.Option(help="The dashboard's address.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free port.")] = 0,
) -> None:
    """Serve the dashboard, and the rating page of a launched campaign, until Ctrl-C."""
    from sqlalchemy.exc import OperationalError

    from pairgauge.campaign.campaign import Campaign
    from pairgauge_tasks.serving import Server
    from pairgauge_workers.dashboard.access import TOKEN_VARIABLE, dashboard_token
    from pairgauge_workers.dashboard.app import dashboard
    from pairgauge_workers.logs import configure_logs
    from pairgauge_workers.monitor import Follower, LedgerGoneError

    configure_logs()
    named = open_campaign(file, out) if file else None
    ledger = named.ledger if named else open_ledger(out or _only_run())
    token = dashboard_token()
    current = Follower(ledger)
    files = {named.config.name: file} if named and file else {}
    server = Server(dashboard(ledger, token, files), host, port)
    with server, ExitStack() as stack, suppress(KeyboardInterrupt):
        shown = f"${TOKEN_VARIABLE}" if TOKEN_VARIABLE in os.environ else token
        typer.echo(f"Dashboard: {server.url}/?token={shown}")
        typer.echo("A campaign's page there leads to its report, its result files and its raters.")
        hosted: dict[str, ExitStack] = {}
        complaints: set[str] = set()
        while True:
            with suppress(OperationalError, LedgerGoneError):  # It may be on its way back.
                # By name, since a real campaign may take over from a simulated one.
                found = [Campaign.find(current(), named.config.name)] if named else None
                campaigns = list(filter(None, found or Campaign.all(current())))
                for gone in hosted.keys() - {campaign.key for campaign in campaigns}:
                    hosted.pop(gone).close()
                for campaign in campaigns:
                    if campaign.key in hosted or campaign.peek().state == "new":
                        continue
                    try:
                        hosted[campaign.key] = stack.enter_context(_host(campaign))
                    except InputError as error:
                        if named:
                            raise
                        # One campaign's busy port must not take the others' pages down.
                        _complain_once(campaign, error, complaints)
            time.sleep(LOOK_FOR_CAMPAIGNS_SECONDS)


def _host(campaign: "Campaign") -> ExitStack:
    """Serves any rating page until the stack is closed."""
    from pairgauge_tasks.hosting import host_page

    serving = ExitStack()
    if page := host_page(campaign):
        serving.enter_context(page)
        typer.echo(f"The rating page of {campaign.config.name} is on {page.url}")
    return serving


def _complain_once(campaign: "Campaign", error: InputError, complaints: set[str]) -> None:
    complaint = f"The rating page of {campaign.config.name} is not served yet. {error}"
    if complaint not in complaints:
        complaints.add(complaint)
        typer.echo(complaint, err=True)


def _only_run() -> Path | None:
    """The folder under runs/ that has a ledger, if there is just one."""
    from pairgauge.campaign.ledger.database import FILE_NAME

    ledgers = list(RUNS.glob(f"*/{FILE_NAME}"))
    return ledgers[0].parent if len(ledgers) == 1 else None
