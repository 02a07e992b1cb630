"""The request that the ledger be reconciled with the platform before any more is promised.

A ledger cannot tell that it has been restored from a backup, so every start and halt makes one.
"""

import secrets

from sqlalchemy import Connection

from pairgauge.campaign.campaign import Campaign

_MEMO = "books check"


def request(connection: Connection, campaign: Campaign) -> None:
    campaign.remember(connection, _MEMO, secrets.token_hex(8))


def outstanding(connection: Connection, campaign: Campaign) -> str | None:
    token: str | None = campaign.recall(connection, _MEMO)
    return token


def done(connection: Connection, campaign: Campaign, token: str) -> None:
    """A request that was made since `token` was read still stands."""
    if outstanding(connection, campaign) == token:
        campaign.remember(connection, _MEMO, None)
