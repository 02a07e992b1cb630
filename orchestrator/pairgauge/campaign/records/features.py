"""The items' features, which are made once and kept, so that workers need no file or model."""

import io
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import features

if TYPE_CHECKING:
    from pairgauge.features.features import Features


def description(connection: Connection, campaign: Campaign) -> str | None:
    """None if the campaign has no features."""
    query = select(features.c.description).filter_by(campaign_id=campaign.id)
    found: str | None = connection.scalar(query)
    return found


def read(campaign: Campaign) -> "Features | None":
    """A row for each of `campaign.items`, even if more have been added since it was loaded."""
    ids = [item.id for item in campaign.items]
    with campaign.ledger.read() as connection:
        packed = connection.scalar(select(features.c.arrays).filter_by(campaign_id=campaign.id))
    if packed is None:
        return None
    import numpy as np

    from pairgauge.features.building import as_features
    from pairgauge.features.features import Features

    stored = Features.from_arrays(np.load(io.BytesIO(packed), allow_pickle=False))
    return as_features(stored, ids)


def replace(connection: Connection, campaign: Campaign, new: "Features | None") -> None:
    connection.execute(features.delete().filter_by(campaign_id=campaign.id))
    if new is not None:
        import numpy as np

        arrays: dict[str, Any] = new.arrays()
        np.savez(packed := io.BytesIO(), **arrays)
        row = {"description": new.description, "arrays": packed.getvalue()}
        connection.execute(features.insert().values(campaign_id=campaign.id), row)
