"""What check, run, launch and update share: reading a file, confirming it, and starting it."""

import shutil
from pathlib import Path

import typer
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from pairgauge.arrays import pair_count
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.platform import PlatformError, RefusedError
from pairgauge.campaign.records import control
from pairgauge.campaign.setup import going_live
from pairgauge.campaign.setup.config_file import read_name
from pairgauge.campaign.setup.enrolment import differences, enrol, extends
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.errors import InputError, PairgaugeError
from pairgauge.money import to_decimal
from pairgauge_tasks.mturk.options import SandboxOptions
from pairgauge_tasks.platforms import platform_type
from pairgauge_workers.commands.common import RUNS, confirm_spending, find_campaign, open_ledger
from pairgauge_workers.embedded import run_lock

REHEARSAL_MARK = ".rehearsal"
PREPARE_SECONDS = 5


def read(file: Path) -> CampaignSpec:
    return CampaignSpec.read(file, platform_type)


def read_started(file: Path, out: Path | None) -> CampaignSpec:
    """As `read`, but what a campaign that goes on has stored is not checked again."""
    try:
        name = read_name(file)
    except InputError:
        return read(file)  # Its error is the better one: it can point to a misspelt key.
    if known := find_campaign(name, out):
        spec = CampaignSpec.read(file, platform_type, known.items)
        if not going_live.is_replaced_by(known, spec, platform_type):
            return spec
    return read(file)


def describe(spec: CampaignSpec) -> list[str]:
    config, sign = spec.config, spec.terms.currency
    n_items, pay = len(spec.items), config.pay
    hourly = round((pay.reward_cents + pay.bonus_cents) * 3600 / pay.expected_seconds)
    return [
        f"{config.name}: {n_items:,} items, {pair_count(n_items):,} pairs, "
        f"on {config.platform.kind}, {config.mode}, with the {config.estimator} estimator.",
        f"A task of {pay.pairs_per_task} {config.kind.noun}s costs "
        f"{sign}{to_decimal(spec.place_cost)} with fees, "
        f"and pays about {sign}{to_decimal(hourly)} an hour.",
        f"The most it can cost is {sign}{to_decimal(spec.most_cost)}, for {spec.most_answers:,} "
        f"answers{'' if spec.terms.real_money else ' (no real money)'}.",
        *([spec.ratings.description, *spec.ratings.notes] if spec.ratings else ()),
        *spec.features.notes,
        *spec.terms.notes,
    ]


def agree(spec: CampaignSpec, changes: list[str], yes: bool) -> None:
    typer.echo("\n".join([*describe(spec), *(f"Change: {change}" for change in changes)]))
    confirm_spending(spec.terms, spec.most_cost, yes)


def start(spec: CampaignSpec, out: Path | None, yes: bool, runner: str) -> Campaign:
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
    agree(spec, changes, yes)
    ledger = known.ledger if known else open_ledger(out, name)
    if replaced:
        folder = replaced.base_folder
        with run_lock(replaced.folder):
            kept = going_live.set_aside(replaced)
        typer.echo(f"Real raters start afresh. The simulated run is kept in {kept}.")
    elif not (known or spec.terms.simulated) and (moved := going_live.clear_folder(ledger, folder)):
        typer.echo(f"The simulated results that were in {folder} are kept in {moved}.")
    campaign = going_live.keep_apart(enrol(ledger, spec, folder))
    if not known and campaign.folder != folder.resolve():
        typer.echo(f"{folder} has other results, so this campaign's go to {campaign.folder}.")
    if changes:  # Before the platform can fail: the next attempt would find no change.
        control.reopen(campaign, to_ask_more=extends(changes))
    prepare(campaign, spec)
    with campaign.write() as connection:
        campaign.update(connection, runner=runner)
    return campaign.refreshed()


def prepare(campaign: Campaign, spec: CampaignSpec) -> Campaign:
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
        # A restored ledger may know of no task, while its tasks hold the account's money.
        if row.state == "new" and balance < spec.place_cost * spec.places:
            raise PairgaugeError(f"{has}, too little for one task. Add funds, and try again.")
        typer.echo(f"{has}, less than the budget. The campaign waits if the funds run out.")
    with campaign.write() as connection:
        campaign.store_folder(connection)
    control.begin(campaign)
    return campaign


def as_rehearsal(spec: CampaignSpec) -> CampaignSpec:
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


def fresh_rehearsal(folder: Path) -> Path:
    if (folder / REHEARSAL_MARK).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds something other than a rehearsal. Give another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / REHEARSAL_MARK).touch()
    return folder
