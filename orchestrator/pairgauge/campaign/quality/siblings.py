"""What other campaigns have learnt about the same raters."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.exc import DatabaseError

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.config.raters import Sibling
from pairgauge.campaign.ledger.database import FILE_NAME
from pairgauge.campaign.ledger.foreign import is_current, without_upgrading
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
            other = None if sibling.folder else Campaign.find(campaign.ledger, str(sibling))
            stamp = []
            if other is None:
                folder = sibling.folder or campaign.folder.parent / str(sibling)
                with _reading(folder):
                    # An older ledger is read through a copy, which is too slow for every round.
                    stamp = [] if is_current(folder / FILE_NAME) else _stamp(folder)
                    if stamp and stored_version and stored_version[3:] == stamp:
                        return dict(workers)
                    other = _in_folder(folder, sibling, stack)
            _check_alike(campaign, other)
            with other.ledger.read() as connection:
                last = rounds.latest(connection, other)
            version = [other.key, other.revision, last and last.answers, *stamp]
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


def _check_alike(campaign: Campaign, other: Campaign) -> None:
    if other.key == campaign.key:
        raise InputError("it is this campaign")
    if other.config.platform.kind != campaign.config.platform.kind:
        raise InputError(f"its raters are on another platform, {other.config.platform.kind}")
    if other.peek().simulated != campaign.peek().simulated:
        raise InputError("only one of the two campaigns has simulated raters")


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    file = folder / FILE_NAME
    if not file.is_file():
        raise InputError(f"it is neither in this ledger nor in {folder}")
    try:
        yield
    except InputError:
        raise
    except (DatabaseError, sqlite3.DatabaseError, OSError, ValueError):
        raise InputError(f"{file} is not a ledger that this version can read") from None


def _stamp(folder: Path) -> list[int]:
    """Changes when the ledger does. Merely reading it can leave an empty write-ahead log."""
    files = (folder / FILE_NAME, folder / f"{FILE_NAME}-wal")
    stats = [file.stat() for file in files if file.exists()]
    return [part for each in stats if each.st_size for part in (each.st_size, each.st_mtime_ns)]


def _in_folder(folder: Path, sibling: Sibling, stack: ExitStack) -> Campaign:
    file = folder / FILE_NAME
    ledger = stack.enter_context(without_upgrading(file))
    found = [c for c in Campaign.all(ledger) if sibling.name in (None, c.config.name)]
    own = folder.resolve(), ledger.file and ledger.file.parent
    found = [c for c in found if c.folder in own] or found
    if len(found) != 1:
        raise InputError(f"{file} holds {len(found)} campaigns that fit; give the name of one")
    return found[0]
