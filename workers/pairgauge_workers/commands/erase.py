"""The `erase` command: removing people from a campaign for good."""

import mmap
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pairgauge.errors import InputError
from pairgauge.money import to_decimal
from pairgauge_workers.commands.common import File, Out, open_context
from pairgauge_workers.commands.raters import Names
from pairgauge_workers.commands.steering import settle

if TYPE_CHECKING:
    from pairgauge.campaign.campaign import Campaign
    from pairgauge.campaign.context import Context
    from pairgauge.campaign.records.people import Person

# A shorter name would be found in any file by chance.
SHORTEST_SEARCHED = 6
OUT_OF_REACH = (
    "This does not reach the platform's own records, backups, a database server's logs, or copies "
    "of the results in other folders."
)


def erase(
    file: File,
    names: Names,
    out: Out = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Erase without asking.")] = False,
) -> None:
    """Remove people's answers and identity for good. The amounts stay in the books."""
    from pairgauge.campaign.records import erasure, people
    from pairgauge_workers.logs import strike_from_logs

    campaign = open_context(file, out).campaign
    with campaign.ledger.read() as connection:
        found = people.find(connection, campaign, names)
    for person in found:
        typer.echo(" ".join(_describe(campaign, person)))
    known = [person for person in found if not person.is_erased]
    if known and not yes:
        typer.echo("Erase for good? This cannot be undone. [y/N] ", nl=False)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("Not confirmed, so nothing was erased. Answer y, or pass --yes.")

    ids, finished = [person.id for person in known], campaign.peek().state == "finished"
    strike_from_logs(campaign.folder, ids)  # First, since a second attempt may not know the ids.
    for person in erasure.erase(campaign, [person.id for person in found]):
        typer.echo(f"Erased from the ledger: {person}.")
    _clear_files(open_context(file, out), finished)
    strike_from_logs(campaign.folder, ids)
    for remark in _what_remains(campaign, known, file):
        typer.echo(remark)
    settle(campaign.refreshed())


def _describe(campaign: "Campaign", person: "Person") -> Iterator[str]:
    from pairgauge.campaign.records.erasure import holdings

    with campaign.ledger.read() as connection:
        held, sign = holdings(connection, campaign, person), campaign.row(connection).currency or ""
    yield (
        f"{person} is erased already."
        if person.is_erased
        else f"{person}: {held.answers:,} answers."
    )
    if held.at_work:
        yield "They have a task open, which ends unpaid."
    for cents, sentence in (
        (held.owed, "The books list {} as owed to them, for you to hand over."),
        (held.unsettled, "{} is yet to be paid or listed as owed, as it still will be."),
        (held.late, "Late work worth {} waits for room in the budget, and stays in late.csv."),
    ):
        if cents:
            yield sentence.format(f"{sign}{to_decimal(cents)}")
    if (held.owed or held.unsettled or held.late) and not person.is_erased:
        yield "Note down whom to pay: the books will keep the amounts, but not the name."


def _clear_files(context: "Context", finished: bool) -> None:
    """Old results go before the new are made, so that a fit which fails leaves none behind."""
    from pairgauge.campaign.views.export import export
    from pairgauge.campaign.views.removal import remove_results
    from pairgauge_workers.embedded import catch_up

    campaign = context.campaign
    formats = remove_results(campaign.folder)
    context.platform.forget()
    campaign.ledger.purge()
    catch_up(campaign)  # Work of theirs that was on its way in is paid, and the fit is saved.
    if formats:
        export(context, campaign.folder, formats, finishing=finished)


def _what_remains(campaign: "Campaign", erased: Sequence["Person"], file: Path) -> Iterator[str]:
    from pairgauge.campaign.records.aliases import invited
    from pairgauge.campaign.records.erasure import other_campaigns

    if not campaign.folder.is_dir():
        yield f"{campaign.folder} is not on this machine. Repeat the command where it is."
    for person in erased:
        if person.id in invited(campaign.config):
            yield f"Remove {person.id!r} from platform.invitations in {file}. Their link is dead."
        if any(rater.imported for rater in person.raters):
            yield f"Remove the ratings of {person.id!r} from {campaign.config.ratings}."
        for name in other_campaigns(campaign, person):
            yield f"The ledger's campaign {name!r} also has {person.id!r}. Erase them there too."
    names = {name for person in erased for name in (person.id, *person.typed_names)}
    for path in _files_naming(campaign.folder, names):
        yield f"{path} still has an erased name or id. Look at it."
    yield OUT_OF_REACH


def _files_naming(folder: Path, names: Collection[str]) -> Iterator[Path]:
    wanted = [name.encode() for name in names if len(name) >= SHORTEST_SEARCHED]
    in_use = (folder / "ledger.sqlite", folder / "sandbox" / "sandbox.sqlite")
    for path in sorted(folder.rglob("*")) if wanted else ():
        # Closing a database's file would release the locks that this process has on it.
        if str(path).startswith(tuple(map(str, in_use))):
            continue
        try:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                if any(data.find(name) >= 0 for name in wanted):
                    yield path
        except (OSError, ValueError):  # A folder, an empty file, or one that was just replaced.
            continue
