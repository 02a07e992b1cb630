"""What features and `over="neighbours"` are worth.

    python -m benchmarks.latent_features held-out DATA_SET [--features FILE.npy]
    python -m benchmarks.latent_features unrated DATA_SET [--features FILE.npy]
    python -m benchmarks.latent_features neighbours [DATA_SET...] [--items 500]
    python -m benchmarks.latent_features time

`held-out` predicts real ratings that the fit has not seen. `unrated` does so for a fifth of the
items that it has never seen. `neighbours` gives the recall of the ten nearest, on simulated shapes
unless sets are named. Features are the set's content/features.npy by default.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from scipy.stats import gmean

from benchmarks.latent_shapes import simulate
from benchmarks.recording import Recording, load, load_ratings
from pairgauge import Estimate, Study
from pairgauge.arrays import Floats, pair_items
from pairgauge.settings import NEIGHBOURS

HELD_OUT, UNRATED, UNRATED_BUDGET = 40_000, 0.2, 40
BUDGETS = [2, 3, 5, 7, 10]


def ratings(args: argparse.Namespace) -> tuple[pd.DataFrame, Floats]:
    """The ratings in random order, and the features."""
    n_items, table = load_ratings(args.folders[0])
    table["a"], table["b"] = pair_items(n_items, table["pair"].to_numpy())
    features = np.load(args.features or args.folders[0] / "content/features.npy")
    return table.sample(frac=1, random_state=0), features


def fitted(ids: list[int], table: pd.DataFrame, features: Floats | None) -> Estimate:
    study = Study(ids, high="different", features=features)
    study.tell(table[["rater", "a", "b", "value"]].itertuples(index=False))
    return study.estimate()


def held_out(args: argparse.Namespace) -> None:
    table, features = ratings(args)
    test, ids = table[-HELD_OUT:], list(range(len(features)))
    print(f"The held-out ratings have a variance of {test['value'].var():.4f}.")
    for given, budget in ((features, 3), (features, 10), (features, 20), (None, 10), (None, 50)):
        mean = fitted(ids, table[: budget * len(ids)], given).fit.mean[test["pair"]]
        name, error = "none" if given is None else "given", np.mean((mean - test["value"]) ** 2)
        print(f"features {name}, {budget} answers an item: squared error {error:.4f}", flush=True)


def unrated(args: argparse.Namespace) -> None:
    table, features = ratings(args)
    is_new = np.random.default_rng(0).random(len(features)) < UNRATED
    hidden, rated = is_new[table["a"]] | is_new[table["b"]], np.flatnonzero(~is_new)
    known, test = table[~hidden][: UNRATED_BUDGET * len(rated)], table[hidden]
    mean, sd = fitted(rated.tolist(), known, features[rated]).predict(
        features[test["a"]], features[test["b"]]
    )
    cosine = pdist(features, "cosine")
    curve = np.polyval(np.polyfit(cosine[known["pair"]], known["value"], 3), cosine[test["pair"]])
    miss = test["value"] - mean
    print(f"Squared error {np.mean(miss**2):.4f}; a cubic in the cosine distance", end=" ")
    print(f"{np.mean((test['value'] - curve) ** 2):.4f}; a constant {test['value'].var():.4f}")
    # Two raters' misses on one pair share the error of the prediction, and nothing else.
    by_pair = pd.DataFrame({"n": 1, "sum": miss, "squares": miss**2}).groupby(test["pair"]).sum()
    products = (by_pair["sum"] ** 2 - by_pair["squares"]).sum()
    real = np.sqrt(products / (by_pair["n"] * (by_pair["n"] - 1)).sum())
    print(f"RMSE of the distances {real:.3f}, claimed {np.sqrt(np.mean(sd**2)):.3f}")


def recall(data: Recording, distances: Floats) -> float:
    truth, found = (
        np.argsort(squareform(condensed + 1), axis=1)[:, 1 : NEIGHBOURS + 1]
        for condensed in (data.truth, distances)
    )
    return float(np.mean((truth[:, :, None] == found[:, None]).any(axis=2)))


def rough_features(data: Recording) -> Floats:
    """Classical scaling of the truth in 12 dimensions, plus noise of half its size."""
    squared = squareform(data.truth**2)
    squared -= squared.mean(axis=0)
    values, vectors = np.linalg.eigh(squared.mean(axis=1, keepdims=True) - squared)
    points = vectors[:, -12:] * np.sqrt(values[-12:].clip(0))
    return np.random.default_rng(0).normal(points, 0.5 * points.std())


def recalls(data: Recording, over: str, budgets: list[int], args: argparse.Namespace) -> Floats:
    """The recall at each budget. Also prints the real over the claimed error of the nearest."""
    nearest = np.argsort(squareform(data.truth + 1), axis=1)[:, 1 : NEIGHBOURS + 1]
    features, rows = rough_features(data) if args.with_features else None, []
    for study in data.replay(budgets, args.seed, over=over, features=features, growth=0.3):
        estimate = study.estimate()
        misses = np.take_along_axis(estimate.matrix - squareform(data.truth), nearest, 1)
        ratio = np.sqrt(np.mean(misses**2) / estimate.variance("neighbours"))
        rows.append([recall(data, estimate.fit.mean), ratio])
    cells = (" ".join(f"{figure:.2f}" for figure in column) for column in np.transpose(rows))
    print(data.name, over, *cells, sep=" | ", flush=True)
    return np.array(rows)[:, 0]


def neighbours(args: argparse.Namespace) -> None:
    simulated = (simulate(shape, args.items, args.seed) for shape in args.shapes)
    longer = [*args.budgets, 3 * args.budgets[-1] // 2, 5 * args.budgets[-1] // 2]
    print("set | over | recall at", *longer, "| real / claimed error of the nearest")
    for data in map(load, args.folders) if args.folders else simulated:
        usual = np.maximum.accumulate(recalls(data, "mean", longer, args))
        needed = np.interp(recalls(data, "neighbours", args.budgets, args), usual, np.log(longer))
        savings = np.exp(needed) / args.budgets
        print("  saving", *savings.round(2), f"| mean {gmean(savings):.2f}", flush=True)


def timing(_: argparse.Namespace) -> None:
    print("items | answers an item | CPU seconds without features | with 384 of them")
    # The first, tiny study includes any compiling.
    for n_items, budget in ((10, 5), (100, 20), (1000, 4), (1000, 40)):
        data, rng = simulate("cube", n_items, 0), np.random.default_rng(0)
        pairs, seconds = rng.integers(len(data.truth), size=budget * n_items), []
        rows = pairs, *data.answer(pairs, rng)
        for features in (None, rng.normal(size=(n_items, 384))):
            study = Study(range(n_items), high="different", features=features)
            data.tell(study, *rows)
            start = time.process_time()
            study.estimate().variance()
            seconds.append(f"{time.process_time() - start:.2f}")
        print(n_items, budget, *seconds, sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = {"held-out": held_out, "unrated": unrated, "neighbours": neighbours, "time": timing}
    parser.add_argument("part", choices=parts)
    parser.add_argument("folders", nargs="*", type=Path, metavar="DATA_SET")
    parser.add_argument("--features", type=Path)
    parser.add_argument("--with-features", action="store_true", help="for `neighbours`")
    parser.add_argument("--items", type=int, default=500)
    parser.add_argument("--shapes", nargs="+", default=["catalogue", "cube", "topics"])
    parser.add_argument("--budgets", nargs="+", type=int, default=BUDGETS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    parts[args.part](args)


if __name__ == "__main__":
    main()
