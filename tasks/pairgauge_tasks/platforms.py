"""The platforms by kind."""

from pkgutil import resolve_name

from pairgauge.campaign.platform import Platform
from pairgauge.errors import InputError, suggestion

# Named, not imported, so that a campaign loads only the client that it uses.
PLATFORMS = {
    "mturk": "pairgauge_tasks.mturk.platform:MTurk",
    "sandbox": "pairgauge_tasks.sandbox.platform:Sandbox",
    "panel": "pairgauge_tasks.panel.platform:Panel",
    "prolific": "pairgauge_tasks.prolific.platform:Prolific",
}


def platform_type(kind: str) -> type[Platform]:
    if kind not in PLATFORMS:
        raise InputError(
            f"platform.kind must be one of {', '.join(PLATFORMS)}.{suggestion(kind, PLATFORMS)}"
        )
    found: type[Platform] = resolve_name(PLATFORMS[kind])
    return found
