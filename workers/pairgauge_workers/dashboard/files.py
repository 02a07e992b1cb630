"""A campaign's result files, as the dashboard lists, serves and renews them."""

from fnmatch import fnmatch
from pathlib import Path

from starlette.responses import FileResponse

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.context import Context
from pairgauge.results.summary import Summary
from pairgauge_tasks.platforms import platform_type

# The sandbox gives the report an origin of its own, from which it cannot read the dashboard.
_POLICY = "sandbox allow-scripts allow-downloads allow-forms allow-popups; frame-ancestors 'none'"


def listing(campaign: Campaign, summary: Summary) -> dict[str, Path]:
    """By path within the folder. Never the ledger, the log, or whatever else is there."""
    if summary["results"]["report"] is None:
        return {}
    from pairgauge.results.folder import CAMPAIGN_FILES

    found = [path for pattern in CAMPAIGN_FILES for path in campaign.folder.glob(pattern)]
    files = [file for path in found for file in (path, *path.glob("*.csv")) if file.is_file()]
    return {file.relative_to(campaign.folder).as_posix(): file for file in sorted(files)}


def is_private(name: str) -> bool:
    """Whether a file of the listing can name people."""
    from pairgauge.results.folder import PRIVATE_FILES

    return any(fnmatch(name, pattern) for pattern in PRIVATE_FILES)


def served(file: Path, headers: dict[str, str]) -> FileResponse:
    """The report opens in the browser, and any other file is saved."""
    name = None if file.suffix == ".html" else file.name
    return FileResponse(file, headers=headers | {"Content-Security-Policy": _POLICY}, filename=name)


def renew(campaign: Campaign) -> None:
    """Export, and again if the campaign has ended meanwhile and written its own files."""
    from pairgauge.campaign.views.export import export

    state = None
    while state != (state := campaign.peek().state):
        export(Context(campaign.refreshed(), platform_type), campaign.folder)
