"""What all of a campaign's HITs share: their wording, pay, fees and qualifications."""

import math
import re

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.tables import PaymentKind
from pairgauge.money import to_decimal
from pairgauge_tasks.mturk.endpoints import is_amazon_sandbox
from pairgauge_tasks.mturk.options import HitOptions, hit_options
from pairgauge_tasks.mturk.wire import Json
from pairgauge_tasks.page import phrases

APPROVAL_PERCENT = "000000000000000000L0"
APPROVED_COUNT = "00000000000000000040"
LOCALE = "00000000000000000071"
ADULT = "00000000000000000060"
MASTERS = "2F1QJWKUDD8XADTFD2Q0G6UTO95ALH"
SANDBOX_MASTERS = "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6"
MAX_TITLE = 128
SHORTEST_ASSIGNMENT_SECONDS = 30
# The service refuses control characters and four-byte UTF-8, which includes emoji.
REFUSED_CHARACTERS = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd]")


def fee(kind: PaymentKind, cents: int, places: int, masters: bool) -> int:
    percent = 20
    if kind == "reward":
        percent += (20 if places >= 10 else 0) + (5 if masters else 0)
    return max(1, (cents * percent + 50) // 100)


def plain(text: str) -> str:
    """One line of the characters that the service accepts outside a question."""
    return " ".join(REFUSED_CHARACTERS.sub("", text).split())


def hit_type(config: Config, bar: str | None) -> Json:
    """The parameters of CreateHITType. Holders of the qualification `bar` are not offered it."""
    options, question = hit_options(config), config.question
    allowed = max(SHORTEST_ASSIGNMENT_SECONDS, config.pay.allowed_seconds)
    summary = plain(phrases.summary(config))
    return {
        "Title": plain(question.title or question.prompt)[:MAX_TITLE] or summary[:MAX_TITLE],
        "Description": plain(options.description or "") or summary,
        "Keywords": plain(options.keywords),
        "Reward": to_decimal(config.pay.reward_cents),
        "AssignmentDurationInSeconds": math.ceil(allowed),
        "AutoApprovalDelayInSeconds": round(options.auto_approve_days * 86_400),
        "QualificationRequirements": requirements(options, bar),
    }


def requirements(options: HitOptions, bar: str | None) -> list[Json]:
    wanted, found = options.qualifications, []

    def require(type_id: str, comparator: str, *values: int, **more: object) -> None:
        integers = {"IntegerValues": list(values)} if values else {}
        found.append({"QualificationTypeId": type_id, "Comparator": comparator, **integers, **more})

    if wanted.locales:
        require(LOCALE, "In", LocaleValues=[locale(code) for code in wanted.locales])
    if wanted.min_approval_percent is not None:
        require(APPROVAL_PERCENT, "GreaterThanOrEqualTo", wanted.min_approval_percent)
    if wanted.min_approved is not None:
        require(APPROVED_COUNT, "GreaterThanOrEqualTo", wanted.min_approved)
    if wanted.adult:
        require(ADULT, "EqualTo", 1, ActionsGuarded="PreviewAndAccept")
    if wanted.masters:
        require(SANDBOX_MASTERS if is_amazon_sandbox(options.endpoint) else MASTERS, "Exists")
    for custom in wanted.custom:
        require(custom.id, custom.comparator, *custom.values)
    if bar:
        require(bar, "DoesNotExist", ActionsGuarded="DiscoverPreviewAndAccept")
    return found


def locale(code: str) -> dict[str, str]:
    return dict(zip(("Country", "Subdivision"), code.split("-"), strict=False))
