"""A study's choices, with their defaults and limits. Free of NumPy, so that `--help` is quick."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, get_args

from pairgauge.errors import InputError

High = Literal["different", "similar"]
Over = Literal["mean", "max"]
Selection = Literal["best", "random"]
Voting = Literal["simple", "weighted"]

MAX_ASKED = 10_000_000


@dataclass(frozen=True)
class Settings:
    """What every estimator is told of a study."""

    item_ids: Sequence[str]
    seed: int = 0
    kind: str = "rating"
    """The name of the kind of question."""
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


def per_item(name: str, entries: Iterable[Any]) -> list[Any]:
    """Refuses what would iterate as something else: a table's column names, a path's letters."""
    is_path = isinstance(entries, PathLike) or (isinstance(entries, str) and not entries.isalnum())
    if is_path or hasattr(entries, "columns"):
        raise InputError(
            f"{name} needs one entry for each item, such as a list or one column of a table. "
            "`pairgauge.read_items` reads a file."
        )
    return list(entries)
