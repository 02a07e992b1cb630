"""Commands that take a campaign file to the ledger: check, run, launch and update."""

from typing import Annotated

import typer

from pairgauge_workers.commands.common import (
    RUNS,
    File,
    Out,
    Yes,
    open_campaign,
    sigterm_as_interrupt,
)

Rehearse = Annotated[
    bool, typer.Option("--rehearse", help="Use simulated raters and a folder apart; spend nothing.")
]


def check(
    file: File,
    forecast: Annotated[bool, typer.Option(help="Simulate what error the budget buys.")] = True,
) -> None:
    """Validate a campaign and show the most that it can cost. Spends nothing."""
    from pairgauge.campaign.setup.error_forecast import likely_error
    from pairgauge.campaign.setup.going_live import check_ratings
    from pairgauge.campaign.views.projection import MORE_PEOPLE
    from pairgauge_workers.commands import enrolling

    spec = enrolling.read(file)
    check_ratings(spec)
    config = spec.config
    typer.echo(f"{file} is valid.")
    typer.echo("\n".join(enrolling.describe(spec)))
    # The forecast simulates answers about points in a space.
    if forecast and not config.kind.of_records:
        answers = spec.most_answers + len(spec.ratings.rows if spec.ratings else ())
        earlier = {row[0] for row in spec.ratings.rows} if spec.ratings else ()
        raters = spec.most_raters + len(earlier)
        likely = likely_error(
            len(spec.items),
            answers,
            config.estimator,
            config.seed,
            config.population,
            raters,
            config.question.kind,
            **(config.model_extra or {}),
        )
        typer.echo(
            f"Forecast: the whole budget is likely to buy an error (RMSE, on distances from 0 "
            f"to 1) of {likely.low:.3f} to {likely.high:.3f}. {likely.assumptions}"
            + " It leaves out the features, which may lower it."
            * (config.features != "none")
        )
        if config.target and config.target.over == "mean":
            typer.echo(f"The target is an error of {config.target.variance**0.5:.3f}.")
        if config.target and likely.floor**2 > config.target.variance:
            typer.echo(
                f"With no more raters than {raters:,}, the luck of who comes is likely to "
                f"leave an error of {likely.floor:.3f} or more. {MORE_PEOPLE}"
            )


@sigterm_as_interrupt()
def run(file: File, out: Out = None, yes: Yes = False, rehearse: Rehearse = False) -> None:
    """Run a campaign to its end, with no other service. Run it again to resume."""
    from pairgauge.campaign.campaign import LedgerWithFolder
    from pairgauge.campaign.ledger.database import embedded_url
    from pairgauge.campaign.setup.enrolment import enrol
    from pairgauge_workers.commands import enrolling
    from pairgauge_workers.embedded import run_to_end

    spec = enrolling.read_started(file, out)
    if rehearse:
        spec = enrolling.as_rehearsal(spec)
        folder = enrolling.fresh_rehearsal(
            out / "rehearsal" if out else RUNS / f"{spec.config.name}-rehearsal"
        )
        typer.echo("This is a rehearsal: the raters are simulated, and the money is the sandbox's.")
        ledger = LedgerWithFolder(embedded_url(folder), folder)
        campaign = enrolling.prepare(enrol(ledger, spec, folder), spec)
    else:
        campaign = enrolling.start(spec, out, yes, runner="embedded")
    run_to_end(campaign)


def launch(file: File, out: Out = None, yes: Yes = False) -> None:
    """Record a campaign for Celery workers to run, and return."""
    from pairgauge.campaign.views.status import current_summary
    from pairgauge_workers.commands import enrolling
    from pairgauge_workers.monitor import command_line

    campaign = enrolling.start(enrolling.read_started(file, out), out, yes, runner="celery")
    summary = current_summary(campaign)
    worker, serve = (command_line(campaign, name, file) for name in ("worker", "serve"))
    typer.echo(f"{summary['name']} is {summary['state']}. `{worker}` does the work.")
    if summary["join_url"]:
        typer.echo(f"Raters join at {summary['join_url']} once `{serve}` is running.")


def update(file: File, out: Out = None, yes: Yes = False) -> None:
    """Apply changes in the file to a started campaign: its budget, target, caps or new items."""
    from pairgauge.campaign.setup.enrolment import differences, enrol
    from pairgauge.campaign.setup.going_live import check_same_crowd
    from pairgauge_tasks.platforms import platform_type
    from pairgauge_workers.commands import enrolling

    spec, campaign = enrolling.read_started(file, out), open_campaign(file, out)
    check_same_crowd(campaign, spec.terms.simulated, platform_type)
    changes = differences(campaign, spec)
    if not changes:
        typer.echo("The campaign already matches the file.")
        return
    enrolling.agree(spec, changes, yes)
    campaign = enrolling.prepare(enrol(campaign.ledger, spec, campaign.folder), spec)
    if (state := campaign.peek().state) in ("stopping", "finished"):
        typer.echo(f"The campaign stays {state}. `pairgauge resume` continues it.")
