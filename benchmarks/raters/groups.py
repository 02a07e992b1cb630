"""Groups of raters: in the recordings as they are, and with a second view planted in them"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.raters.recordings import Recording
from benchmarks.raters.reporting import show
from pairgauge.answers import Answers
from pairgauge.arrays import Bools, pair_items, pair_numbers
from pairgauge.raters.groups import find_groups

MINORITY, TRIALS = 0.3, 5
ANSWERS_PER_PAIR = (1, 2, 5, np.inf)


def thinned(answers: Answers, per_pair: float, rng: np.random.Generator) -> Answers:
    kept = rng.random(len(answers)) < per_pair * len(np.unique(answers.pair)) / len(answers)
    columns = ("pair", "rater", "value", "half_width")
    return replace(answers, **{name: getattr(answers, name)[kept] for name in columns})


def planted(answers: Answers, minority: Bools, rng: np.random.Generator) -> Answers:
    """The minority's ratings are given to other items, which makes a view as coherent as theirs."""
    relabelled = rng.permutation(answers.n_items)
    a, b = (relabelled[ends] for ends in pair_items(answers.n_items, answers.pair))
    moved = pair_numbers(answers.n_items, a, b)
    return replace(answers, pair=np.where(minority[answers.rater], moved, answers.pair))


def run(data: Path, images: Path) -> None:
    rows, rng = [], np.random.default_rng(0)
    for recording in Recording.all_in(data / "human") + Recording.all_in(data / "sparse"):
        answers = recording.answers
        row: dict[str, object] = {
            "set": recording.name,
            "groups as recorded": find_groups(answers).max(),
        }
        false, misplaced = [], []
        for per_pair in ANSWERS_PER_PAIR:
            found = 0
            for _ in range(TRIALS):
                some = thinned(answers, per_pair, rng)
                if per_pair < np.inf:
                    false.append(find_groups(some).any())
                minority = rng.permutation(answers.n_raters) < MINORITY * answers.n_raters
                groups = find_groups(planted(some, minority, rng))
                found += groups.max() == 2
                misplaced += (groups != 1 + minority)[groups > 0].tolist()
            row[f"found at {per_pair:g} a pair"] = found / TRIALS
        rows.append(
            row
            | {
                "false groups": f"{sum(false)}/{len(false)}",
                "misplaced": np.mean(misplaced or [np.nan]),
            }
        )
    show(rows, 2)
