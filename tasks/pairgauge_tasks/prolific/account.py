"""Checking the campaign file against the Prolific account, before anything is published."""

import math
from decimal import Decimal

from pairgauge.campaign.config.model import Config
from pairgauge.errors import InputError
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.client import Client, NotFoundError

PLACES_QUOTED = 100


def find_workspace(client: Client, config: Config) -> str:
    """The workspace whose money the study spends."""
    if project := quoting.options_of(config).project:
        try:
            return str(client.get(f"projects/{project}/")["workspace"])
        except NotFoundError:
            raise InputError(
                f"platform.project is {project}, which Prolific cannot find."
            ) from None
    workspaces = list(client.each("workspaces/"))
    if len(workspaces) != 1:
        raise InputError(
            f"Your Prolific account has {len(workspaces)} workspaces. Set platform.project to the "
            "id of the project that the study belongs in; it is in the project's web address."
        )
    return str(workspaces[0]["id"])


def checked_balance(client: Client, config: Config) -> int:
    """The money that is free to spend. Refuses a currency or fee that would break the budget."""
    options = quoting.options_of(config)
    balance = client.get(f"workspaces/{find_workspace(client, config)}/balance/")
    if balance["currency_code"] != options.currency:
        raise InputError(
            f"The Prolific workspace is in {balance['currency_code']}, but platform.currency is "
            f"{options.currency}. Change it, and check the amounts under pay and budget."
        )
    reward = config.pay.reward_cents
    order = {"reward": reward, "total_available_places": PLACES_QUOTED}
    total = Decimal(str(client.call("POST", "study-cost-calculator/", order)["total_cost"]))
    percent = 100 * total / (PLACES_QUOTED * reward) - 100
    # Bonuses of any size bear the fee too, so the rate must agree and not only the rounded sum.
    dearer = total > PLACES_QUOTED * (reward + quoting.fee(config, reward))
    if dearer or percent > options.fee_percent + Decimal("0.1"):
        needed = math.ceil(10 * percent) / 10
        raise InputError(
            f"With VAT, Prolific charges this account {needed}% on top of rewards, more than the "
            f"budget allows for. Set platform.fee_percent to {needed}."
        )
    return int(balance["available_balance"])
