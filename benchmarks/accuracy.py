"""Error against answers, for the default estimator and its peers, on replayed ratings.

    python -m benchmarks.accuracy DATA_SET... [--simulated] [--plot FILE] [--cache DIR]

A saving of 2 means that the best general method, at whichever setting scores best against the
truth, needs twice the answers for the same error.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Memory  # type: ignore[import-untyped]
from matplotlib.figure import Figure
from scipy.stats import gmean

from benchmarks import peers
from benchmarks.recording import Recording, load, simulated_sets
from pairgauge.arrays import Floats, Ints

BUDGETS = (3, 10, 20, 40)
PEER_BUDGETS = (3, 5, 10, 20, 40, 80, 160, 320, 640)
STUDIES: dict[str, dict[str, Any]] = {
    "latent": {},
    "latent, random pairs": {"selection": "random"},
    "tri-exp, 10 answers a pair": {"estimator": "tri-exp", "copies": 10},
}
BEST_PEER, IMPUTER = "best general method", "IterativeImputer"

Peer = Callable[[int, Ints, Ints, Floats], Iterator[Floats]]
Curves = dict[str, tuple[tuple[int, ...], Floats]]


def study_scores(data: Recording, seed: int, options: dict[str, Any]) -> Floats:
    """Budgets by RMSE, predicted RMSE, and the share of truths in their 90% interval."""
    scores = []
    for study in data.replay(BUDGETS, seed, **options):
        fit = study.estimate().fit
        low, high = fit.interval(0.9)
        covered = (low - 1e-9 <= data.truth) & (data.truth <= high + 1e-9)
        scores.append((data.rmse(fit.mean), np.sqrt(fit.variance.mean()), covered.mean()))
    return np.array(scores)


def peer_errors(data: Recording, seed: int, peer: Peer, budgets: tuple[int, ...]) -> Floats:
    """Budgets by settings. No pair is asked twice before all have been asked."""
    rng = np.random.default_rng(seed)
    errors = []
    for budget in budgets:
        pairs = np.resize(rng.permutation(len(data.truth)), budget * data.n_items)
        estimates = peer(data.n_items, pairs, *data.answer(pairs, rng))
        errors.append([data.rmse(estimate) for estimate in estimates])
    return np.array(errors)


def saving(errors: Floats, budgets: tuple[int, ...], rival_errors: Floats) -> float:
    """How many times the answers the rival needs, read off its curve on log-log axes."""
    falling = np.log(np.minimum.accumulate(rival_errors).clip(1e-6))
    needed = np.interp(-np.log(errors[1:].clip(1e-6)), -falling, np.log(budgets))
    return float(gmean(np.exp(needed) / BUDGETS[1:]))


def measure(data: Recording, recorded_peers: Path | None, memory: Memory) -> tuple[Curves, Floats]:
    """Every method's curve, and the default's scores."""
    seeds = range(max(1, 150 // data.n_items))

    def best_setting(peer: Peer, budgets: tuple[int, ...], seeds: range) -> Floats:
        runs = [memory.cache(peer_errors)(data, seed, peer, budgets) for seed in seeds]
        return np.asarray(np.mean(runs, axis=0).min(axis=1))

    scores = {
        name: np.mean([memory.cache(study_scores)(data, seed, options) for seed in seeds], axis=0)
        for name, options in STUDIES.items()
    }
    curves: Curves = {name: (BUDGETS, score[:, 0]) for name, score in scores.items()}
    curves[IMPUTER] = BUDGETS, best_setting(peers.iterative_imputer, BUDGETS, range(1))
    if recorded_peers and recorded_peers.exists():
        recorded = json.loads(recorded_peers.read_text())
        best = np.array([recorded[str(budget)]["rmse"] for budget in PEER_BUDGETS])
    else:
        best = best_setting(peers.general_methods, PEER_BUDGETS, seeds)
    return curves | {BEST_PEER: (PEER_BUDGETS, best)}, scores["latent"]


def plot(results: dict[str, Curves], path: Path) -> None:
    rows = -(-(len(results) + 1) // 4)
    figure = Figure(figsize=(12, 2.6 * rows), layout="constrained")
    panels = figure.subplots(rows, 4, squeeze=False).ravel()
    for panel, (name, curves) in zip(panels, results.items(), strict=False):
        for label, (budgets, errors) in curves.items():
            width = 2.4 if label == "latent" else 1.2
            panel.plot(budgets, errors, marker=".", label=label, linewidth=width)
        panel.set(title=name, xscale="log", xlim=(2.7, 180), ylim=(0, None))
        panel.set_xticks([3, 10, 20, 40, 80, 160], labels=["3", "10", "20", "40", "80", "160"])
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    for panel in panels[len(results) :]:
        panel.axis("off")
    panels[len(results)].legend(*panels[0].get_legend_handles_labels(), loc="center")
    figure.supxlabel("Answers for each item")
    figure.supylabel("RMSE of all distances")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folders", nargs="*", type=Path, metavar="DATA_SET")
    parser.add_argument("--simulated", action="store_true", help="add three simulated sets")
    parser.add_argument("--plot", type=Path, help="where to save the curves")
    parser.add_argument(
        "--cache", type=Path, help="keep finished runs here; empty it after a change"
    )
    args = parser.parse_args()
    measure_set = partial(measure, memory=Memory(args.cache, verbose=0))
    sets: list[tuple[Recording, Path | None]] = [(load(f), f / "peers.json") for f in args.folders]
    sets += [(data, None) for data in simulated_sets() if args.simulated]

    columns = [*STUDIES, IMPUTER]
    print("set", *columns, "90% coverage", "RMSE / predicted", sep=" | ")
    results, savings = {}, []
    for data, recorded_peers in sets:
        curves, scores = measure_set(data, recorded_peers)
        results[data.name] = curves
        row = [saving(curves[name][1], *curves[BEST_PEER]) for name in columns]
        error, predicted, coverage = scores[1:].T
        figures = (*row, coverage.mean(), gmean(error.clip(1e-9) / predicted.clip(1e-9)))
        print(data.name, *(f"{figure:.2f}" for figure in figures), sep=" | ", flush=True)
        savings.append(row)
    print("geometric mean", *(f"{mean:.2f}" for mean in gmean(savings)), sep=" | ")
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
