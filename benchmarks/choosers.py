"""Groups of raters, and the intervals of `pairgauge compare`, when the answers are choices.

python -m benchmarks.choosers recorded DATA_FOLDER... | simulated | compare
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from benchmarks.raters.reporting import show
from pairgauge.answers import Answers
from pairgauge.arrays import Ints
from pairgauge.comparison.choice_scores import RawChoices
from pairgauge.questions import KINDS
from pairgauge.questions.chances import simulated_choices
from pairgauge.raters.groups import find_groups

CHOICE_KINDS = [KINDS["triplet"](), KINDS["odd-one-out"]()]
MINORITY, TRIALS, ANSWERS_PER_ITEM = 0.3, 10, (20, 50, 150)
ITEMS, RATERS, EACH, NOISE = 30, 30, 50, 0.3


def groups_of(kind, n_items: int, items: Ints, rater: Ints) -> Ints:
    return find_groups(Answers.of(kind, n_items, items, 0.0 * rater, rater, rater.max() + 1))


def recorded(folders: list[Path]) -> None:
    """A second view is planted by giving a minority's choices to a shuffled list of the items."""
    rows, rng = [], np.random.default_rng(0)
    for folder in folders:
        meta, table = (
            json.loads((folder / "meta.json").read_text()),
            pd.read_csv(folder / "choices.csv"),
        )
        if (rater := pd.factorize(table.pop("worker"))[0]).max() < 0:
            continue
        kind, size = KINDS[meta["kind"]](), meta["n_items"]
        items, began = pd.factorize(table.to_numpy().ravel())[0].reshape(-1, 3), time.process_time()
        sizes = np.bincount(groups_of(kind, size, items, rater))[1:].tolist()
        row = {"set": folder.name, "groups": sizes, "seconds": time.process_time() - began}
        false, misplaced = 0, []
        for per_item in ANSWERS_PER_ITEM:
            row[per_item] = 0
            for _ in range(TRIALS):
                kept = rng.permutation(len(rater))[: per_item * size]
                minority = rng.permutation(rater.max() + 1) < MINORITY * (rater.max() + 1)
                some, who = items[kept], rater[kept]
                false += groups_of(kind, size, some, rng.permutation(who)).any()
                moved = np.where(minority[who, None], rng.permutation(size)[some], some)
                found = groups_of(kind, size, moved, who)
                row[per_item] += found.max() == 2
                if found.max() == 2:
                    misplaced += (found != 1 + minority[: len(found)])[found > 0].tolist()
        rows.append(row | {"false": false, "misplaced": np.mean(misplaced or [np.nan])})
    show(rows, 2)


def triples(count: int, rng: np.random.Generator, n_items: int = ITEMS) -> Ints:
    return rng.random((count, n_items)).argsort(axis=1)[:, :3]


def simulated() -> None:
    """Each crowd gives, for a rater's number, what they see, their noise and their questions."""
    rows = []
    for kind in CHOICE_KINDS:
        for seed in range(TRIALS):
            rng = np.random.default_rng(seed)
            one, other = (squareform(pdist(rng.normal(size=(ITEMS, 3)))) for _ in range(2))
            lists = [triples(EACH, rng), triples(EACH, rng)]
            half = ITEMS // 2
            for name, raters in {
                "one view": [(one, NOISE, None)] * RATERS,
                "unequal noise": [(one, 0.1, None), (one, 1.5, None)] * (RATERS // 2),
                "guessers, reversed": [(one, NOISE, None)] * 18
                + [(one, 99, None), (-one, NOISE, None)] * 6,
                "two lists of questions": [(one, NOISE, lists[at % 2]) for at in range(RATERS)],
                "two sets of items": [
                    (one, NOISE, triples(EACH, rng, half) + at % 2 * half) for at in range(RATERS)
                ],
                "two views": [(one, NOISE, None), (other, NOISE, None)] * (RATERS // 2),
                "a fifth with another": [(one, NOISE, None)] * 24 + [(other, NOISE, None)] * 6,
            }.items():
                items = [
                    simulated_choices(
                        kind, seen, noise, triples(EACH, rng) if asked is None else asked, rng
                    )
                    for seen, noise, asked in raters
                ]
                found = groups_of(kind, ITEMS, np.vstack(items), np.arange(RATERS).repeat(EACH))
                rows.append((name, type(kind).__name__, found.any()))
    table = pd.DataFrame(rows, columns=["crowd", "kind", "groups"])
    print(table.pivot_table("groups", "crowd", "kind", "sum", sort=False).to_string())


def compare(trials: int = 400) -> None:
    """The truth is the share predicted for new items and raters. The features are noisy points."""
    rows, rng = [], np.random.default_rng(0)

    def trial(kind, n_items: int, raters: int, shown: Ints) -> tuple[RawChoices, np.ndarray]:
        points, rater = rng.normal(size=(n_items, 4)), rng.integers(raters, size=len(shown))
        options = shown[:, np.array(kind.options)]
        gaps = np.subtract(*(points[options[..., at]] for at in kind.closest))
        seen = np.linalg.norm(gaps * rng.lognormal(0, 0.3, (raters, 1, 4))[rater], axis=2)
        seen = rng.normal(seen, 0.5 * rng.lognormal(0, 0.4, (raters, 1))[rater])
        raw = RawChoices(kind, rater, options[np.arange(len(shown)), seen.argmin(axis=1)])
        features = rng.normal(points, 0.5)
        return raw, np.linalg.norm(np.subtract(*features[np.array(raw.ends)]), axis=1)

    for kind in CHOICE_KINDS:
        _, apart = trial(kind, 900_000, 300_000, np.arange(900_000).reshape(-1, 3))
        truth = np.mean(apart.reshape(-1, len(kind.options)).argmin(axis=1) == 0)
        for n_items, raters, answers in ((16, 20, 2000), (100, 5, 2000), (300, 100, 1500)):
            held = 0
            for _ in range(trials):
                raw, apart = trial(kind, n_items, raters, triples(answers, rng, n_items))
                _, low, high, *_ = raw.scores({"": apart}, 0.95).iloc[0]
                held += low <= truth <= high
            rows.append({"kind": type(kind).__name__, "items": n_items, "held": held / trials})
    show(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["recorded", "simulated", "compare"])
    parser.add_argument("folders", type=Path, nargs="*")
    given = parser.parse_args()
    {"recorded": lambda: recorded(given.folders), "simulated": simulated, "compare": compare}[
        given.what
    ]()
