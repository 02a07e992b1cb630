"""Checking the campaign file against the Prolific account, before anything is published."""

import math
from decimal import Decimal

from pairgauge.campaign.config.model import Config
from pairgauge.errors import InputError
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.client import Client, InvalidError, parse
from pairgauge_tasks.prolific.replies import Balance, Identified, Project, Quote

PLACES_QUOTED = 100


def find_workspace(client: Client, config: Config) -> str:
    """The workspace whose money the study spends."""
    if project := quoting.options_of(config).project:
        try:
            return client.get(Project, f"projects/{project}/").workspace
        except InvalidError:
            raise InputError(
                f"platform.project is {project}, which Prolific cannot find."
            ) from None
    workspaces = list(client.each(Identified, "workspaces/"))
    if len(workspaces) != 1:
        raise InputError(
            f"Your Prolific account has {len(workspaces)} workspaces. Set platform.project to the "
            "id of the project that the study belongs in; it is in the project's web address."
        )
    return workspaces[0].id


def checked_balance(client: Client, config: Config) -> int:
    """The money that is free to spend. Refuses a currency or fee that would break the budget."""
    options = quoting.options_of(config)
    balance = client.get(Balance, f"workspaces/{find_workspace(client, config)}/balance/")
    if balance.currency_code != options.currency:
        raise InputError(
            f"The Prolific workspace is in {balance.currency_code}, but platform.currency is "
            f"{options.currency}. Change it, and check the amounts under pay and budget."
        )
    order = {"reward": config.pay.reward_cents, "total_available_places": PLACES_QUOTED}
    check_fee(config, parse(Quote, client.call("POST", "study-cost-calculator/", order)).total_cost)
    return int(balance.available_balance)


def check_fee(config: Config, total: Decimal) -> None:
    """Refuses a `total` for `PLACES_QUOTED` places that is more than the budget allows for."""
    options, reward = quoting.options_of(config), config.pay.reward_cents
    percent = 100 * total / (PLACES_QUOTED * reward) - 100
    # Bonuses of any size bear the fee too, so the rate must agree and not only the rounded sum.
    dearer = total > PLACES_QUOTED * (reward + quoting.fee(config, reward))
    if dearer or percent > options.fee_percent + Decimal("0.1"):
        needed = math.ceil(10 * percent) / 10
        raise InputError(
            f"With VAT, Prolific charges this workspace {needed}% on top of rewards, more than the "
            f"budget allows for. Set platform.fee_percent to {needed}."
        )
