"""Who agreed to take part, when, and to which words."""

import hashlib
import time

from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.database import upsert
from pairgauge.campaign.ledger.participation import consents, wordings
from pairgauge.language import translatable

AGREEMENT = translatable("I have read this, and I agree to take part.")


def wording(config: Config) -> str:
    """The digest of what a rater agrees to under these settings, or "" if they are not asked."""
    text = _text(config)
    return text and hashlib.sha256(text.encode()).hexdigest()[:12]


def keep_wording(connection: Connection, campaign: Campaign, config: Config) -> None:
    """Store the text of these settings, so that a later change of them does not lose it."""
    if digest := wording(config):
        row = {"campaign_id": campaign.id, "digest": digest, "text": _text(config)}
        connection.execute(upsert(connection, wordings).on_conflict_do_nothing(), row)


def record(
    connection: Connection,
    campaign: Campaign,
    worker: str,
    digest: str | None = None,
    at: float | None = None,
) -> None:
    """Note that a worker agreed: by default now, and to the campaign's present wording."""
    if digest := digest or wording(campaign.config):
        keep_wording(connection, campaign, campaign.config)
        row = {"worker": worker, "wording": digest, "agreed_at": at or time.time()}
        insert = upsert(connection, consents).on_conflict_do_nothing()
        connection.execute(insert, {"campaign_id": campaign.id, **row})


def has_agreed(connection: Connection, campaign: Campaign, worker: str) -> bool:
    """Whether this worker has agreed to the present wording."""
    theirs = select(consents.c.id).filter_by(campaign_id=campaign.id, worker=worker)
    return connection.scalar(theirs.filter_by(wording=wording(campaign.config))) is not None


def _text(config: Config) -> str:
    question = config.question
    return question.consent and f"{question.consent}\n\n{question.build_words().text(AGREEMENT)}"
