"""Pausing the study when the rating page closes, so that nobody is sent to a dead link.

This must work on a full disk, so it stays outside the rate limit and needs no write to succeed.
"""

import sys
from contextlib import suppress

import structlog
from sqlalchemy.exc import SQLAlchemyError
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import CampaignState
from pairgauge.campaign.platform import PlatformError, WaitError
from pairgauge_tasks.prolific.client import Client, parse
from pairgauge_tasks.prolific.replies import Study
from pairgauge_tasks.prolific.studies import pause_action, read_state, write_state

SECONDS_TO_PAUSE = 15
log = structlog.get_logger()


def pause_before_closing(campaign: Campaign, client: Client) -> None:
    """Waits out publishing or a short outage, and warns if the study may still be recruiting."""
    study_id = None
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
    try:
        patiently(_pause, campaign, client, study_id)
    except (PlatformError, KeyboardInterrupt) as error:
        log.error("pause the study on Prolific by hand", study=study_id, reason=str(error))
        # The log may be a file, and whoever is closing the page must see this.
        sys.stderr.write(
            f"Study {study_id} may still be recruiting, and its link is now dead. "
            "Pause it on Prolific's website, or start the page again.\n"
        )


def _pause(campaign: Campaign, client: Client, study_id: str) -> None:
    study = parse(Study, client.send("GET", f"studies/{study_id}/", None))
    if study.offering:
        action = {"action": pause_action(study)}
        with suppress(SQLAlchemyError):
            write_state(campaign, held=True)
        if parse(Study, client.send("POST", f"studies/{study_id}/transition/", action)).offering:
            raise WaitError(f"Prolific has yet to pause study {study_id}.")
