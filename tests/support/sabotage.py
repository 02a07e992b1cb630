"""The product with one safeguard taken out, to show that the survival checks can fail."""

import secrets
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

from pairgauge.campaign import reconciliation
from pairgauge.campaign.records import budget, intake, tasks
from pairgauge.campaign.records.aliases import Aliases
from pairgauge.campaign.steps import intent
from pairgauge_tasks.mturk.client import Client
from pairgauge_tasks.prolific import client as prolific


def _no_token(operation):
    call = Client.call

    def tokenless(client, name, **parameters):
        if name == operation:
            del parameters["UniqueRequestToken"]
        return call(client, name, **parameters)

    return mock.patch.object(Client, "call", tokenless)


def _new_token_each_time():
    as_task = tasks.as_task

    def renamed(campaign, row):
        return replace(as_task(campaign, row), token=f"{campaign.key}-{secrets.randbelow(10**9)}")

    return mock.patch.object(tasks, "as_task", renamed)


def _no_reservation():
    move = budget._move

    def unreserved(connection, campaign, spent, _reserved, places, forced=False):
        move(connection, campaign, spent, 0, places, forced)

    return mock.patch.object(budget, "_move", unreserved)


def _bonus_entered_afterwards():
    call = prolific.Client.call

    def sent_first(client, method, path, *arguments, **options):
        enter = options.pop("just_before") if path.endswith("/pay/") else lambda: None
        reply = call(client, method, path, *arguments, **options)
        enter()
        return reply

    return mock.patch.object(prolific.Client, "call", sent_first)


def _work_stored_whoever_sent_it():
    nobody_erased = SimpleNamespace(read=lambda _, campaign: Aliases(campaign.key, {}))
    return mock.patch.object(intake, "Aliases", nobody_erased)


SAFEGUARDS = {
    "stable token": _new_token_each_time,
    "task token": lambda: _no_token("create_hit_with_hit_type"),
    "bonus token": lambda: _no_token("send_bonus"),
    "task intent": lambda: mock.patch.object(intent, "declare"),
    "bonus intent": _bonus_entered_afterwards,
    "reservation": _no_reservation,
    "recovery": lambda: mock.patch.object(reconciliation, "take_in"),
    "erasure list": _work_stored_whoever_sent_it,
}


def without(safeguard):
    """A patch, to start or to enter."""
    return SAFEGUARDS[safeguard]()
