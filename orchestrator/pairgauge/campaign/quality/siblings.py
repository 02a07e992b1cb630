"""What other campaigns have learnt about the same raters."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.exc import DatabaseError

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.config.raters import Sibling
from pairgauge.campaign.ledger.database import FILE_NAME, Ledger, embedded_url
from pairgauge.campaign.ledger.standings import sibling_scores
from pairgauge.campaign.quality import evidence
from pairgauge.campaign.records import rounds
from pairgauge.campaign.records.aliases import Aliases
from pairgauge.campaign.study_cache import StudyCache
from pairgauge.errors import InputError


def check_siblings(config: Config) -> None:
    """A folder must hold a ledger now. A name may be that of a campaign which starts later."""
    for sibling in config.raters.siblings:
        if sibling.folder and not (sibling.folder / FILE_NAME).is_file():
            raise InputError(
                f"raters.siblings: {sibling.folder} holds no {FILE_NAME}. Give the --out folder of "
                "another campaign, or the name of one that is in the same ledger."
            )


def scores(campaign: Campaign, sibling: Sibling) -> dict[str, Any]:
    """By worker, the sibling's rewards or the tasks that it gave. Raises InputError if it has none.

    It is kept in this campaign's ledger, and worked out again only when the sibling has changed.
    """
    key = {"campaign_id": campaign.id, "share": sibling.share, "sibling": str(sibling)}
    stored = select(sibling_scores.c.version, sibling_scores.c.workers).filter_by(**key)
    with campaign.ledger.read() as connection:
        stored_version, workers = connection.execute(stored).first() or (None, {})
    try:
        with ExitStack() as stack:
            other = _open(campaign, sibling, stack)
            with other.ledger.read() as connection:
                last = rounds.latest(connection, other)
            version = [other.key, other.revision, last and last.answers]
            if stored_version != version:
                current = _current_scores(other, sibling)
                with campaign.write() as connection:
                    erased = Aliases.read(connection, campaign)
                    workers = {name: each for name, each in current.items() if name not in erased}
                    connection.execute(sibling_scores.delete().filter_by(**key))
                    row = {**key, "version": version, "workers": workers}
                    connection.execute(sibling_scores.insert(), row)
    except InputError:
        if stored_version is None:
            raise
    return dict(workers)


def _current_scores(other: Campaign, sibling: Sibling) -> dict[str, Any]:
    if sibling.share == "rewards":
        return evidence.collect(other, StudyCache(other).study().estimate()).rewards()
    met = (row for row in evidence.rater_rows(other) if not row.imported)
    return {row.worker: 0 if row.barred or row.excluded else row.tasks for row in met}


def _open(campaign: Campaign, sibling: Sibling, stack: ExitStack) -> Campaign:
    other = None if sibling.folder else Campaign.find(campaign.ledger, str(sibling))
    if other is None:
        other = _in_folder(sibling.folder or campaign.folder.parent / str(sibling), sibling, stack)
    if other.key == campaign.key:
        raise InputError("it is this campaign")
    if other.config.platform.kind != campaign.config.platform.kind:
        raise InputError(f"its raters are on another platform, {other.config.platform.kind}")
    if other.peek().simulated != campaign.peek().simulated:
        raise InputError("only one of the two campaigns has simulated raters")
    return other


def _in_folder(folder: Path, sibling: Sibling, stack: ExitStack) -> Campaign:
    file = folder / FILE_NAME
    if not file.is_file():
        raise InputError(f"it is neither in this ledger nor in {folder}")
    try:
        ledger = Ledger(embedded_url(folder))
        stack.callback(ledger.close)
        found = [c for c in Campaign.all(ledger) if sibling.name in (None, c.config.name)]
    except (DatabaseError, OSError, ValueError):
        raise InputError(f"{file} is not a ledger that this version can read") from None
    found = [c for c in found if c.folder == folder.resolve()] or found
    if len(found) != 1:
        raise InputError(f"{file} holds {len(found)} campaigns that fit; give the name of one")
    return found[0]
