"""Commands about a campaign's raters: raters, exclude and restore."""

from typing import TYPE_CHECKING, Annotated

import typer

from pairgauge_workers.commands.common import File, Out, open_campaign
from pairgauge_workers.commands.steering import settle

if TYPE_CHECKING:
    from pandas import DataFrame

Names = Annotated[
    list[str],
    typer.Argument(help="Pseudonyms, platform ids, typed names or codes.", metavar="RATER..."),
]
Groups = Annotated[
    bool, typer.Option("--groups", help="Write a matrix for each group with a view of its own.")
]


def raters(file: File, out: Out = None, groups: Groups = False) -> None:
    """Show each rater's weight, agreement and speed, and the reason for any flag."""
    from pairgauge.campaign.study_cache import StudyCache
    from pairgauge.campaign.views.group_files import write_groups
    from pairgauge.campaign.views.raters import weighted_overview

    campaign = open_campaign(file, out)
    study = StudyCache(campaign).study()
    overview = weighted_overview(campaign, study.estimate())
    if overview.empty:
        typer.echo("Nobody has answered yet.")
        return
    _print(overview)
    if groups:
        written = write_groups(campaign.folder, study.groups())
        for path in written:
            typer.echo(f"Wrote {path}")
        if not written:
            typer.echo("The answers show no groups, so matrix.csv serves for everyone.")
    elif overview["group"].notna().any():
        typer.echo("The groups see the items differently. --groups writes a matrix for each.")


def exclude(file: File, names: Names, out: Out = None) -> None:
    """Leave raters' answers out of the estimate. They are paid all the same."""
    _set_excluded(file, names, out, excluded=True)


def restore(file: File, names: Names, out: Out = None) -> None:
    """Take excluded raters' answers back into the estimate."""
    _set_excluded(file, names, out, excluded=False)


def _set_excluded(file: File, names: list[str], out: Out, excluded: bool) -> None:
    from pairgauge.campaign.quality.exclusion import set_excluded

    campaign = open_campaign(file, out)
    if changed := set_excluded(campaign, names, excluded):
        typer.echo(
            f"{'Excluded' if excluded else 'Restored'} {', '.join(changed)}. Pay is unchanged."
        )
    else:
        typer.echo(f"Nothing to do: {'already' if excluded else 'not'} excluded.")
    settle(campaign.refreshed())


def _print(overview: "DataFrame") -> None:
    shown = overview[["worker", "tasks", "weight", "agreement", "seconds"]].copy()
    if (asked := overview.filter(like="_asked")).size:
        passed = overview.filter(like="_passed").sum(axis=1).astype(int).astype(str)
        shown["checks"] = passed + "/" + asked.sum(axis=1).astype(int).astype(str)
    if overview["group"].notna().any():
        shown["group"] = overview["group"].astype("string").fillna("-")
    if overview["barred"].any():
        shown["barred"] = overview["barred"].map({True: "yes", False: "-"})
    lines = shown.to_string(index=False, na_rep="-", float_format="{:.2f}".format).splitlines()
    for line, reason in zip(lines, ["reason", *overview["reason"]], strict=True):
        typer.echo(f"{line}  {reason}".rstrip())
