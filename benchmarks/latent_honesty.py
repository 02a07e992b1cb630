"""Whether the default estimator's claimed error is its real one, at every size.

    python -m benchmarks.latent_honesty sizes [--items 16 100 1000] [--shapes ring tags]
    python -m benchmarks.latent_honesty listed [--items 100 500] [--shapes ring tags]
    python -m benchmarks.latent_honesty raters DATA_SET...
    python -m benchmarks.latent_honesty held-out DATA_SET...

`sizes` simulates studies, and `listed` checks what they say of the neighbours that they list.
`raters` compares two random groups of five real raters. `held-out` predicts real ratings that the
fit has not seen, and needs no complete matrix.
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial.distance import squareform

from benchmarks.latent_shapes import SHAPES, simulate
from benchmarks.recording import load, load_ratings
from pairgauge import Study
from pairgauge.arrays import Floats, pair_items

BUDGETS = (2, 4, 10, 20, 40, 80)
FALSE_STOP, NEIGHBOURS, GROUP = 1.2, 10, 5


def replay(shape: str, n_items: int, seed: int) -> Iterator[list[float]]:
    """At each budget: squared error, variance, two coverages, a false stop, convergence."""
    data, rng = simulate(shape, n_items, seed), np.random.default_rng(seed)
    study = Study(range(n_items), high="different", seed=seed)
    truth = squareform(data.truth) + np.diag(np.full(n_items, np.inf))
    nearest = np.argpartition(truth, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    for more in np.diff(BUDGETS, prepend=0):
        data.ask_and_tell(study, more * n_items, rng)
        estimate = study.estimate()
        low, high = estimate.fit.interval(0.9)
        covered, error = (low <= data.truth) & (data.truth <= high), data.rmse(estimate.fit.mean)
        near = np.take_along_axis(squareform(covered), nearest, axis=1).mean()
        is_false = estimate.meets((error / FALSE_STOP) ** 2)
        yield [
            error**2,
            estimate.variance(),
            covered.mean(),
            near,
            is_false,
            estimate.fit.converged,
        ]


def sizes(args: argparse.Namespace) -> None:
    print("shape | items | real / claimed at", *BUDGETS, "| 90% coverage | of the ten nearest at")
    for n_items in args.items:
        for shape in args.shapes:
            seeds = range(args.seed, args.seed + max(1, args.effort // n_items))
            runs = np.array([list(replay(shape, n_items, seed)) for seed in seeds])
            error, variance, covered, near, _, _ = runs.mean(axis=0).T
            false, converged = runs[..., 4:].sum(axis=(0, 1))
            cells = _row(np.sqrt(error / variance)), f"{covered.mean():.2f}", _row(near)
            counts = f"{false:.0f} false stops, {converged:.0f} converged, of {runs[..., 0].size}"
            print(
                shape,
                n_items,
                *cells,
                counts,
                f"RMSE {_row(np.sqrt(error), 3)}",
                sep=" | ",
                flush=True,
            )


def listed(args: argparse.Namespace) -> None:
    print("shape | items | answers an item | mean probability | share that is right | covered")
    for n_items, shape in product(args.items, args.shapes):
        data, budgets = simulate(shape, n_items, args.seed), BUDGETS[1:4]
        truth = squareform(data.truth) + np.diag(np.full(n_items, np.inf))
        for budget, study in zip(budgets, data.replay(budgets, args.seed), strict=True):
            table = study.estimate().neighbours(k=5)
            real = truth[table["item"], table["neighbour"]]
            is_right = real <= np.sort(truth)[table["item"], 4]
            covered = abs(table["distance"] - real) <= 1.645 * table["sd"]
            shares = np.mean([table["probability"], is_right, covered], axis=1)
            print(shape, n_items, budget, _row(shares), sep=" | ", flush=True)


def _row(figures: Floats, digits: int = 2) -> str:
    return " ".join(f"{figure:.{digits}f}" for figure in figures)


def raters(args: argparse.Namespace) -> None:
    print("set | share of pairs that differ at the 5% level, with its standard error")
    for data in map(load, args.folders):
        assert data.ratings is not None, f"{data.name} holds no raters' own answers."
        table, rng, shares = data.ratings, np.random.default_rng(args.seed), []
        for _ in range(args.splits):
            fits = []
            for group in rng.permutation(table["rater"].unique())[: 2 * GROUP].reshape(2, -1):
                study = Study(range(data.n_items), high="different")
                data.tell(
                    study,
                    *(column.to_numpy() for _, column in table[table["rater"].isin(group)].items()),
                )
                fits.append(study.estimate().fit)
            one, other = fits
            shares.append(
                np.mean((one.mean - other.mean) ** 2 > 1.96**2 * (one.variance + other.variance))
            )
        error = np.std(shares) / np.sqrt(len(shares))
        print(f"{data.name} | {np.mean(shares):.1%} ± {error:.1%}", flush=True)


def held_out(args: argparse.Namespace) -> None:
    print("set | answers an item | squared error on held-out ratings | expected | R-hat")
    for folder in args.folders:
        n_items, table = load_ratings(folder)
        table = table.sample(frac=1, random_state=args.seed)
        first, second = pair_items(n_items, table["pair"].to_numpy())
        rows = list(zip(table["rater"], first, second, table["value"], strict=True))
        test = table[-len(table) // 3 :]
        for budget in (b for b in (3, 6, 10, 20, 40, 80) if b * n_items <= len(table) - len(test)):
            study = Study(range(n_items), high="different", seed=args.seed)
            study.tell(rows[: budget * n_items])
            fit, pairs = study.estimate().fit, test["pair"].to_numpy()
            _, noise = fit.predict(pairs, np.full(len(pairs), len(rows)))
            error = np.mean((fit.mean[pairs] - test["value"]) ** 2)
            expected = np.mean(fit.variance[pairs] + noise)
            r_hat = getattr(fit, "r_hat", np.nan)
            print(
                f"{folder.name} | {budget} | {error:.4f} | {expected:.4f} | {r_hat:.2f}", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = {"sizes": sizes, "listed": listed, "raters": raters, "held-out": held_out}
    parser.add_argument("part", choices=parts)
    parser.add_argument("folders", nargs="*", type=Path, metavar="DATA_SET")
    parser.add_argument("--items", nargs="+", type=int, default=[16, 100, 1000, 3000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--effort", type=int, default=100, help="seeds times items")
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    parts[args.part](args)


if __name__ == "__main__":
    main()
