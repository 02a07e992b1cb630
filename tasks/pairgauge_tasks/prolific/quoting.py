"""Prolific's rules about pay, time and fees. Amounts are pence or cents."""

import math
from decimal import Decimal
from urllib.parse import urlsplit

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.platform import Terms
from pairgauge.errors import InputError
from pairgauge.money import to_decimal
from pairgauge_tasks.prolific.options import ProlificOptions
from pairgauge_tasks.prolific.replies import Submission

SIGN = {"GBP": "£", "USD": "$"}
HOURLY_MINIMUM = {"GBP": 600, "USD": 800}
HOURLY_ADVISED = {"GBP": 900, "USD": 1200}
LOOPBACK = ("127.0.0.1", "localhost", "::1")


def options_of(config: Config) -> ProlificOptions:
    return ProlificOptions.of(config.platform)


def minutes_estimated(config: Config) -> int:
    return math.ceil(config.pay.expected_seconds / 60)


def minutes_allowed(config: Config) -> int:
    """Never less than Prolific's own limit for the estimate."""
    estimate = minutes_estimated(config)
    return math.ceil(max(config.pay.allowed_seconds / 60, 2 + 2 * estimate + 2 * estimate**0.5))


def seconds_late(config: Config, submission: Submission) -> float:
    """How long ago its time was up, by our own clock. Negative while there is time left."""
    return submission.age - 60 * minutes_allowed(config)


def fee(config: Config, cents: int) -> int:
    """Rounded up, since Prolific does not say how it rounds."""
    return math.ceil(cents * options_of(config).fee_percent / 100)


def shortfall(config: Config, seconds: Decimal | int) -> int:
    """What the reward lacks to reach the hourly minimum, if a task takes this long."""
    due = math.ceil(HOURLY_MINIMUM[options_of(config).currency] * Decimal(seconds) / 3600)
    return max(0, due - config.pay.reward_cents)


def quote(config: Config) -> Terms:
    options, minutes = options_of(config), minutes_estimated(config)
    sign, reward = SIGN[options.currency], config.pay.reward_cents
    _check_addresses(options)
    if lacking := shortfall(config, 60 * minutes):
        raise InputError(
            f"pay.per_task is {sign}{to_decimal(reward)} for {minutes} min, below Prolific's "
            f"minimum of {sign}{to_decimal(HOURLY_MINIMUM[options.currency])} an hour. Bonuses do "
            f"not count. Raise it to at least {to_decimal(reward + lacking)}."
        )
    notes = [f"Prolific's fee is taken as {options.fee_percent}%, and checked before publishing."]
    if reserve := shortfall(config, 60 * minutes * options.overrun):
        notes.append(
            f"{sign}{to_decimal(reserve)} a task, and the fee on it, is held back in case raters "
            "are so slow that Prolific demands a top-up. If they are not, it stays unspent."
        )
    if reward * 60 < HOURLY_ADVISED[options.currency] * minutes:
        advised = to_decimal(HOURLY_ADVISED[options.currency])
        notes.append(f"Prolific recommends paying at least {sign}{advised} an hour.")
    return Terms(
        real_money=True,
        fee=lambda _kind, cents, _places: fee(config, cents),
        top_up=reserve,
        currency=sign,
        notes=notes,
    )


def _check_addresses(options: ProlificOptions) -> None:
    endpoint = urlsplit(options.endpoint)
    if endpoint.hostname in LOOPBACK:
        return
    if endpoint.scheme != "https":
        raise InputError("platform.endpoint must begin with https://, because it gets your token.")
    public = urlsplit(options.public_url or "")
    if public.scheme != "https" or public.hostname in LOOPBACK:
        raise InputError(
            "Prolific's participants must be able to reach the rating page. Set "
            "platform.public_url to the https:// address of a proxy in front of it."
        )
