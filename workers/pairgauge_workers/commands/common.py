"""The arguments that most commands share, and finding the campaign that they name."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pairgauge.errors import InputError
from pairgauge.money import to_decimal

if TYPE_CHECKING:
    from pairgauge.campaign.campaign import Campaign
    from pairgauge.campaign.context import Context
    from pairgauge.campaign.ledger.database import Ledger
    from pairgauge.campaign.platform import Terms

RUNS = Path("runs")
File = Annotated[Path, typer.Argument(help="The campaign file.", metavar="FILE")]
Out = Annotated[
    Path | None,
    typer.Option(
        help="The folder of the ledger and results.", metavar="DIR", show_default="runs/NAME"
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Spend real money without asking.")]


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """Have SIGTERM, with which a service manager stops a process, unwind it as Ctrl-C does."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # No other may set a handler.
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield


def confirm_spending(terms: "Terms", cents: int, yes: bool) -> None:
    if terms.real_money and not yes:
        typer.echo(
            f"Spend up to {terms.currency}{to_decimal(cents)} of real money? [y/N] ", nl=False
        )
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("Not confirmed, so nothing was spent. Answer y, or pass --yes.")


def open_ledger(out: Path | None, name: str | None = None) -> "Ledger":
    """The ledger of the campaign `name`, or of all, which then keep their files in `out`.

    A ledger that the environment names may hold campaigns with many folders. There `out` applies
    only to the one that is named, and defaults to its stored folder.
    """
    from pairgauge.campaign.campaign import LedgerWithFolder
    from pairgauge.campaign.ledger.database import URL_VARIABLE, Ledger, ledger_url

    folder = out or (RUNS / name if name else None)
    url = ledger_url(folder)
    if folder and not os.environ.get(URL_VARIABLE):
        return LedgerWithFolder(url, folder)
    return LedgerWithFolder(url, out, name) if out and name else Ledger(url)


def find_campaign(name: str, out: Path | None) -> "Campaign | None":
    """Creates no ledger where there is none."""
    from pairgauge.campaign.campaign import Campaign
    from pairgauge.campaign.ledger.database import ledger_url, sqlite_file

    file = sqlite_file(ledger_url(out or RUNS / name))
    if file and not file.exists():
        return None
    if campaign := Campaign.find(open_ledger(out, name), name):
        campaign.check_folder()
    return campaign


def open_campaign(file: Path, out: Path | None) -> "Campaign":
    """The campaign as the ledger has it. `file` gives only its name, or else is that name."""
    from pairgauge.campaign.setup.config_file import read_config, read_name

    try:
        name = read_name(file) if file.is_file() else file.name
    except InputError as error:
        remedy = "For a campaign that has started, you can give its name in place of the file."
        raise InputError(f"{error} {remedy}") from None
    if campaign := find_campaign(name, out):
        return campaign
    from pairgauge_tasks.platforms import platform_type

    read_config(file, platform_type)  # A mistake in it may be why it never started.
    raise InputError(
        f"No campaign named {name!r} has started in {out or RUNS / name}. Start it with "
        "`pairgauge run` or `pairgauge launch`, or give the --out folder that it was started with."
    )


def open_context(file: Path, out: Path | None) -> "Context":
    """The campaign with its platform and its study."""
    from pairgauge.campaign.context import Context
    from pairgauge_tasks.platforms import platform_type

    return Context(open_campaign(file, out), platform_type)
