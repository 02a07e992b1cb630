"""Serving a campaign's rating page."""

import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog
from sqlalchemy.exc import SQLAlchemyError

from pairgauge.campaign.campaign import Campaign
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
        self._closing = threading.Event()
        self._heartbeat = threading.Thread(target=self._beat, daemon=True)
        sys.setswitchinterval(SWITCH_SECONDS)
        proxies = [str(network) for network in options.proxies]
        super().__init__(self._site.app, options.host, platform.port, proxies)
        try:
            platform.page_started()
        except BaseException:
            super().close()
            raise
        self._heartbeat.start()

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        self._heartbeat.join()
        try:
            self._site.handlers.platform.page_stopped()
        finally:
            super().close()
            self._media.cleanup()

    def _beat(self) -> None:
        missed = 0
        while not self._closing.wait(BEAT_SECONDS):
            platform = self._site.handlers.platform
            try:
                platform.page_alive()
                missed = 0
            except SQLAlchemyError as error:
                log.error("the rating page cannot write to the ledger", reason=str(error))
                missed += 1
                if missed >= BEATS_BEFORE_GIVING_UP:
                    platform.page_stopped()
