"""The level and power of `compare_groups`, and the truth of split-half reliability, on real raters.

python -m benchmarks.groups test DATA_FOLDER... [--samples N] [--labellings N]
python -m benchmarks.groups reliability DATA_FOLDER... [--samples N]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from benchmarks.recording import load_ratings
from pairgauge import Study, reliability
from pairgauge.answers import Answers
from pairgauge.arrays import Bools, pair_items
from pairgauge.replication.group_test import Residuals
from pairgauge.replication.reliability import correlation
from pairgauge.results.estimate import Estimate

MOST_RATERS = 60
ANSWERS_PER_ITEM = 20
PERMUTATIONS = 199
EXTRA_NOISE = 0.2


def sample(ratings: pd.DataFrame, raters: np.ndarray, n_items: int, rng) -> pd.DataFrame:
    """The same number of each rater's answers, at random."""
    theirs = ratings[ratings["rater"].isin(raters)].sample(frac=1, random_state=rng)
    return theirs.groupby("rater").head(ANSWERS_PER_ITEM * n_items // len(raters))


def fit(rows: pd.DataFrame, n_items: int) -> Estimate:
    study = Study(range(n_items), high="different", progress=False)
    a, b = pair_items(n_items, rows["pair"].to_numpy())
    study.tell(zip(rows["rater"], a, b, rows["value"], strict=True))
    return study.estimate()


def swapped(ratings: pd.DataFrame, labels: np.ndarray, n_items: int, share: float, rng):
    """As if the labelled raters had been shown, for this share of the items, another item."""
    order, moved = np.arange(n_items), rng.choice(n_items, max(2, round(share * n_items)), False)
    order[moved] = np.roll(moved, 1)
    numbers = squareform(np.arange(n_items * (n_items - 1) // 2))
    renumbered = squareform(numbers[order][:, order], checks=False)[ratings["pair"]]
    return ratings.assign(pair=np.where(ratings["rater"].isin(labels), renumbered, ratings["pair"]))


def rejections(answers: Answers, fitted: np.ndarray, labels: Bools, rng) -> tuple[bool, bool]:
    found = Residuals.of(answers, fitted, np.arange(len(labels))).compare(labels, rng, PERMUTATIONS)
    return found.p_value <= 0.05, found.offset_p_value <= 0.05


def trials(folder: Path, samples: int, labellings: int) -> Iterator[tuple[str, bool]]:
    n_items, ratings = load_ratings(folder)
    rng, everyone = np.random.default_rng(0), ratings["rater"].unique()
    for _ in range(samples):
        raters = rng.permutation(everyone)[:MOST_RATERS]
        rows = sample(ratings, raters, n_items, rng)
        estimate = fit(rows, n_items)
        answers, fitted, size = estimate.answers, estimate.fit.mean, len(estimate.workers)
        for _ in range(labellings):
            half, quarter = (rng.permutation(size) < size // parts for parts in (2, 4))
            pattern, offset = rejections(answers, fitted, half, rng)
            yield from (("halves", pattern), ("halves: offset", offset))
            # The fit is kept, since one for each labelling would take hours.
            for case, chosen in (("noisier quarter", quarter), ("noisier rest", ~quarter)):
                noise = chosen[answers.rater] * rng.normal(0, EXTRA_NOISE, len(answers))
                noisy = replace(answers, value=answers.value + noise)
                pattern, offset = rejections(noisy, fitted, quarter, rng)
                yield from ((case, pattern), (f"{case}: offset", offset))
            narrow = np.where(half[answers.rater], 0.3 + 0.6 * answers.value, answers.value)
            yield "other scale", rejections(replace(answers, value=narrow), fitted, half, rng)[0]
        for share in (0.2, 0.4):
            second = raters[: len(raters) // 2]
            changed = fit(swapped(rows, second, n_items, share, rng), n_items)
            labels = np.isin(changed.workers, second)
            yield (
                f"{share:.0%} moved",
                rejections(changed.answers, changed.fit.mean, labels, rng)[0],
            )


def test(folders: list[Path], samples: int, labellings: int) -> None:
    rows = [(f.name, *each) for f in folders for each in trials(f, samples, labellings)]
    table = pd.DataFrame(rows, columns=["set", "case", "rejected"])
    shares = table.pivot_table("rejected", "set", "case", margins=True, sort=False)
    print(shares.to_string(float_format="{:.3f}".format))
    print(table["case"].value_counts().to_string())


def split_half(folders: list[Path], samples: int) -> None:
    """Against the correlation that a second sample of as many other raters really gives."""
    rows, rng = [], np.random.default_rng(0)
    for folder in folders:
        n_items, ratings = load_ratings(folder)
        for _ in range(samples):
            raters = rng.permutation(ratings["rater"].unique())[: 2 * MOST_RATERS]
            first, second = (
                fit(sample(ratings, part, n_items, rng), n_items)
                for part in np.array_split(raters, 2)
            )
            found = reliability(first, splits=1).matrix
            real = correlation(first.fit.mean, second.fit.mean)
            rows.append((folder.name, found.r, found.corrected, real))
    table = pd.DataFrame(rows, columns=["set", "halves", "corrected", "second sample"])
    print(table.groupby("set").mean().to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["test", "reliability"])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--samples", type=int, default=6)
    parser.add_argument("--labellings", type=int, default=30)
    given = parser.parse_args()
    with_raters = [folder for folder in given.folders if (folder / "ratings.csv").exists()]
    if given.what == "test":
        test(with_raters, given.samples, given.labellings)
    else:
        split_half(with_raters, given.samples)
