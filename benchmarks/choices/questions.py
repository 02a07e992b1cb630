"""Chosen questions against random ones, and whether the intervals and stops can be trusted."""

import argparse
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from benchmarks.choices.crowds import Crowd, Recorded, Simulated
from pairgauge.arrays import Floats

KINDS = ("triplet", "odd-one-out")
FALSE_STOP = 1.2
# A recorded set is small, so it gets this many runs for each of a simulated one.
RECORDED_RUNS = 8


def trial(crowd: Crowd, budgets: Sequence[int], seed: int, selection: str) -> Floats:
    """Budgets by squared error, claimed variance, coverage, a false stop, and a true one."""
    rows = []
    for study in crowd.replay(budgets, seed, selection=selection):
        error, variance = crowd.errors(estimate := study.estimate())
        squared, covered = np.mean(error**2), np.abs(error) <= ndtri(0.95) * np.sqrt(variance)
        stops = [estimate.meets(target) for target in (squared / FALSE_STOP**2, 2 * squared)]
        rows.append([squared, variance.mean(), covered.mean(), *stops])
    return np.array(rows)


def report(name: str, crowds: Sequence[Crowd], budgets: list[int], seed: int) -> Floats:
    """Prints a line. Gives the log saving, the coverage, and the false, true and possible stops."""
    longer = [budgets[0] // 2, *budgets, 2 * budgets[-1], 4 * budgets[-1]]
    chosen, random = (
        np.mean([trial(crowd, spent, s, selection) for s, crowd in enumerate(crowds, seed)], axis=0)
        for spent, selection in ((budgets, "best"), (longer, "random"))
    )
    curve = np.log(np.minimum.accumulate(random[::, 0]))[::-1]
    needed = np.interp(np.log(chosen[:, 0]), curve, np.log(longer)[::-1])
    saving, stops = np.mean(needed - np.log(budgets)), chosen[:, 3:].sum(axis=0) * len(crowds)
    cells = [
        _row(np.sqrt(chosen[:, 0]), 3),
        _row(np.sqrt(random[1:-2, 0]), 3),
        f"{np.exp(saving):.2f}",
        _row(np.sqrt(chosen[:, 0] / chosen[:, 1]), 2),
        f"{chosen[:, 2].mean():.0%}",
        f"{stops[0]:.0f}",
    ]
    print(name, crowds[0].kind_name, *cells, sep=" | ", flush=True)
    return np.array([saving, chosen[:, 2].mean(), *stops, len(crowds) * len(budgets)])


def _row(figures: Floats, digits: int) -> str:
    return " ".join(f"{figure:.{digits}f}" for figure in figures)


def main(args: argparse.Namespace) -> None:
    print("set | kind | RMSE, chosen | random | saving | real / claimed | covered | false stops")
    seeds = range(args.seed, args.seed + args.seeds)
    for crowd in map(Recorded, args.folders):
        report(crowd.name, [crowd] * RECORDED_RUNS * args.seeds, args.budgets, args.seed)
    for kind in KINDS * bool(args.shapes):
        rows = np.array(
            [
                report(
                    shape,
                    [Simulated(shape, kind, args.items, s) for s in seeds],
                    args.budgets,
                    args.seed,
                )
                for shape in args.shapes
            ]
        )
        (saving, covered), (false, true, rounds) = rows[:, :2].mean(axis=0), rows[:, 2:].sum(axis=0)
        print(
            f"{kind}: saving {np.exp(saving):.2f}, covered {covered:.0%}. Of {rounds:.0f} rounds, "
            f"{false:.0f} stopped falsely and {true:.0f} met twice their real squared error."
        )
