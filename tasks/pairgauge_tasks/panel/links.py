"""The parameters that a rater's link brings, and the address that takes them back."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode

from pairgauge.language import PLACEHOLDER, fill
from pairgauge_tasks.page import notices
from pairgauge_tasks.page.notices import NoticeError
from pairgauge_tasks.panel.options import PanelOptions

MAX_LENGTH = 500


def parameters(options: PanelOptions, query: Mapping[str, str]) -> dict[str, str]:
    """Those that the campaign records. Raises NoticeError for a value that it could not keep."""
    found = {name: query[name] for name in sorted(options.link_parameters) if query.get(name)}
    if not all(len(value) <= MAX_LENGTH and value.isprintable() for value in found.values()):
        raise NoticeError(notices.UNKNOWN_LINK)
    return found


def check_complete(options: PanelOptions, given: Mapping[str, str]) -> None:
    """Nobody should do the work and only then find that it cannot be credited."""
    needed = {*PLACEHOLDER.findall(options.redirect or ""), options.identifier}
    if needed.intersection(options.link_parameters) - given.keys():
        raise NoticeError(notices.INCOMPLETE_LINK)


def identifying(options: PanelOptions, given: Mapping[str, str], cookie: str) -> str:
    """What tells one person on the open link from another."""
    if (name := options.identifier) and name in given:
        return with_query("", {name: given[name]})
    # On a shared computer, a link with another person's parameters brings that person.
    return with_query(cookie, given)


def with_query(address: str, given: Mapping[str, str]) -> str:
    return f"{address}?{urlencode(given)}" if given else address


def redirect(options: PanelOptions, given: Mapping[str, str], code: str) -> str | None:
    """`platform.redirect` for one rater."""
    values = {"code": code, **dict.fromkeys(options.link_parameters, ""), **given}
    escaped = {name: quote(value, safe="") for name, value in values.items()}
    return options.redirect and fill(options.redirect, escaped)
