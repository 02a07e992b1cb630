"""A study's choices, with their defaults and limits. Free of NumPy, so that `--help` is quick."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, get_args

from pairgauge.errors import InputError

if TYPE_CHECKING:
    from pairgauge.features.features import Features

High = Literal["different", "similar"]
Over = Literal["mean", "max", "neighbours"]
Population = Literal["crowd", "raters"]
Selection = Literal["best", "random"]
Voting = Literal["simple", "weighted"]

MAX_ASKED = 10_000_000
# How many of an item's nearest count with `over="neighbours"`.
NEIGHBOURS = 10
# A target is not met while the real squared error may well be this many times it.
MOST_EXCESS = 1.2**2


@dataclass(frozen=True)
class Settings:
    """What every estimator is told of a study."""

    item_ids: Sequence[str]
    seed: int = 0
    kind: str = "rating"
    """The name of the kind of question."""
    over: Over = "mean"
    """Whether questions aim at the mean variance, the largest, or that of each item's nearest."""
    population: Population = "crowd"
    """Whose mean answer a distance is: the crowd's from which raters come, or these raters' own."""
    selection: Selection = "best"
    tolerate_conflicts: bool = False
    """Answers that an estimator cannot reconcile give a nearest fit and a note, not an error."""
    texts: Sequence[str] = ()
    """What each item says, for entity resolution."""
    features: "Features | None" = None
    """What is known of the items before anyone rates them."""

    def __post_init__(self) -> None:
        check_choice("over", self.over, get_args(Over))
        check_choice("population", self.population, get_args(Population))
        check_choice("selection", self.selection, get_args(Selection))
        for holds, rule in (
            (isinstance(self.seed, Integral), "seed must be a whole number"),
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
