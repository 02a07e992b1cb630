"""Serving a campaign's rating page."""

import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog
from sqlalchemy.exc import SQLAlchemyError

from pairgauge.campaign.campaign import Campaign
from pairgauge.progress import every
from pairgauge_tasks.page.options import PageOptions
from pairgauge_tasks.platforms import platform_type
from pairgauge_tasks.serving import Server

BEAT_SECONDS = 10
BEATS_BEFORE_GIVING_UP = 6
ATTENDED_LINGER_SECONDS = 30 * 60
# Enough for the last rater's browser to ask again for a lost reply, and short for a script.
UNATTENDED_LINGER_SECONDS = 60
# A request releases the GIL at every SQL statement and socket call. While a fit runs, each of
# those would wait Python's default 5 ms to get it back.
SWITCH_SECONDS = 0.0002
log = structlog.get_logger()


def host_page(campaign: Campaign) -> "PageServer | None":
    """Serve the rating page on a background thread. None if the platform shows its own."""
    options = platform_type(campaign.config.platform.kind).Options
    return PageServer(campaign) if issubclass(options, PageOptions) else None


def linger_seconds(campaign: Campaign, attended: bool) -> float:
    """How long its page stays up after the end. `attended` if somebody can press Ctrl-C."""
    platform = platform_type(campaign.config.platform.kind)
    options = platform.Options.of(campaign.config.platform)
    if not isinstance(options, PageOptions):
        return 0
    if options.linger_minutes is not None:
        return 60 * options.linger_minutes
    if attended:
        return ATTENDED_LINGER_SECONDS
    # A recruiting platform sends nobody after the end, and has paid all whom it sent.
    return UNATTENDED_LINGER_SECONDS if platform.on_demand else 0


class PageServer(Server):
    """The rating page, which tells its platform for as long as it is served."""

    def __init__(self, campaign: Campaign) -> None:
        # Imported here, so that campaigns on other platforms start without them.
        from pairgauge_tasks.page.app import Site
        from pairgauge_tasks.page.platform import PagePlatform

        platform = platform_type(campaign.config.platform.kind)(campaign)
        assert isinstance(platform, PagePlatform)
        options = platform.page_options
        self._media = TemporaryDirectory(prefix="pairgauge-media-")
        self._site = Site(platform, Path(self._media.name))
        self._missed_beats = 0
        sys.setswitchinterval(SWITCH_SECONDS)
        proxies = [str(network) for network in options.proxies]
        super().__init__(self._site.app, options.host, platform.port, proxies)
        try:
            platform.page_started()
        except BaseException:
            super().close()
            raise
        self._ending = ExitStack()
        self._ending.callback(self._media.cleanup)
        self._ending.callback(super().close)
        self._ending.callback(lambda: self._site.handlers.platform.page_stopped())
        self._ending.enter_context(every(BEAT_SECONDS, self._beat))

    def close(self) -> None:
        self._ending.close()

    def _beat(self) -> None:
        platform = self._site.handlers.platform
        try:
            platform.page_alive()
            self._missed_beats = 0
        except SQLAlchemyError as error:
            log.error("the rating page cannot write to the ledger", reason=str(error))
            self._missed_beats += 1
            if self._missed_beats >= BEATS_BEFORE_GIVING_UP:
                platform.page_stopped()
