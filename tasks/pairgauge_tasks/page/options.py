"""The keys of every platform that uses our own rating page."""

from pydantic import Field, IPvAnyNetwork

from pairgauge.campaign.config.platform import PlatformOptions
from pairgauge.campaign.config.section import Url


class PageOptions(PlatformOptions):
    """The keys of any platform that serves our own rating page."""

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
    linger_minutes: float | None = Field(None, ge=0, le=10_080)
    """How long `run` serves the page after the end. By default 30 at a terminal, else up to 1."""
