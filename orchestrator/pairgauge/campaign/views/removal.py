"""Removing every file that was made from a campaign's answers."""

from pathlib import Path

from filelock import FileLock

from pairgauge.campaign.views.participation import PARTICIPANT_TABLES
from pairgauge.results.folder import (
    CAMPAIGN_FILES,
    GROUP_FILES,
    GROUPS_FOLDER,
    PARTICIPANTS_FOLDER,
    formats_in,
)

# Named one by one within subfolders, where the user may keep files of their own.
_FILES = (
    *CAMPAIGN_FILES,
    *(f"{PARTICIPANTS_FOLDER}/{name}.csv" for name in PARTICIPANT_TABLES),
    *(f"{GROUPS_FOLDER}/{name}" for name in GROUP_FILES),
    "**/.*.partial",
)


def remove_results(folder: Path) -> list[str]:
    """Gives the formats that the folder had, which are none if it had no results."""
    if not folder.is_dir():
        return []
    with FileLock(folder / ".export.lock"):
        formats = formats_in(folder)
        for path in filter(Path.is_file, [path for name in _FILES for path in folder.glob(name)]):
            path.unlink(missing_ok=True)
    return formats
