"""Prolific's keys in the campaign file."""

from decimal import Decimal
from typing import Literal

from pydantic import Field

from pairgauge.campaign.config.section import Url
from pairgauge_tasks.page.options import PageOptions

PROLIFIC_API = "https://api.prolific.com/api/v1"


class ProlificOptions(PageOptions):
    """The `platform` section for Prolific."""

    # Prolific fixes the first four on publishing, and the reservations rest on the others.
    FIXED = ("endpoint", "project", "public_url", "filters", "currency", "fee_percent", "overrun")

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
