"""The `platform` section for platforms that use our own rating page."""

from collections import Counter
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field, IPvAnyNetwork, StringConstraints, field_validator

from pairgauge.campaign.config.platforms import Url
from pairgauge.campaign.config.section import PlatformSection

PROLIFIC_API = "https://api.prolific.com/api/v1"
MAX_INVITATIONS = 10_000
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class PageOptions(PlatformSection):
    host: str = "127.0.0.1"
    """The address that the rating page binds to."""
    port: int | None = Field(None, ge=1, le=65_535)
    """By default a free port, which the campaign then keeps."""
    public_url: Url | None = None
    """Where raters reach the page, when a proxy stands in front of it."""
    proxies: tuple[IPvAnyNetwork, ...] = ()
    """Addresses whose X-Forwarded-For header is believed."""
    grace_minutes: float | None = Field(None, ge=0, le=10_080)
    """How long answers are still accepted once time is up. By default half the time allowed."""


class PanelOptions(PageOptions):
    kind: Literal["panel"]
    invitations: list[Name] = Field([], max_length=MAX_INVITATIONS)
    """Names, or how many people. Each gets a personal link, and there is no open one."""
    currency: str = Field("$", max_length=5)
    """The sign that is shown before amounts."""
    arrivals_per_address: int = Field(300, ge=1)
    """The most newcomers that the open link admits from one address in ten minutes."""

    @field_validator("invitations", mode="before")
    @classmethod
    def _a_number_invites_guests(cls, given: Any) -> Any:
        if isinstance(given, list):
            return given
        if not (str(given).isdecimal() and 0 < int(given) <= MAX_INVITATIONS):
            raise ValueError(f"give a list of names, or a number from 1 to {MAX_INVITATIONS:,}")
        return [f"guest-{number:03}" for number in range(1, int(given) + 1)]

    @field_validator("invitations")
    @classmethod
    def _names_differ(cls, names: list[str]) -> list[str]:
        for name, count in Counter(names).items():
            if count > 1:
                raise ValueError(f"{name!r} is invited twice. Give each person their own name")
        return names


class ProlificOptions(PageOptions):
    # Prolific fixes the first four on publishing, and the reservations rest on the others.
    FIXED = ("endpoint", "project", "public_url", "filters", "currency", "fee_percent", "overrun")

    kind: Literal["prolific"]
    endpoint: Url = PROLIFIC_API
    project: str | None = Field(None, pattern=r"^\w+$")
    """The id of the project that the study goes in. Needed if you have several workspaces."""
    currency: Literal["GBP", "USD"] = "GBP"
    """The workspace's currency, which `pay` and `budget` are in."""
    fee_percent: Decimal = Field(Decimal("42.8"), ge=0, le=100)
    """Prolific's fee on rewards and bonuses, with any VAT."""
    overrun: Decimal = Field(Decimal(2), ge=1, le=10)
    """Reserve for a compulsory top-up, in case tasks take this many times the estimate."""
    filters: dict[str, list[str] | dict[Literal["lower", "upper"], int]] = Field({})
    """By Prolific's filter id: the values to select, or a range."""
    poll_seconds: float = Field(10, gt=0, le=20)
    calls_per_second: float = Field(5, gt=0, le=10_000)
    bonus_wait_minutes: float = Field(30, gt=0)
    """A bonus that Prolific does not show within this time is listed as owed."""
