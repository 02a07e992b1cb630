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
)

if TYPE_CHECKING:
    from pairgauge.campaign.campaign import Campaign
    from pairgauge.campaign.draft import Draft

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
    from pairgauge.campaign.outlook import likely_error
    from pairgauge_workers.going_live import check_ratings

    draft = _read(file)
    check_ratings(draft)
    config = draft.config
    typer.echo(f"{file} is valid.")
    typer.echo("\n".join(_describe(draft)))
    if forecast and config.question.kind == "rating":
        answers = draft.most_answers + len(draft.ratings.rows if draft.ratings else ())
        outlook = likely_error(len(draft.items), answers, config.estimator, config.seed)
        typer.echo(
            f"Forecast: the whole budget is likely to buy an error (RMSE, on distances from 0 "
            f"to 1) of {outlook.low:.3f} to {outlook.high:.3f}. {outlook.assumptions}"
        )
        if config.target and config.target.over == "mean":
            typer.echo(f"The target is an error of {config.target.variance**0.5:.3f}.")


def run(file: File, out: Out = None, yes: Yes = False, rehearse: Rehearse = False) -> None:
    """Run a campaign to its end, with no other service. Run it again to resume."""
    from pairgauge.campaign.campaign import LedgerWithFolder
    from pairgauge.campaign.enrolment import enrol
    from pairgauge.campaign.ledger.database import embedded_url
    from pairgauge_workers.embedded import run_to_end

    draft = _read_started(file, out)
    if rehearse:
        draft = _as_rehearsal(draft)
        folder = _fresh_rehearsal(
            out / "rehearsal" if out else RUNS / f"{draft.config.name}-rehearsal"
        )
        typer.echo("This is a rehearsal: the raters are simulated, and the money is the sandbox's.")
        ledger = LedgerWithFolder(embedded_url(folder), folder)
        campaign = _prepare(enrol(ledger, draft, folder), draft)
    else:
        campaign = _start(draft, out, yes, runner="embedded")
    run_to_end(campaign)


def launch(file: File, out: Out = None, yes: Yes = False) -> None:
    """Record a campaign for Celery workers to run, and return."""
    from pairgauge.campaign.status import current_summary

    campaign = _start(_read_started(file, out), out, yes, runner="celery")
    summary = current_summary(campaign)
    embedded = campaign.ledger.file and campaign.ledger.file.parent == campaign.folder
    worker = f"pairgauge worker --out {campaign.folder}" if embedded else "pairgauge worker"
    typer.echo(f"{summary['name']} is {summary['state']}. `{worker}` does the work.")
    if summary["join_url"]:
        typer.echo(f"Raters join at {summary['join_url']} once `pairgauge serve` is running.")


def update(file: File, out: Out = None, yes: Yes = False) -> None:
    """Apply changes in the file to a started campaign: its budget, target, caps or new items."""
    from pairgauge.campaign.enrolment import differences, enrol
    from pairgauge_workers.going_live import check_same_crowd

    draft, campaign = _read_started(file, out), open_campaign(file, out)
    check_same_crowd(campaign, draft.terms.simulated)
    changes = differences(campaign, draft)
    if not changes:
        typer.echo("The campaign already matches the file.")
        return
    _agree(draft, changes, yes)
    campaign = _prepare(enrol(campaign.ledger, draft, campaign.folder), draft)
    if (state := campaign.peek().state) in ("stopping", "finished"):
        typer.echo(f"The campaign stays {state}. `pairgauge resume` continues it.")


def _read(file: Path) -> "Draft":
    from pairgauge.campaign.draft import Draft
    from pairgauge_tasks.platforms import platform_type

    return Draft.read(file, platform_type)


def _read_started(file: Path, out: Path | None) -> "Draft":
    """As `_read`, but what a campaign that goes on has stored is not checked again."""
    from pairgauge.campaign.config_file import read_name
    from pairgauge.campaign.draft import Draft
    from pairgauge_tasks.platforms import platform_type
    from pairgauge_workers.going_live import gives_way

    try:
        name = read_name(file)
    except InputError:
        return _read(file)  # Its error is the better one: it can point to a misspelt key.
    if known := find_campaign(name, out):
        draft = Draft.read(file, platform_type, known.items)
        if not gives_way(known, draft):
            return draft
    return _read(file)


