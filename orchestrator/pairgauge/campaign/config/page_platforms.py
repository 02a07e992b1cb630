"""The `platform` section for platforms that use our own rating page."""

from typing import Literal

from pydantic import Field

from pairgauge.campaign.config.platforms import Url
from pairgauge.campaign.config.section import PlatformSection


class PageOptions(PlatformSection):
    host: str = "127.0.0.1"
    """The address that the rating page binds to."""
    port: int | None = Field(None, ge=1, le=65_535)
    """By default a free port, which the campaign then keeps."""
    public_url: Url | None = None
    """Where raters reach the page, when a proxy stands in front of it."""


class PanelOptions(PageOptions):
    kind: Literal["panel"]


class ProlificOptions(PageOptions):
    kind: Literal["prolific"]
