"""Going from simulated raters to real ones, whose answers must never mix."""

import time
from collections.abc import Collection, Sequence
from itertools import chain, count
from pathlib import Path

from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import Ledger
from pairgauge.campaign.ledger.participation import IS_ERASED
from pairgauge.campaign.ledger.tables import CampaignState, raters, steps
from pairgauge.campaign.platform import SIMULATED_PREFIX, PlatformType
from pairgauge.campaign.records import control
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.errors import InputError
from pairgauge.results.folder import CAMPAIGN_FILES, RESULT_FILES
from pairgauge.results.summary import stored_summary

_WAIT_SECONDS = 0.05
_LONGEST_STEM = 48  # Leaves room for the suffix within the longest name.


def is_replaced_by(known: Campaign, spec: CampaignSpec, platform_type: PlatformType) -> bool:
    """Whether the spec brings real raters to a campaign that has only had simulated ones."""
    return (
        not spec.terms.simulated
        and _is_simulated(known, platform_type)
        and not _has_real_raters(known)
    )


def check_same_crowd(known: Campaign, simulated: bool, platform_type: PlatformType) -> None:
    """Refuse to go on with a campaign if its raters would change between simulated and real."""
    if simulated == _is_simulated(known, platform_type):
        return
    if simulated:
        if known.peek().places:
            raise InputError(
                "The campaign has started with real raters, so simulated ones cannot join it. "
                "Undo the change to `platform` or `crowd`, or give the file another name."
            )
    elif _has_real_raters(known):
        raise InputError(
            "The campaign has answers from people beside those of its simulated raters, so it is "
            "left as it is. Give the file another name to start with real raters alone."
        )
    else:
        raise InputError(
            "The campaign's raters are simulated, so real ones cannot join it. `pairgauge run` or "
            "`pairgauge launch` sets it aside and starts afresh."
        )


def check_ratings(spec: CampaignSpec) -> None:
    """Refuse the answers of a simulated run as the `ratings` of a real campaign."""
    path, ratings = spec.config.ratings, spec.ratings
    if spec.terms.simulated or not (path and ratings):
        return
    if ratings.simulated or (path.name in RESULT_FILES and _simulation_in(path.parent)):
        raise InputError(
            f"{path} holds the answers of simulated raters, which a campaign with real ones "
            "cannot start from. Remove `ratings`."
        )


def set_aside(campaign: Campaign) -> Path:
    """Stop and rename a simulated campaign, and move its files to a subfolder, which it gives.

    The caller holds the folder's run lock. The files move before the commit, so after a crash the
    same command completes the move.
    """
    folder = campaign.folder
    others = [other for other in Campaign.all(campaign.ledger) if other.id != campaign.id]
    if sharing := [other.config.name for other in others if other.folder == folder]:
        raise InputError(
            f"{folder} also holds the campaign {sharing[0]!r}, so the simulated run cannot be set "
            "aside. Give the file another name, and another --out folder."
        )
    while True:
        with campaign.write() as connection:
            if not _is_writing_results(connection, campaign):
                files = _existing(folder, ["sandbox", *CAMPAIGN_FILES])
                taken = {other.config.name for other in others}
                name = _move(files, folder, campaign.config.name, taken)
                _rename(connection, campaign, name)
                return folder / name
        time.sleep(_WAIT_SECONDS)


def clear_folder(ledger: Ledger, folder: Path) -> Path | None:
    """Move another campaign's simulated results to a subfolder, which it gives, if it has any.

    One that is unfinished is still writing there, and stays.
    """
    owners = _owners(ledger, folder)
    if not (name := _simulation_in(folder)) or any(
        owner.config.name != name or owner.peek().state != CampaignState.FINISHED
        for owner in owners
    ):
        return None
    moved = _move(_existing(folder, ["sandbox"] * len(owners) + list(CAMPAIGN_FILES)), folder, name)
    for owner in owners:
        with owner.write() as connection:
            _descend(connection, owner, moved)
    return folder / moved


def keep_apart(campaign: Campaign) -> Campaign:
    """Give a new campaign a subfolder, if its folder has or will have another's results."""
    row, name, folder = campaign.peek(), campaign.config.name, campaign.folder
    if row.state != CampaignState.NEW or row.subfolder:
        return campaign
    names = {owner.config.name for owner in _owners(campaign.ledger, folder)}
    if (names | {stored_summary(folder).get("name", name)}) - {name}:
        with campaign.write() as connection:
            _descend(connection, campaign, f"campaign-{name}")
    return campaign.refreshed()


def _owners(ledger: Ledger, folder: Path) -> list[Campaign]:
    return [each for each in Campaign.all(ledger) if each.folder == folder.resolve()]


def _is_simulated(campaign: Campaign, platform_type: PlatformType) -> bool:
    config = campaign.config
    return platform_type(config.platform.kind).quote(config, campaign.items).simulated


def _has_real_raters(campaign: Campaign) -> bool:
    """Anybody may take a simulated campaign's HITs on the sandbox's worker site."""
    people = select(raters.c.id).where(
        raters.c.campaign_id == campaign.id,
        ~raters.c.imported,
        ~IS_ERASED,
        ~raters.c.worker.startswith(SIMULATED_PREFIX),
    )
    with campaign.ledger.read() as connection:
        return connection.scalar(people.limit(1)) is not None


def _simulation_in(folder: Path) -> str | None:
    """The name of the simulated campaign whose results the folder holds, if any."""
    summary = stored_summary(folder)
    return Path(str(summary.get("name"))).name if summary.get("simulated") else None


def _is_writing_results(connection: Connection, campaign: Campaign) -> bool:
    planning = select(steps.c.id).filter_by(campaign_id=campaign.id, kind="plan")
    leased = connection.scalar(planning.where(steps.c.leased_until > time.time()))
    return leased is not None and campaign.row(connection).state == CampaignState.STOPPING


def _existing(folder: Path, patterns: Sequence[str]) -> list[Path]:
    """With summary.json last, since it tells that the others are simulated."""
    found = chain.from_iterable(map(folder.glob, patterns))
    return sorted(found, key=lambda path: path.name == "summary.json")


def _move(files: Sequence[Path], folder: Path, stem: str, taken: Collection[str] = ()) -> str:
    """Move the files to a subfolder where they replace nothing. Gives its name."""
    suffixes = chain([""], (f"-{number}" for number in count(2)))
    name = next(
        name
        for name in (f"{stem[:_LONGEST_STEM]}-simulated{suffix}" for suffix in suffixes)
        if name not in taken and not any((folder / name / file.name).exists() for file in files)
    )
    (folder / name).mkdir(exist_ok=True)
    for file in files:
        file.rename(folder / name / file.name)
    return name


def _descend(connection: Connection, campaign: Campaign, subfolder: str) -> None:
    campaign.store_folder(connection)
    row = campaign.row(connection)
    within = str(Path(row.subfolder or "", subfolder))
    campaign.update(connection, subfolder=within, revision=row.revision + 1)


def _rename(connection: Connection, campaign: Campaign, name: str) -> None:
    _descend(connection, campaign, name)
    config = campaign.config.model_copy(update={"name": name}).model_dump(mode="json")
    campaign.update(connection, name=name, config=config)
    campaign.record_change(connection, f"set aside, for real raters to do {campaign.config.name}")
    control.begin_stopping(connection, campaign, "user")
