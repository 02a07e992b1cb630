"""A study's choices, with their defaults and limits. Free of NumPy, so that `--help` is quick."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pairgauge.errors import InputError

High = Literal["different", "similar"]
Kind = Literal["rating", "same"]
Over = Literal["mean", "max"]
Selection = Literal["best", "random"]
Aggregation = Literal["convolution", "average"]
Voting = Literal["simple", "weighted"]

MAX_BUCKETS = 64
MAX_ASKED = 10_000_000


@dataclass(frozen=True)
class Settings:
    """Each method reads the settings that concern it."""

    item_ids: Sequence[str]
    seed: int = 0
    over: Over = "mean"
    """Whether questions aim at the mean variance or the largest."""
    selection: Selection = "best"
    buckets: int = 4
    aggregation: Aggregation = "convolution"
    """Conv-Inp-Aggr, or the BL-Inp-Aggr baseline."""
    relaxation: float = 1.0
    """The constant c of the relaxed triangle inequality."""
    least_squares_weight: float = 0.5
    """The λ of LS-MaxEnt-CG."""
    tolerate_conflicts: bool = False
    """Answers that an estimator cannot reconcile give a nearest fit and a note, not an error."""
    texts: Sequence[str] = ()
    """What each item says, for entity resolution."""

    def __post_init__(self) -> None:
        check_choice("over", self.over, get_args(Over))
        check_choice("selection", self.selection, get_args(Selection))
        check_choice("aggregation", self.aggregation, get_args(Aggregation))
        for holds, rule in (
            (self.seed >= 0, "seed must be 0 or more"),
            (2 <= self.buckets <= MAX_BUCKETS, f"buckets must be from 2 to {MAX_BUCKETS}"),
            (self.relaxation >= 1, "relaxation must be 1 or more"),
            (0 < self.least_squares_weight < 1, "least_squares_weight must be between 0 and 1"),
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
