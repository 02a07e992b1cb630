"""The product with one safeguard taken out, to show that the survival checks can fail."""

import secrets
from dataclasses import replace
from unittest import mock

from pairgauge.campaign.records import budget, tasks


def without(safeguard):
    """A patch, to start or to enter."""
    as_task = tasks.as_task
    if safeguard == "token":

        def with_a_new_token(campaign, row):
            token = f"{campaign.key}-{secrets.randbelow(10**9)}"
            return replace(as_task(campaign, row), token=token)

        return mock.patch.object(tasks, "as_task", with_a_new_token)

    move = budget._move
    return mock.patch.object(
        budget, "_move", lambda db, campaign, spent, _, places: move(db, campaign, spent, 0, places)
    )
