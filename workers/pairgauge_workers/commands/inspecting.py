"""Commands that show a started campaign: status, export and audit."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from pairgauge.errors import InputError, PairgaugeError
from pairgauge.money import to_decimal
from pairgauge_workers.commands.common import File, Out, open_campaign, open_context

if TYPE_CHECKING:
    from pairgauge.campaign.views.audit import Audit

WATCH_SECONDS = 1


def status(
    file: File,
    out: Out = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep showing it until the end.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
) -> None:
    """Show progress, money and the queue."""
    from pairgauge.campaign.campaign import Campaign
    from pairgauge_workers.display import Watch, print_summary
    from pairgauge_workers.monitor import Follower, observe

    campaign = open_campaign(file, out)
    if not watch:
        summary = observe(campaign, file)
        typer.echo(json.dumps(summary, indent=2)) if as_json else print_summary(summary)
        return
    ledger = Follower(campaign.ledger)
    with Watch() as screen:
        while True:
            summary = observe(Campaign.load(ledger(), campaign.id), file)
            typer.echo(json.dumps(summary)) if as_json else screen.show(summary)
            if summary["state"] == "finished":
                return
            time.sleep(WATCH_SECONDS)


def export(
    file: File,
    out: Out = None,
    to: Annotated[
        str | None, typer.Option(help="Write to this folder or s3://bucket/prefix instead.")
    ] = None,
    formats: Annotated[
        list[str] | None, typer.Option("--format", help="Add parquet, npy or full. Repeatable.")
    ] = None,
    share: Annotated[
        bool, typer.Option("--share", help="Write a folder that is safe to publish, at --to.")
    ] = False,
    free_text: Annotated[
        bool, typer.Option("--free-text", help="With --share, add what raters typed.")
    ] = False,
) -> None:
    """Write the result files from the answers so far."""
    from pairgauge.campaign.views.export import export as write_results
    from pairgauge.campaign.views.share import share as write_share

    if str(out).startswith("s3:/"):  # A path keeps only one of the slashes.
        out, to = None, str(out).replace("s3:/", "s3://", 1)
    if share and (to is None or formats):
        raise InputError("--share needs --to, with a new folder, and takes no --format.")
    if free_text and not share:
        raise InputError("--free-text goes with --share. Other exports always have it.")
    context = open_context(file, out)

    def write(folder: Path) -> None:
        if share:
            write_share(context.campaign, folder, free_text)
        else:
            write_results(context, folder, formats or ["csv"])

    destination = to or str(context.campaign.folder)
    if destination.startswith("s3://"):
        from pairgauge_workers.s3 import upload_folder

        with TemporaryDirectory() as folder:
            write(Path(folder))
            upload_folder(Path(folder), destination)
    else:
        write(Path(destination))
    typer.echo(f"The results are in {destination}")
    if share:
        typer.echo(
            "Read it before you publish it: rare answers to a survey can point to a person"
            + (", and so can raters' free text." if free_text else ".")
        )


def audit(
    file: File,
    out: Out = None,
    fix: Annotated[bool, typer.Option("--fix", help="Repair what is safe to repair.")] = False,
) -> None:
    """Compare the ledger with the platform: orphaned tasks, uncollected work, pay and money."""
    from pairgauge.campaign.views import audit as books
    from pairgauge.progress import showing

    context = open_context(file, out)
    compare = showing("Reading the platform's books")(books.audit)
    found = compare(context)
    _print_findings(found)
    if fix and found.findings:
        from pairgauge_workers.embedded import catch_up

        with showing("Repairing"):
            books.repair(context, found)
        catch_up(context.campaign)
        typer.echo("After the repair:")
        _print_findings(found := compare(context))
    for worker, cents in found.to_hand_over.items():
        typer.echo(f"owed, for you to hand over: {to_decimal(cents)} to {worker!r}")
    if found.findings:
        advice = "These need a person." if fix else "`--fix` repairs what it safely can."
        raise PairgaugeError(f"The books are not in order. {advice}")


def _print_findings(found: "Audit") -> None:
    for finding in found.findings:
        typer.echo(f"{finding.kind}: {finding.detail}")
    typer.echo(
        f"Checked {found.tasks:,} tasks and {found.submissions:,} submissions. "
        f"Differences: {len(found.findings) or 'none'}."
    )
