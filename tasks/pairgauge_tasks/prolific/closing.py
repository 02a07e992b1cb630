"""Pausing the study when the rating page closes, so that nobody is sent to a dead link.

This must work on a full disk, so it stays outside the rate limit and needs no write to succeed.
"""

import sys
from contextlib import suppress
from dataclasses import replace

import structlog
from sqlalchemy.exc import SQLAlchemyError
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from pairgauge.campaign.ledger.tables import CampaignState
from pairgauge.campaign.platform import PlatformError
from pairgauge_tasks.prolific.studies import Studies, read_state, write_state

SECONDS_TO_PAUSE = 15
log = structlog.get_logger()


def pause_before_closing(studies: Studies) -> None:
    """Waits out publishing or a short outage, and warns if the study may still be recruiting."""
    campaign, study_id = studies.campaign, None
    with suppress(SQLAlchemyError):
        if campaign.peek().state != CampaignState.FINISHED:
            study_id = read_state(campaign).current
        write_state(campaign, page_seen=0)
    if study_id is None:
        return
    patiently = Retrying(
        retry=retry_if_exception_type(PlatformError),
        stop=stop_after_delay(SECONDS_TO_PAUSE),
        wait=wait_exponential(0.02, max=2),
        reraise=True,
    )
    urgent = replace(studies, client=studies.client.unthrottled())
    try:
        patiently(lambda: urgent.hold(urgent.get(study_id)))
    except (PlatformError, KeyboardInterrupt) as error:
        log.error("pause the study on Prolific by hand", study=study_id, reason=str(error))
        # The log may be a file, and whoever is closing the page must see this.
        sys.stderr.write(
            f"Study {study_id} may still be recruiting, and its link is now dead. "
            "Pause it on Prolific's website, or start the page again.\n"
        )
