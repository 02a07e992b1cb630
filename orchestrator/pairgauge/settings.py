"""A study's choices, with their defaults and limits. Free of NumPy, so that `--help` is quick."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pairgauge.errors import InputError

High = Literal["different", "similar"]
Kind = Literal["rating", "same"]
Over = Literal["mean", "max"]
Selection = Literal["best", "random"]
Voting = Literal["simple", "weighted"]

MAX_ASKED = 10_000_000


@dataclass(frozen=True)
class Settings:
    """What every estimator is told of a study."""

    item_ids: Sequence[str]
    seed: int = 0
    over: Over = "mean"
    """Whether questions aim at the mean variance or the largest."""
    selection: Selection = "best"
    tolerate_conflicts: bool = False
    """Answers that an estimator cannot reconcile give a nearest fit and a note, not an error."""
    texts: Sequence[str] = ()
    """What each item says, for entity resolution."""

    def __post_init__(self) -> None:
        check_choice("over", self.over, get_args(Over))
        check_choice("selection", self.selection, get_args(Selection))
        for holds, rule in (
            (self.seed >= 0, "seed must be 0 or more"),
            (len(self.texts) in (0, self.n_items), "texts must have one entry for each item"),
            (all(isinstance(text, str) for text in self.texts), "texts must all be strings"),
        ):
            if not holds:
                raise InputError(f"{rule}.")

    @property
    def n_items(self) -> int:
        return len(self.item_ids)


def check_choice(name: str, given: str, choices: Sequence[str]) -> None:
    if given not in choices:
        raise InputError(f"{name} is {given!r}; use {' or '.join(map(repr, choices))}.")
