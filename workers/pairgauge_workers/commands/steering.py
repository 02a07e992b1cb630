"""Commands that act on a started campaign: pause, resume, stop, retry and bonus."""

from typing import TYPE_CHECKING, Annotated

import typer

from pairgauge.errors import InputError, PairgaugeError
from pairgauge_workers.commands.common import (
    File,
    Out,
    Yes,
    confirm_spending,
    open_campaign,
    open_context,
)

if TYPE_CHECKING:
    from pairgauge.campaign.campaign import Campaign
    from pairgauge.results.summary import Summary


def pause(file: File, out: Out = None) -> None:
    """Withdraw the tasks that nobody has started. Work under way is still collected and paid."""
    from pairgauge.campaign.records import control

    campaign = open_campaign(file, out)
    control.pause(campaign)
    settle(campaign)


def resume(file: File, out: Out = None) -> None:
    """Go on after a pause or a stop."""
    from pairgauge.campaign.records import control

    campaign = open_campaign(file, out)
    if campaign.peek().state == "new":
        raise PairgaugeError("It has not begun. Repeat `pairgauge run` or `pairgauge launch`.")
    control.resume(campaign)
    typer.echo(f"{campaign.config.name} is running. `pairgauge run` or a worker does the work.")


def stop(file: File, out: Out = None) -> None:
    """End the campaign, pay for the work that is in, and name anything that is still open."""
    from pairgauge.campaign.platform import PlatformError
    from pairgauge.campaign.records import control

    context = open_context(file, out)
    control.stop(context.campaign)
    summary = settle(context.campaign)
    if not any(summary["tasks"].values()):
        return
    try:
        unfinished = context.platform.unfinished()
    except PlatformError as error:
        raise PairgaugeError(
            f"The stop is recorded, but the platform could not confirm that nothing is left on "
            f"offer. Run the same command again. {error}"
        ) from None
    for listing in unfinished:
        why = "is still on offer" if listing.on_offer else "is withdrawn; work may still come in"
        typer.echo(f"Task {listing.task.number} ({listing.task.external_id}) {why}.")
    if any(listing.on_offer for listing in unfinished):
        raise PairgaugeError("Tasks are still on offer. `pairgauge audit --fix` withdraws them.")
    if not unfinished:
        typer.echo("Nothing is left open on the platform.")
    if summary["state"] != "finished":
        typer.echo("Keep `pairgauge run` or a worker going until the campaign has finished.")


def retry(file: File, out: Out = None) -> None:
    """Try parked and failing steps again, now."""
    from pairgauge.campaign.records import queue

    campaign = open_campaign(file, out)
    with campaign.write() as connection:
        count = queue.retry(connection, campaign)
    typer.echo(f"Steps to try again: {count}.")
    settle(campaign)


def bonus(
    file: File,
    rater: Annotated[str, typer.Argument(help="A worker id or a pseudonym, as in payments.csv.")],
    amount: Annotated[str, typer.Argument(help="In the campaign's currency, such as 0.50.")],
    reason: Annotated[str, typer.Option(help="Shown to the rater. One bonus for each reason.")],
    out: Out = None,
    yes: Yes = False,
) -> None:
    """Pay a rater something extra from the budget, as thanks or compensation."""
    from pydantic import TypeAdapter, ValidationError

    from pairgauge.campaign.config.section import Amount
    from pairgauge.campaign.reconciliation import reconcile
    from pairgauge.campaign.records import payroll
    from pairgauge.money import to_cents
    from pairgauge.progress import showing
    from pairgauge_workers.monitor import result_files

    try:
        cents = to_cents(TypeAdapter(Amount).validate_python(amount))
    except ValidationError:
        cents = 0
    if not cents:
        raise InputError(f"{amount!r} is no amount to pay. Write it like 0.50.")
    if not (reason.isprintable() and 0 < len(reason) <= payroll.LONGEST_REASON):
        raise InputError(f"Give a reason of one line, up to {payroll.LONGEST_REASON} characters.")
    context = open_context(file, out)
    confirm_spending(
        context.platform.terms, cents + context.platform.terms.fee("bonus", cents, 1), yes
    )
    if context.campaign.peek().budget is not None:
        with showing("Reading the platform's books"):
            reconcile(context)  # A restored ledger may show room that the budget no longer has.
    if not payroll.grant_bonus(context.campaign, context.platform.terms, rater, cents, reason):
        typer.echo("This bonus was granted before, and is not paid twice.")
    summary = settle(context.campaign)
    files = result_files(context.campaign, summary, file)
    if summary["state"] == "finished" and not files["is_current"]:
        typer.echo(f"payments.csv has the bonus. `{files['command']}` adds it to the report.")


def settle(campaign: "Campaign") -> "Summary":
    """Run the due steps and print the summary, so that a command works with no runner alive."""
    from pairgauge.campaign.views.status import current_summary
    from pairgauge_workers.display import print_summary
    from pairgauge_workers.embedded import catch_up
    from pairgauge_workers.monitor import still_on_offer

    catch_up(campaign)
    summary = current_summary(campaign)
    print_summary(summary)
    if failing := summary["queue"]["failing"] + summary["queue"]["parked"]:
        advice = f"Steps that failed: {failing}. `pairgauge retry` tries them again."
        raise PairgaugeError(" ".join(filter(None, [still_on_offer(campaign), advice])))
    return summary
