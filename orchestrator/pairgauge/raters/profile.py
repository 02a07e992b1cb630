"""Each rater's agreement, group and flag, computed from the answers."""

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Ints, NamedArrays
from pairgauge.fit import Fit
from pairgauge.raters.agreement import agreement
from pairgauge.raters.copies import copied
from pairgauge.raters.groups import NO_GROUP, find_groups

LOW_AGREEMENT = 0.15
MIN_ANSWERS = 20
REASONS = {
    "random": "answers look unrelated to the items",
    "constant": "gives nearly the same answer to everything",
    "reversed": "seems to use the scale back to front",
}
CHOICE_REASONS = REASONS | {"reversed": "seems to choose the opposite of what is asked"}


def profile(answers: Answers, fit: Fit | None) -> NamedArrays:
    """The columns `agreement`, `group` (0 for none), `flag` and `reason`.

    The flag is the estimator's, except that nobody is flagged for sharing a minority's view.
    """
    agreeing, groups = agreement(answers, fit), find_groups(answers)
    table = fit.rater_table() if fit else {}
    flags = np.where(groups > 1, "", table.get("flag", np.full(answers.n_raters, "")))
    counts = np.bincount(answers.rater, minlength=answers.n_raters)
    unrelated = (agreeing < LOW_AGREEMENT) & (counts >= MIN_ANSWERS)
    if answers.are_choices and unrelated.any():
        # A choice says little, and chosen questions are hard, so the gap must be beyond chance.
        error = (counts.clip(1) * (answers.options - 1)) ** -0.5
        unrelated &= agreeing + 2 * error < np.nanmedian(agreeing)
    words = CHOICE_REASONS if answers.are_choices else REASONS
    named = [words.get(flag, str(flag)) for flag in flags]
    copying = 2 * np.bincount(answers.rater, copied(answers), answers.n_raters) >= counts.clip(1)
    reasons = [_reason(*facts) for facts in zip(named, groups, unrelated, copying, strict=True)]
    return {"agreement": agreeing, "group": groups, "flag": flags, "reason": np.array(reasons, str)}


def describe_groups(groups: Ints) -> list[str]:
    """A sentence if there are groups, and otherwise none."""
    if not groups.any():
        return []
    *first, last = map(str, np.bincount(groups[groups != NO_GROUP])[1:])
    return [
        f"The raters fall into groups of {', '.join(first)} and {last} that see the items "
        "differently, so one matrix cannot suit them all."
    ]


def _reason(flag: str, group: int, unrelated: bool, copying: bool) -> str:
    if group > 1:
        return f"sees the items as group {group} does"
    if flag:
        return flag
    if copying:
        return "repeats answers that were already given"
    return "does not agree with the others" if unrelated else ""