def _describe(draft: "Draft") -> list[str]:
    from pairgauge.arrays import pair_count

    config, sign = draft.config, draft.terms.currency
    n_items, pay = len(draft.items), config.pay
    hourly = round((pay.reward_cents + pay.bonus_cents) * 3600 / pay.expected_seconds)
    return [
        f"{config.name}: {n_items:,} items, {pair_count(n_items):,} pairs, "
        f"on {config.platform.kind}, {config.mode}, with the {config.estimator} estimator.",
        f"A task of {pay.pairs_per_task} pairs costs {sign}{to_decimal(draft.place_cost)} "
        f"with fees, and pays about {sign}{to_decimal(hourly)} an hour.",
        f"The most it can cost is {sign}{to_decimal(draft.most_cost)}, for {draft.most_answers:,} "
        f"answers{'' if draft.terms.real_money else ' (no real money)'}.",
        *(draft.ratings.notes if draft.ratings else ()),
        *draft.terms.notes,
    ]


def _agree(draft: "Draft", changes: list[str], yes: bool) -> None:
    typer.echo("\n".join([*_describe(draft), *(f"Change: {change}" for change in changes)]))
    confirm_spending(draft.terms, draft.most_cost, yes)


def _start(draft: "Draft", out: Path | None, yes: bool, runner: str) -> "Campaign":
    from pairgauge.campaign import control
    from pairgauge.campaign.enrolment import differences, enrol, extends
    from pairgauge_workers import going_live

    name = draft.config.name
    known = find_campaign(name, out)
    folder = known.folder if known else out or RUNS / name
    replaced = known if known and going_live.gives_way(known, draft) else None
    changes: list[str] = []
    if known and not replaced:
        going_live.check_same_crowd(known, draft.terms.simulated)
        changes = differences(known, draft)
    else:
        known = None
        going_live.check_ratings(draft)
    if known and not changes and known.peek().state == "finished":
        return enrol(known.ledger, draft, folder)
    _agree(draft, changes, yes)
    ledger = known.ledger if known else open_ledger(out, name)
    if replaced:
        kept = going_live.set_aside(replaced)
        typer.echo(f"Real raters start afresh. The simulated run is kept in {kept}.")
    elif not (known or draft.terms.simulated) and (moved := going_live.clear_folder(folder)):
        typer.echo(f"The simulated results that were in {folder} are kept in {moved}.")
    campaign = enrol(ledger, draft, folder)
    if changes:  # Before the platform can fail: the next attempt would find no change.
        control.reopen(campaign, to_ask_more=extends(changes))
    _prepare(campaign, draft)
    with campaign.write() as connection:
        campaign.remember(connection, "runner", runner)
    return campaign.refreshed()


def _prepare(campaign: "Campaign", draft: "Draft") -> "Campaign":
    from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

    from pairgauge.campaign import control
    from pairgauge.campaign.platform import PlatformError, RefusedError

    patiently = Retrying(
        retry=retry_if_exception_type(PlatformError),
        stop=stop_after_delay(PREPARE_SECONDS),
        wait=wait_exponential(0.02, max=0.5),
        reraise=True,
    )
    row, balance = campaign.peek(), None
    try:
        balance = patiently(draft.platform(campaign).prepare)
    except PlatformError as error:
        # The steps retry by themselves, and people may be at work or waiting for pay.
        if not row.reserved and (row.state == "new" or isinstance(error, RefusedError)):
            raise
        typer.echo(f"The platform is not answering, but the campaign goes on. {error}")
    if balance is not None and balance < draft.most_cost - row.spent - row.reserved:
        has = f"The account has {draft.terms.currency}{to_decimal(balance)}"
        if not row.places and balance < draft.place_cost * draft.places:
            raise PairgaugeError(f"{has}, too little for one task. Add funds, and try again.")
        typer.echo(f"{has}, less than the budget. The campaign waits if the funds run out.")
    with campaign.write() as connection:
        campaign.store_folder(connection)
    control.begin(campaign)
    return campaign


def _as_rehearsal(draft: "Draft") -> "Draft":
    from pairgauge.campaign.draft import Draft
    from pairgauge_tasks.mturk.options import SandboxOptions
    from pairgauge_tasks.platforms import platform_type

    config = draft.config
    if config.platform.kind == "sandbox":
        return draft
    # The sandbox's fees differ, so the real campaign's limit in answers stands in for its money.
    budget = config.budget.model_copy(update={"money": None, "answers": draft.most_answers})
    platform = SandboxOptions(kind="sandbox", ids_only=True).as_section()
    return Draft.of(
        config.model_copy(update={"platform": platform, "budget": budget}),
        platform_type,
        draft.items,
    )


def _fresh_rehearsal(folder: Path) -> Path:
    if (folder / REHEARSAL_MARK).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds something other than a rehearsal. Give another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / REHEARSAL_MARK).touch()
    return folder
