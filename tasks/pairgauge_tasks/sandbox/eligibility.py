"""Whether a worker meets a HIT's qualification requirements."""

import operator
from collections.abc import Sequence
from typing import Any

from pairgauge_tasks.mturk import hit_type
from pairgauge_tasks.sandbox.forgetting import hidden
from pairgauge_tasks.sandbox.market import Market

SYSTEM_SCORES = {
    hit_type.APPROVAL_PERCENT: 100,
    hit_type.APPROVED_COUNT: 1_000_000,
    hit_type.ADULT: 1,
    hit_type.MASTERS: 1,
    hit_type.SANDBOX_MASTERS: 1,
}
"""Every worker's approval statistics are perfect."""
ORDERINGS = {
    "LessThan": operator.lt,
    "LessThanOrEqualTo": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqualTo": operator.ge,
}


def _is_own_type(market: Market, type_id: str) -> bool:
    return market.one("SELECT 1 FROM qualification_types WHERE id = ?", type_id) is not None


def is_assumed(market: Market, type_id: str) -> bool:
    """Qualifications that the sandbox did not create count as met, so that a rehearsal runs."""
    named = any(custom.id == type_id for custom in market.wanted.custom)
    return named and not _is_own_type(market, type_id)


def qualifies(market: Market, worker: str, requirements: Sequence[dict[str, Any]]) -> bool:
    names = worker, hidden(market.db, worker)
    blocked = market.one("SELECT 1 FROM blocks WHERE worker IN (?, ?)", *names)
    return not blocked and all(_meets(market, worker, wanted) for wanted in requirements)


def _meets(market: Market, worker: str, wanted: dict[str, Any]) -> bool:
    type_id, comparator = wanted["QualificationTypeId"], str(wanted["Comparator"])
    if is_assumed(market, type_id):
        return True
    if type_id == hit_type.LOCALE:
        home = hit_type.locale(next(iter(market.wanted.locales), "US"))
        matches = any(place.items() <= home.items() for place in wanted.get("LocaleValues", ()))
        return comparator == "Exists" or (
            comparator != "DoesNotExist" and matches == (comparator in ("EqualTo", "In"))
        )
    sql = "SELECT value FROM qualifications WHERE type_id = ? AND worker = ? AND status = 'Granted'"
    granted = market.one(sql, type_id, worker)
    score = granted[0] if granted else SYSTEM_SCORES.get(type_id)
    if score is None or comparator in ("Exists", "DoesNotExist"):
        return (score is None) == (comparator == "DoesNotExist")
    if comparator in ORDERINGS:
        return bool(ORDERINGS[comparator](score, wanted["IntegerValues"][0]))
    return (score in wanted["IntegerValues"]) == (comparator in ("EqualTo", "In"))
