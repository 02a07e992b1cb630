"""Settings that were changed while a campaign was collecting answers."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from pairgauge.text import counted

# Their values name nobody, so a report or a shared folder may quote them.
_QUOTED = (
    *("selection", "mode", "estimator", "population", "seed", "raters_per_pair", "items"),
    *("target.", "budget.", "raters.select", "raters.max_tasks", "question.prompt"),
    *("question.widget", "question.language", "question.allow_range", "question.scale.step"),
)
_NAMED = ("question.", "raters.", "crowd.", "target", "features")


class Amendment(NamedTuple):
    """One change of one setting, in the words of the campaign's history."""

    answers: int
    """How many had been collected."""
    setting: str
    old: str | None
    """None if `new` describes the change."""
    new: str

    @staticmethod
    def matters(setting: str) -> bool:
        return setting.startswith((*_QUOTED, *_NAMED))

    def __str__(self) -> str:
        if self.old is None:
            return f"{self.setting} ({self.new})"
        if not self.setting.startswith(_QUOTED):
            return self.setting
        return f"{self.setting} from \u201c{self.old}\u201d to \u201c{self.new}\u201d"


def amendments_in_words(amendments: Iterable[Amendment]) -> list[str]:
    """A sentence for each time that settings were changed."""
    return [
        f"After {counted(answers, 'collected answer')}, we changed {'; '.join(map(str, changed))}."
        for answers, changed in groupby(amendments, lambda each: each.answers)
    ]
