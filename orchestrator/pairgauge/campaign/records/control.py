"""Pausing, resuming and stopping. Each takes effect through the steps that it wakes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from sqlalchemy import Connection

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.tables import CampaignState, TaskState
from pairgauge.campaign.records import queue, tasks
from pairgauge.errors import PairgaugeError

StopReason = Literal["budget", "target", "exhausted", "user"]
ACTIVE = (CampaignState.NEW, CampaignState.RUNNING, CampaignState.PAUSED)


class StateChangedError(PairgaugeError):
    """The campaign is no longer in the state in which an action was chosen, so nothing was done."""


def begin(campaign: Campaign) -> None:
    with campaign.write() as connection:
        if campaign.row(connection).state == CampaignState.NEW:
            enter_state(connection, campaign, CampaignState.RUNNING)


def pause(campaign: Campaign, seen: str | None = None, because: str | None = None) -> None:
    """Withdraw what nobody has started. Work under way is still collected and paid."""
    with _write_if_still(campaign, seen) as connection:
        queue.retry(connection, campaign)  # A step that is backing off withdraws nothing.
        if campaign.row(connection).state == CampaignState.RUNNING:
            enter_state(connection, campaign, CampaignState.PAUSED)
            if because:
                campaign.record_change(connection, f"{CampaignState.PAUSED}, because {because}")


def resume(campaign: Campaign, seen: str | None = None) -> None:
    """Go on after a pause or a stop, and try again whatever was failing."""
    with _write_if_still(campaign, seen) as connection:
        queue.retry(connection, campaign)
        if campaign.row(connection).state not in (CampaignState.NEW, CampaignState.RUNNING):
            enter_state(connection, campaign, CampaignState.RUNNING)


def reopen(campaign: Campaign, to_ask_more: bool) -> None:
    """After a change to an ended campaign: go on, or else only write its results again."""
    with campaign.write() as connection:
        row = campaign.row(connection)
        if row.state in ACTIVE:
            return
        if to_ask_more:
            enter_state(connection, campaign, CampaignState.RUNNING)
        else:
            finish_again(connection, campaign)


def finish_again(connection: Connection, campaign: Campaign, only_pay: bool = False) -> None:
    """Have a finished campaign settle what has just been added, and rewrite its results."""
    row = campaign.row(connection)
    if row.state == CampaignState.FINISHED:
        campaign.update(connection, state=CampaignState.STOPPING, only_pay_changed=only_pay)
        queue.wake(connection, campaign, "plan")
    elif row.only_pay_changed and not only_pay:
        campaign.update(connection, only_pay_changed=False)


def stop(campaign: Campaign, seen: str | None = None) -> None:
    """Buy no more, and finish once the work under way is in and paid."""
    with _write_if_still(campaign, seen) as connection:
        queue.retry(connection, campaign)
        begin_stopping(connection, campaign, "user")


def begin_stopping(connection: Connection, campaign: Campaign, because: StopReason) -> None:
    if campaign.row(connection).state in ACTIVE:
        enter_state(connection, campaign, CampaignState.STOPPING, because)


def enter_state(
    connection: Connection,
    campaign: Campaign,
    state: CampaignState,
    because: StopReason | None = None,
) -> None:
    campaign.update(connection, state=state, stopped_because=because, only_pay_changed=False)
    campaign.record_change(connection, f"{state} ({because})" if because else state)
    flying = tasks.in_flight(connection, campaign)
    queue.wake(connection, campaign, "collect", [t.id for t in flying if t.state == TaskState.OPEN])
    queue.wake(connection, campaign, "plan")


@contextmanager
def _write_if_still(campaign: Campaign, seen: str | None) -> Iterator[Connection]:
    """A transaction, unless the state differs from the one that the user has `seen`."""
    with campaign.write() as connection:
        if seen not in (None, state := campaign.row(connection).state):
            raise StateChangedError(f"The campaign is {state} by now, so nothing was done.")
        yield connection
