"""Commands that take a campaign file to the ledger: check, run, launch and update."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pairgauge.errors import InputError, PairgaugeError
from pairgauge.money import to_decimal
from pairgauge_workers.commands.common import (
    RUNS,
    File,
    Out,
    Yes,
    confirm_spending,
    find_campaign,
    open_campaign,
    open_ledger,
    sigterm_as_interrupt,
)

if TYPE_CHECKING:
    from pairgauge.campaign.campaign import Campaign
    from pairgauge.campaign.setup.spec import CampaignSpec

Rehearse = Annotated[
    bool, typer.Option("--rehearse", help="Use simulated raters and a folder apart; spend nothing.")
]
REHEARSAL_MARK = ".rehearsal"
PREPARE_SECONDS = 5


def check(
    file: File,
    forecast: Annotated[bool, typer.Option(help="Simulate what error the budget buys.")] = True,
) -> None:
    """Validate a campaign and show the most that it can cost. Spends nothing."""
    from pairgauge.campaign.setup.error_forecast import likely_error
    from pairgauge.campaign.setup.going_live import check_ratings

    spec = _read(file)
    check_ratings(spec)
    config = spec.config
    typer.echo(f"{file} is valid.")
    typer.echo("\n".join(_describe(spec)))
    if forecast and config.question.kind == "rating":
        answers = spec.most_answers + len(spec.ratings.rows if spec.ratings else ())
        likely = likely_error(len(spec.items), answers, config.estimator, config.seed)
        typer.echo(
            f"Forecast: the whole budget is likely to buy an error (RMSE, on distances from 0 "
            f"to 1) of {likely.low:.3f} to {likely.high:.3f}. {likely.assumptions}"
        )
        if config.target and config.target.over == "mean":
            typer.echo(f"The target is an error of {config.target.variance**0.5:.3f}.")


@sigterm_as_interrupt()
def run(file: File, out: Out = None, yes: Yes = False, rehearse: Rehearse = False) -> None:
    """Run a campaign to its end, with no other service. Run it again to resume."""
    from pairgauge.campaign.campaign import LedgerWithFolder
    from pairgauge.campaign.ledger.database import embedded_url
    from pairgauge.campaign.setup.enrolment import enrol
    from pairgauge_workers.embedded import run_to_end

    spec = _read_started(file, out)
    if rehearse:
        spec = _as_rehearsal(spec)
        folder = _fresh_rehearsal(
            out / "rehearsal" if out else RUNS / f"{spec.config.name}-rehearsal"
        )
        typer.echo("This is a rehearsal: the raters are simulated, and the money is the sandbox's.")
        ledger = LedgerWithFolder(embedded_url(folder), folder)
        campaign = _prepare(enrol(ledger, spec, folder), spec)
    else:
        campaign = _start(spec, out, yes, runner="embedded")
    run_to_end(campaign)


def launch(file: File, out: Out = None, yes: Yes = False) -> None:
    """Record a campaign for Celery workers to run, and return."""
    from pairgauge.campaign.views.status import current_summary

    campaign = _start(_read_started(file, out), out, yes, runner="celery")
    summary = current_summary(campaign)
    embedded = campaign.ledger.file and campaign.ledger.file.parent == campaign.folder
    worker = f"pairgauge worker --out {campaign.folder}" if embedded else "pairgauge worker"
    typer.echo(f"{summary['name']} is {summary['state']}. `{worker}` does the work.")
    if summary["join_url"]:
        typer.echo(f"Raters join at {summary['join_url']} once `pairgauge serve` is running.")


def update(file: File, out: Out = None, yes: Yes = False) -> None:
    """Apply changes in the file to a started campaign: its budget, target, caps or new items."""
    from pairgauge.campaign.setup.enrolment import differences, enrol
    from pairgauge.campaign.setup.going_live import check_same_crowd
    from pairgauge_tasks.platforms import platform_type

    spec, campaign = _read_started(file, out), open_campaign(file, out)
    check_same_crowd(campaign, spec.terms.simulated, platform_type)
    changes = differences(campaign, spec)
    if not changes:
        typer.echo("The campaign already matches the file.")
        return
    _agree(spec, changes, yes)
    campaign = _prepare(enrol(campaign.ledger, spec, campaign.folder), spec)
    if (state := campaign.peek().state) in ("stopping", "finished"):
        typer.echo(f"The campaign stays {state}. `pairgauge resume` continues it.")


def _read(file: Path) -> "CampaignSpec":
    from pairgauge.campaign.setup.spec import CampaignSpec
    from pairgauge_tasks.platforms import platform_type

    return CampaignSpec.read(file, platform_type)


def _read_started(file: Path, out: Path | None) -> "CampaignSpec":
    """As `_read`, but what a campaign that goes on has stored is not checked again."""
    from pairgauge.campaign.setup.config_file import read_name
    from pairgauge.campaign.setup.going_live import is_replaced_by
    from pairgauge.campaign.setup.spec import CampaignSpec
    from pairgauge_tasks.platforms import platform_type

    try:
        name = read_name(file)
    except InputError:
        return _read(file)  # Its error is the better one: it can point to a misspelt key.
    if known := find_campaign(name, out):
        spec = CampaignSpec.read(file, platform_type, known.items)
        if not is_replaced_by(known, spec, platform_type):
            return spec
    return _read(file)


def _describe(spec: "CampaignSpec") -> list[str]:
    from pairgauge.arrays import pair_count

    config, sign = spec.config, spec.terms.currency
    n_items, pay = len(spec.items), config.pay
    hourly = round((pay.reward_cents + pay.bonus_cents) * 3600 / pay.expected_seconds)
    return [
        f"{config.name}: {n_items:,} items, {pair_count(n_items):,} pairs, "
        f"on {config.platform.kind}, {config.mode}, with the {config.estimator} estimator.",
        f"A task of {pay.pairs_per_task} pairs costs {sign}{to_decimal(spec.place_cost)} "
        f"with fees, and pays about {sign}{to_decimal(hourly)} an hour.",
        f"The most it can cost is {sign}{to_decimal(spec.most_cost)}, for {spec.most_answers:,} "
        f"answers{'' if spec.terms.real_money else ' (no real money)'}.",
        *(spec.ratings.notes if spec.ratings else ()),
        *spec.terms.notes,
    ]


def _agree(spec: "CampaignSpec", changes: list[str], yes: bool) -> None:
    typer.echo("\n".join([*_describe(spec), *(f"Change: {change}" for change in changes)]))
    confirm_spending(spec.terms, spec.most_cost, yes)


def _start(spec: "CampaignSpec", out: Path | None, yes: bool, runner: str) -> "Campaign":
    from pairgauge.campaign.records import control
    from pairgauge.campaign.setup import going_live
    from pairgauge.campaign.setup.enrolment import differences, enrol, extends
    from pairgauge_tasks.platforms import platform_type
    from pairgauge_workers.embedded import run_lock

    name = spec.config.name
    known = find_campaign(name, out)
    folder = known.folder if known else out or RUNS / name
    replaced = known if known and going_live.is_replaced_by(known, spec, platform_type) else None
    changes: list[str] = []
    if known and not replaced:
        going_live.check_same_crowd(known, spec.terms.simulated, platform_type)
        changes = differences(known, spec)
    else:
        known = None
        going_live.check_ratings(spec)
    if known and not changes and known.peek().state == "finished":
        return enrol(known.ledger, spec, folder)
    _agree(spec, changes, yes)
    ledger = known.ledger if known else open_ledger(out, name)
    if replaced:
        with run_lock(folder):
            kept = going_live.set_aside(replaced)
        typer.echo(f"Real raters start afresh. The simulated run is kept in {kept}.")
    elif not (known or spec.terms.simulated) and (moved := going_live.clear_folder(folder)):
        typer.echo(f"The simulated results that were in {folder} are kept in {moved}.")
    campaign = enrol(ledger, spec, folder)
    if changes:  # Before the platform can fail: the next attempt would find no change.
        control.reopen(campaign, to_ask_more=extends(changes))
    _prepare(campaign, spec)
    with campaign.write() as connection:
        campaign.update(connection, runner=runner)
    return campaign.refreshed()


def _prepare(campaign: "Campaign", spec: "CampaignSpec") -> "Campaign":
    from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

    from pairgauge.campaign.platform import PlatformError, RefusedError
    from pairgauge.campaign.records import control

    patiently = Retrying(
        retry=retry_if_exception_type(PlatformError),
        stop=stop_after_delay(PREPARE_SECONDS),
        wait=wait_exponential(0.02, max=0.5),
        reraise=True,
    )
    row, balance = campaign.peek(), None
    try:
        balance = patiently(spec.platform(campaign).prepare)
    except PlatformError as error:
        # The steps retry by themselves, and people may be at work or waiting for pay.
        if not row.reserved and (row.state == "new" or isinstance(error, RefusedError)):
            raise
        typer.echo(f"The platform is not answering, but the campaign goes on. {error}")
    if balance is not None and balance < spec.most_cost - row.spent - row.reserved:
        has = f"The account has {spec.terms.currency}{to_decimal(balance)}"
        if not row.places and balance < spec.place_cost * spec.places:
            raise PairgaugeError(f"{has}, too little for one task. Add funds, and try again.")
        typer.echo(f"{has}, less than the budget. The campaign waits if the funds run out.")
    with campaign.write() as connection:
        campaign.store_folder(connection)
    control.begin(campaign)
    return campaign


def _as_rehearsal(spec: "CampaignSpec") -> "CampaignSpec":
    from pairgauge.campaign.setup.spec import CampaignSpec
    from pairgauge_tasks.mturk.options import SandboxOptions
    from pairgauge_tasks.platforms import platform_type

    config = spec.config
    if config.platform.kind == "sandbox":
        return spec
    # The sandbox's fees differ, so the real campaign's limit in answers stands in for its money.
    budget = config.budget.model_copy(update={"money": None, "answers": spec.most_answers})
    platform = SandboxOptions(kind="sandbox", ids_only=True).as_section()
    return CampaignSpec.of(
        config.model_copy(update={"platform": platform, "budget": budget}),
        platform_type,
        spec.items,
    )


def _fresh_rehearsal(folder: Path) -> Path:
    if (folder / REHEARSAL_MARK).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds something other than a rehearsal. Give another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / REHEARSAL_MARK).touch()
    return folder
