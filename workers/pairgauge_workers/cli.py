"""The `pairgauge` command. Exit status: 0 done, 2 bad input, 1 anything else."""

import atexit
import gc
import sys
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from pairgauge.errors import InputError, PairgaugeError
from pairgauge_workers.commands import (
    analysis,
    erase,
    estimate,
    features,
    init,
    inspecting,
    preview,
    raters,
    reviewing,
    sandbox,
    services,
    starting,
    steering,
)

INTERRUPTED = 130
ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Start": [
        *(init.init, init.schema, starting.check, preview.preview),
        *(starting.run, starting.launch),
    ],
    "Follow": [inspecting.status, inspecting.export, inspecting.audit, raters.raters],
    "Steer": [
        *(steering.pause, steering.resume, steering.stop, starting.update),
        *(steering.retry, steering.bonus, raters.exclude, raters.restore),
        erase.erase,
    ],
    "Use the distances": [
        estimate.estimate,
        *(analysis.neighbours, analysis.clusters, analysis.coordinates, analysis.repair),
        *(reviewing.reliability, reviewing.groups),
    ],
    "Features": [features.embed, features.predict, features.compare],
    "Services": [services.worker, services.serve, sandbox.sandbox],
}


class _Sections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, commands in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(each.__name__, each.__doc__) for each in commands])


# Plain help, because loading Rich would double the wait for it.
app = typer.Typer(
    cls=_Sections, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for command in chain(*COMMANDS.values()):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"pairgauge {version('pairgauge')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn the distance between every pair of items from people's ratings of a few pairs."""


def main() -> None:
    # Libraries and rows are made by the million and kept, so frequent collection is wasted.
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app(prog_name="pairgauge")
    except SystemExit as leaving:
        if leaving.code != INTERRUPTED:
            raise
        _fail("Interrupted. Nothing is lost: the same command resumes.", 1)
    except PairgaugeError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        mistaken_path = (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError)
        _fail(str(error), 2 if isinstance(error, (*mistaken_path, PermissionError)) else 1)
    except Exception as error:
        from sqlalchemy.exc import DatabaseError

        if not isinstance(error, DatabaseError):
            raise
        _fail(
            f"The ledger cannot be used: {str(error.orig).strip()}. What it holds is safe. Check "
            "the disk or the database server, and run the same command again.",
            1,
        )


def _fail(message: str, status: int) -> None:
    typer.echo(f"Error: {message}", err=True)
    sys.exit(status)
