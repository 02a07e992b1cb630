"""From a results folder and sets of features to their scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from pairgauge.answer_frames import numbered_columns
from pairgauge.answers import UNNAMED
from pairgauge.comparison.choice_scores import RawChoices
from pairgauge.comparison.scores import MIN_REPEATED, Ceiling, RawAnswers
from pairgauge.errors import InputError
from pairgauge.features import Metric
from pairgauge.features.features import Features
from pairgauge.inputs.features import has_no_ids, read_features
from pairgauge.questions import KINDS
from pairgauge.questions.base import QuestionKind
from pairgauge.questions.choice import ChoiceKind
from pairgauge.results.saved import SavedDistances, read_results
from pairgauge.results.summary import stored_summary
from pairgauge.settings import check_choice
from pairgauge.text import guard

MIN_ITEMS_SCORED = 8
MIN_PAIRS_SCORED = 20
FEW_RATERS = 5
_Raw = RawAnswers | RawChoices


@dataclass(frozen=True, eq=False)
class Comparison:
    """How well each set of features predicts people's answers."""

    scores: pd.DataFrame
    """Best first: score, low, high, and behind, behind_low, behind_high for the gap to the best."""
    ceiling: Ceiling | None
    """None if the answers cannot give one; a note then says why."""
    level: float
    answers: int
    items: int
    raters: int | None
    """None if the answers do not name them."""
    notes: Sequence[str]
    chance: float | None = None
    """For choices, whose score is the share that is predicted, the score of guessing."""


def compare(
    results: Path | str, features: Any, *, metric: Metric = "euclidean", level: float = 0.95
) -> Comparison:
    """Score sets of features against the raw answers in a results folder.

    `features` is one set, a list of sets, or a dict of them by name. A set is anything that
    `read_features` takes.
    """
    check_choice("metric", metric, get_args(Metric))
    if not 0.5 <= level < 1:
        raise InputError(f"level is {level:g}; give a share from 0.5 to below 1, such as 0.95.")
    saved = read_results(results)
    sources = _named(features)
    bare = next(filter(has_no_ids, sources.values()), None)
    if bare and stored_summary(Path(results)).get("item_order") == "ratings":
        raise InputError(
            f"{bare} has no ids, and {results} was estimated with no list of the items, so nothing "
            "says which item each row is. Save the features as a table with ids, or estimate "
            "again with --items in the order of its rows."
        )
    sets = {name: read_features(each, saved.item_ids, name=name) for name, each in sources.items()}
    every, is_signed = _raw_answers(Path(results, "answers.csv"), saved)
    answers, notes = _covered(every, list(sets.values()))
    distances = {name: each.distances(*answers.ends, metric) for name, each in sets.items()}
    for name, apart in distances.items():
        if not np.ptp(apart):
            raise InputError(f"{name} puts every rated pair equally far apart. Leave it out.")
    ceiling = answers.ceiling(level)
    if ceiling is None:
        notes.append(
            f"There is no noise ceiling, because fewer than {MIN_REPEATED} {_noun(answers)} were "
            "answered by two different raters. To get one, set raters_per_pair to 2."
        )
    raters = len(np.unique(answers.raters)) if is_signed else None
    if raters is None or raters < FEW_RATERS:
        why = "are not named" if raters is None else f"number fewer than {FEW_RATERS}"
        notes.append(f"The raters {why}, so the intervals may not hold for other people.")
    scored = answers if is_signed else replace(answers, raters=np.zeros_like(answers.raters))
    return Comparison(
        scored.scores(distances, level),
        ceiling,
        level,
        len(answers.raters),
        len(np.unique(answers.items)),
        raters,
        [*(note for each in sets.values() for note in each.notes), *notes],
        1 / len(answers.kind.options) if isinstance(answers, RawChoices) else None,
    )


def _noun(answers: _Raw) -> str:
    return "questions" if isinstance(answers, RawChoices) else "pairs"


def _named(features: Any) -> dict[str, Any]:
    if isinstance(features, Mapping):
        named = {str(name): source for name, source in features.items()}
    else:
        sources = features if isinstance(features, list | tuple) else [features]
        named = {
            str(source) if isinstance(source, str | PathLike) else f"features {number}": source
            for number, source in enumerate(sources, 1)
        }
    if not named:
        raise InputError("Give at least one set of features.")
    return named


def _raw_answers(path: Path, saved: SavedDistances) -> tuple[_Raw, bool]:
    """The answers that are not excluded, and whether they name their raters."""
    table, kind = _answer_table(path)
    ids = pd.Index([guard(item_id) for item_id in saved.item_ids])
    items = np.column_stack([ids.get_indexer(pd.Index(table[end])) for end in kind.item_columns])
    values = np.zeros(len(table))
    if kind.rated:
        values = pd.to_numeric(table["rating"], errors="coerce").to_numpy(float)
    if (wrong := (items < 0).any(axis=1) | ~np.isfinite(values)).any():
        raise InputError(
            f"{path}, line {table.index[int(wrong.argmax())] + 1}: this is not an answer about the "
            "items in these results. Export or estimate again."
        )
    raters, names = pd.factorize(table["worker"])
    is_signed = not all(name.startswith(UNNAMED) for name in names)
    if isinstance(kind, ChoiceKind):
        return RawChoices(kind, raters, items), is_signed
    first, second = items.T
    # A folder does not record which end of its scale means "different". The estimate follows its
    # own answers, so the sign of their covariance tells. Nothing else is taken from it.
    fitted = saved.between(*(np.array(saved.item_ids, object)[end] for end in (first, second)))[0]
    if len(values) > 1 and np.cov(values, fitted)[0, 1] < 0:
        values = -values
    return RawAnswers(raters, first, second, values), is_signed


def _answer_table(path: Path) -> tuple[pd.DataFrame, QuestionKind]:
    """As text, under each row's number. A range or a histogram counts as its centre."""
    try:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
        kinds = [each() for each in KINDS.values()]
        kind = next((each for each in kinds if set(each.columns()) <= set(frame)), kinds[0])
        names = kind.columns()
        numbers, columns = numbered_columns(frame.filter([*names, "excluded"]), names)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read ratings or choices from {path}. {error}") from None
    return pd.DataFrame(dict(zip(names, columns, strict=True)), list(numbers)), kind


def _covered(every: _Raw, sets: Sequence[Features]) -> tuple[_Raw, list[str]]:
    """The answers that every set can predict, so that all are scored on the same ones."""
    known = np.logical_and.reduce([each.known for each in sets])
    answers = every.where(known[every.items].all(axis=1))
    items, noun = len(np.unique(answers.items)), _noun(answers)
    pairs = int(answers.questions.max()) + 1 if items else 0
    if items < MIN_ITEMS_SCORED or pairs < MIN_PAIRS_SCORED:
        raise InputError(
            f"The answers cover {pairs} {noun} of {items} items that have features in every set. "
            f"A comparison needs {MIN_PAIRS_SCORED} {noun} of {MIN_ITEMS_SCORED} items."
        )
    if isinstance(answers, RawAnswers) and not np.ptp(answers.values):
        raise InputError("Every answer is the same, so there is nothing to predict.")
    if left_out := len(every.raters) - len(answers.raters):
        return answers, [
            f"Left out {left_out:,} answers on {(~known).sum():,} items that some set lacks."
        ]
    return answers, []
