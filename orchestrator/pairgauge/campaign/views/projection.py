"""What reaching the target is likely to take, if the recent rounds' trend holds."""

import math
from collections.abc import Sequence
from statistics import linear_regression

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.tables import RoundRow
from pairgauge.money import to_decimal
from pairgauge.results.summary import Projection, Summary

FEWEST_ROUNDS = 3
FARTHEST = 100
"""How many times the answers so far the trend may be carried."""
RETURNING_TASKS = 1.5
"""Above this many tasks a rater, further tasks cannot be counted on to bring new people."""
MORE_PEOPLE = (
    "The target needs more people, not more answers from the same ones. Recruit more, or set "
    "population to raters if only these people's view matters."
)


def raters_needed(config: Config, raters: int, crowd_variance: float | None) -> int | None:
    """None unless the luck of who came, which falls as 1 / raters, is alone above the target."""
    if not (raters and config.target and crowd_variance):
        return None
    needed = math.ceil(raters * crowd_variance / config.target.variance)
    return needed if needed > raters else None


def lacks_people(config: Config, summary: Summary) -> bool:
    """Whether the campaign, as it is going, will not get the raters that it needs."""
    if (needed := summary["raters_needed"]) is None:
        return False
    earlier, excluded = summary["earlier"], summary["excluded"]
    recruited = (summary["raters"] or 0) - earlier["raters"]
    tasks = (summary["answers"] - earlier["answers"]) / config.pay.pairs_per_task
    # An excluded person has used a place of the budget, and an earlier one has not.
    most = (config.budget.raters or math.inf) + earlier["raters"] - excluded["raters"]
    return tasks > RETURNING_TASKS * recruited or needed > most


def project(history: Sequence[RoundRow], target: float) -> Projection | None:
    """Further answers, money and seconds, from a power law through the latest rounds."""
    fitted = [row for row in history if row.answers and row.variance]
    # An erasure or a withdrawal leaves earlier rounds that had more answers than there now are.
    fitted = [row for row in fitted if row.answers < fitted[-1].answers] + fitted[-1:]
    if len(fitted) < FEWEST_ROUNDS:
        return None
    last = fitted[-1]
    recent = [row for row in fitted if row.answers >= last.answers / 3]
    recent = max(recent, fitted[-FEWEST_ROUNDS:], key=len)
    slope, _ = linear_regression(
        [math.log(row.answers) for row in recent], [math.log(row.variance) for row in recent]
    )
    gap = max(0.0, math.log(last.variance / target))
    if slope >= 0 or gap / -slope > math.log(FARTHEST):
        return None
    more = last.answers * math.expm1(gap / -slope)
    share = more / (last.answers - recent[0].answers)
    return {
        "answers": math.ceil(more),
        "money": to_decimal(math.ceil(share * (last.spent - recent[0].spent))),
        "seconds": round(share * (last.at - recent[0].at)),
    }
