"""Knowing an erased person when a platform names them again, without keeping their name."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.config.platform import PlatformSection
from pairgauge.campaign.ledger.participation import ALIAS_PREFIX, erasures
from pairgauge.campaign.platform import Listing

ERASED_WORK = b"erased="
"""Stands for a raw submission. It is not empty, since work with no answers earns no pay."""
ERASED_RATINGS = "erased"
"""Stands for the digest of a ratings file, from which the user must now remove a person."""


@dataclass(frozen=True)
class Aliases:
    """The names under which a campaign's erased people stay in its books."""

    key: str
    by_digest: Mapping[str, str]

    @classmethod
    def read(cls, connection: Connection, campaign: Campaign) -> "Aliases":
        """Read in the transaction that stores a name, they cannot miss an erasure."""
        query = select(erasures.c.digest, erasures.c.alias).filter_by(campaign_id=campaign.id)
        return cls(campaign.key, dict(connection.execute(query).all()))

    @classmethod
    def peek(cls, campaign: Campaign) -> "Aliases":
        """`read`, outside any transaction."""
        with campaign.ledger.read() as connection:
            return cls.read(connection, campaign)

    def digest(self, name: str) -> str:
        return hmac.digest(self.key.encode(), name.encode(errors="surrogatepass"), "sha256").hex()

    def new_alias(self, name: str) -> str:
        return ALIAS_PREFIX + self.digest(name)[:12]

    def __contains__(self, name: str) -> bool:
        """Whether this is an erased person's name or alias."""
        return bool(self.by_digest) and self.digest(name) in self.by_digest

    def mask(self, name: str) -> str:
        """An erased person's alias, and anybody else's own name."""
        return self.by_digest.get(self.digest(name), name) if self.by_digest else name

    def mask_listing(self, listing: Listing) -> Listing:
        work = [
            replace(each, worker=self.mask(each.worker), listed_as=each.worker)
            for each in listing.progress.submissions
        ]
        paid = {(at, self.mask(worker)): sum_ for (at, worker), sum_ in listing.paid.items()}
        return replace(listing, progress=replace(listing.progress, submissions=work), paid=paid)

    def mask_config(self, config: Config) -> Config:
        """With aliases among the invitations, so that a campaign file brings nobody back."""
        if not any(name in self for name in invited(config)):
            return config
        masked: dict[str, Any] = {"invitations": list(map(self.mask, invited(config)))}
        section = PlatformSection(**config.platform.model_dump() | masked)
        return config.model_copy(update={"platform": section})


def invited(config: Config) -> list[str]:
    """The people whom the campaign file names."""
    return list((config.platform.model_extra or {}).get("invitations", ()))
